"""Which label of the data each of a model's labels stands for."""

import logging
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from rlnli.data.pair_tasks import NLI_ALIASES, TASK_LABELS, PairTask, label_indices
from rlnli.errors import InputError
from rlnli.metrics.calibration import Calibration

logger = logging.getLogger(__name__)

UNNAMED_TWO = ["label_0", "label_1"]  # Of a Hugging Face head, as many rerankers have it.
_THREE_WAY = {"entailment", "neutral", "contradiction"}
# What RTE and HANS call all that is not entailed, and what SciTail does.
_NEGATIVES = ("not_entailment", "neutral")


@dataclass(frozen=True)
class LabelMatch:
    task: PairTask
    names: list[str]  # The labels that are scored.
    places: list[int]  # For each label of the model, its place in ``names``. Several may share one.

    @classmethod
    def unchanged(cls, labels: Sequence[str], task: PairTask) -> Self:
        return cls(task, list(labels), list(range(len(labels))))

    @property
    def matrix(self) -> np.ndarray:
        """Return ``(n_model_labels, n_names)``. Probabilities times this are those of the names."""
        return np.eye(len(self.names))[self.places]

    def turned(self, calibration: Calibration) -> Calibration:
        """Restate a threshold for the other side's positive label, in either direction."""
        if calibration.threshold is None or self.places != [1, 0]:
            return calibration
        return calibration.model_copy(update={"threshold": 1 - calibration.threshold})


def usual_name(label: str) -> str:
    return NLI_ALIASES.get(label.lower(), label.lower())


def is_three_way(labels: Collection[str]) -> bool:
    return set(map(usual_name, labels)) == _THREE_WAY


def two_way_negative(labels: Collection[str]) -> str | None:
    """Return the label besides entailment, if these are the labels of two-way inference."""
    names = set(map(usual_name, labels))
    return next((name for name in _NEGATIVES if names == {"entailment", name}), None)


def say_two_way(negative: str) -> None:
    logger.info(f"The data is two-way, so neutral and contradiction are added up as {negative}.")


def _two_places(labels: Sequence[str], indices: Mapping[str, int]) -> list[int] | None:
    places = [indices.get(label, -1) for label in labels]
    return places if set(places) == {0, 1} else None


def match_labels(
    labels: Sequence[str],
    task: PairTask,
    *,
    renames: Mapping[str, str],
    data_labels: Sequence[str],
    data_task: PairTask | None,
) -> LabelMatch:
    """Rename a model's labels, and add up those that the data does not tell apart.

    Args:
        labels, task: the model's.
        renames: new names for some of ``labels``.
        data_labels, data_task: as far as the data states them.
    """
    given = list(labels)
    if renames:
        given = [usual_name(renames.get(label, label)) for label in labels]
    if is_three_way(given) and (negative := two_way_negative(data_labels)):
        say_two_way(negative)
        given = ["entailment" if usual_name(name) == "entailment" else negative for name in given]
    names = list(dict.fromkeys(given))
    if len(names) < 2:
        raise InputError(f"The label map leaves the model only one label, {names[0]}.")

    if data_task == "ranking":
        stated = {name: place for place, name in enumerate(data_labels)}
        if given == UNNAMED_TWO and not set(given) & set(data_labels):
            logger.info("The model's labels have no names. LABEL_1 is taken for relevant.")
            return LabelMatch.unchanged(data_labels, "ranking")
        if places := _two_places(given, label_indices("ranking") | stated):
            return LabelMatch("ranking", list(data_labels), places)
        logger.warning(
            "Warning: MAP and MRR need each label of the model to be mapped to irrelevant or "
            f"relevant. It has: {', '.join(names)}."
        )
    if places := _two_places(given, label_indices(task)):
        return LabelMatch(task, list(TASK_LABELS[task]), places)
    for other, pair in TASK_LABELS.items():
        if renames and set(names) == set(pair):
            return LabelMatch(other, list(pair), [pair.index(name) for name in given])
    return LabelMatch("nli" if renames else task, names, [names.index(name) for name in given])
