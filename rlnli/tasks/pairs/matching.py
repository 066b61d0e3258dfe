"""Matching a model's labels with those of the data."""

import logging
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from rlnli.data.label_space import NLI_ALIASES, LabelSpace, rating, spelling
from rlnli.data.rows.labels import NONE, LabelRules
from rlnli.errors import InputError
from rlnli.metrics.evaluation import LabelMatch
from rlnli.support.wording import option
from rlnli.tasks import TASKS
from rlnli.tasks.pairs import NLI, RANKING, LabelTask

logger = logging.getLogger(__name__)

UNNAMED_TWO = ["label_0", "label_1"]  # Of a Hugging Face head, as many rerankers have it.
_THREE_WAY = {"entailment", "neutral", "contradiction"}
# What RTE and HANS call all that is not entailed, and what SciTail does.
_NEGATIVES = ("not_entailment", "neutral")


@dataclass(frozen=True)
class Match(LabelMatch):
    task: LabelTask  # As which the data is read and scored.


def matched(task: LabelTask, names: Sequence[str], places: list[int] | None = None) -> Match:
    space = LabelSpace(tuple(names))
    if usual := task.labels:  # Under other names, the usual ones still count.
        no, yes = usual.names
        space = replace(usual, names=space.names, synonyms=((no, yes), *usual.synonyms))
    return Match(space, places or list(range(len(names))), task)


def in_order(match: Match, order: Sequence[str]) -> Match | None:
    """Score the labels as a scale, if they are numbers or ``order`` lists them."""
    names = match.space.names
    if set(names) != set(order) and any(rating(spelling(name)) is None for name in names):
        return None
    scale = LabelSpace.ordered(order if set(names) == set(order) else names)
    return Match(scale, [scale.names.index(names[place]) for place in match.places], match.task)


def label_task(name: str) -> LabelTask:
    task = TASKS[name]
    return task if isinstance(task, LabelTask) else NLI


def binary_tasks() -> dict[LabelTask, LabelSpace]:
    tasks = map(label_task, TASKS)
    return {task: task.labels for task in tasks if task.labels}


def advice() -> str:
    return (
        f"Mend it, or see {option('ignore_label')} and {option('label_map')}, which renames a "
        "model's labels too."
    )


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


def renames_of(labels: Sequence[str], rules: LabelRules) -> dict[str, str]:
    """Return what the label map renames of a model's labels.

    A label that the map also gives stays, so a map that swaps or shifts labels is for the data.
    """
    rules.declare(labels)
    names = {label: rules.name(label) for label in labels if not rules.gives(spelling(label))}
    return {old: new for old, new in names.items() if new and new not in (NONE, spelling(old))}


def _two_places(labels: Sequence[str], space: LabelSpace) -> list[int] | None:
    places = [space.indices.get(label, -1) for label in labels]
    return places if set(places) == {0, 1} else None


def match_labels(
    labels: Sequence[str],
    task: LabelTask,
    *,
    renames: Mapping[str, str],
    data_labels: Sequence[str] = (),
    data_ranks: bool = False,
) -> Match:
    """Rename a model's labels, and add up those that the data does not tell apart.

    Args:
        labels, task: the model's.
        renames: new names for some of ``labels``.
        data_labels, data_ranks: as far as the data states them.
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

    if data_ranks:
        if given == UNNAMED_TWO and not set(given) & set(data_labels):
            logger.info("The model's labels have no names. LABEL_1 is taken for relevant.")
            return matched(RANKING, data_labels)
        if places := _two_places(given, matched(RANKING, data_labels).space):
            return matched(RANKING, data_labels, places)
        logger.warning(
            "Warning: MAP and MRR need each label of the model to be mapped to irrelevant or "
            f"relevant. It has: {', '.join(names)}."
        )
    if task.labels and (places := _two_places(given, task.labels)):
        return matched(task, task.labels.names, places)
    if renames and task.n_texts == 2:
        task = NLI
        for other, space in binary_tasks().items():
            if set(names) == set(space.names):
                task, names = other, list(space.names)
    return matched(task, names, [names.index(name) for name in given])
