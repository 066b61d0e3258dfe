"""A trained model that answers for raw text. It needs no torch, so that an export does not."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np
import pyarrow as pa
from datasets import Dataset

from rlnli.data.pair_tasks import POSITIVE, PairTask
from rlnli.data.records import SIDES, blank_reasons, check_text, pair_table
from rlnli.data.tagging import Provenance, read_provenance
from rlnli.errors import InputError
from rlnli.features.batches import PairReader, Pairs
from rlnli.metrics.calibration import Calibration, tempered
from rlnli.metrics.label_match import UNNAMED_TWO
from rlnli.support.heat_maps import HeatMap

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Prediction:
    label: str | None  # None if a text is blank. Then it abstains, and has no probabilities.
    probabilities: dict[str, float]
    abstain: bool = False  # Whether the label is less likely than the model's threshold asks.
    truncated: bool = False  # Whether the model read only a part of the pair.
    reason: str | None = None  # Why there is no label.


@dataclass(frozen=True)
class Ranked:
    index: int  # Its position among the candidates that were given.
    text: str
    score: float | None  # The probability of the positive label; None if a text is blank.
    truncated: bool = False
    reason: str | None = None  # Why there is no score.


class Scorer(Protocol):
    """One network, in torch or in ONNX Runtime. An ensemble has several."""

    name: str
    labels: list[str]
    task: PairTask
    reader: PairReader
    annotators: dict[str, Provenance]
    label_shares: list[float] | None  # In its training data, if that is known.
    share: float
    temperature: float  # Its own, within an ensemble.

    def probabilities(self, pairs: Pairs) -> np.ndarray: ...

    def grids(self, row: pa.Table) -> list[HeatMap]: ...

    def identity(self) -> tuple[object, object]:
        """Return a digest of its weights, and its settings."""

    def in_precision(self, precision: str) -> Self: ...


class Predictor:
    """Made by ``rlnli.load`` or ``rlnli.train``."""

    def __init__(self, scorers: Sequence[Scorer], calibration: Calibration | None = None) -> None:
        self._scorers, self._calibration = scorers, calibration or Calibration()

    @property
    def labels(self) -> list[str]:
        return list(self._scorers[0].labels)

    @property
    def task(self) -> PairTask:
        return self._scorers[0].task

    def predict(self, pairs: Iterable[Sequence[str]]) -> list[Prediction]:
        """Return one prediction for each ``(premise, hypothesis)``, in order."""
        return predictions(self, pair_table(pairs))

    def rank(self, question: str, candidates: Iterable[str]) -> list[Ranked]:
        """Return every candidate, best first and blank ones last. Equals are sorted by text."""
        if self.task == "nli" and self.labels != UNNAMED_TWO:
            raise InputError(
                "Only a model trained for ranking or paraphrase can rank. Use predict, and sort by "
                "the probability of the label that you want."
            )
        if isinstance(candidates, str | Mapping) or not isinstance(candidates, Iterable):
            raise InputError("Pass the candidates as a list of texts.")
        check_text(question, "The question")
        texts = [check_text(text, f"Candidate {index}") for index, text in enumerate(candidates)]
        # A score's last digits vary with its batch, so batches must not follow the input's order.
        distinct = sorted(set(texts))
        answers = self.predict((question, text) for text in distinct)
        by_text, positive = dict(zip(distinct, answers, strict=True)), self.labels[POSITIVE]
        ranked = []
        for index, text in enumerate(texts):
            answer = by_text[text]
            score = answer.probabilities.get(positive)
            ranked.append(Ranked(index, text, score, answer.truncated, answer.reason))
        return sorted(ranked, key=lambda one: (one.score is None, -(one.score or 0), one.text))


def calibration_of(predictor: Predictor) -> Calibration:
    return predictor._calibration


def scorers_of(predictor: Predictor) -> Sequence[Scorer]:
    return predictor._scorers


def recalibrated(predictor: Predictor, calibration: Calibration) -> Predictor:
    return Predictor(predictor._scorers, calibration)


def in_precision(predictor: Predictor, precision: str) -> Predictor:
    """Change the networks' arithmetic. Annotators, whose results are cached, keep theirs."""
    scorers = [own.in_precision(precision) for own in predictor._scorers]
    return Predictor(scorers, predictor._calibration)


def _in_order_of(predictor: Predictor, scorer: Scorer) -> list[int]:
    return [scorer.labels.index(label) for label in predictor.labels]


def training_shares(predictor: Predictor) -> np.ndarray | None:
    """Return each label's share of the training data, if every member has stored it."""
    mean = np.zeros(len(predictor.labels))
    for scorer in predictor._scorers:
        if scorer.label_shares is None:
            return None
        mean += scorer.share * np.array(scorer.label_shares)[_in_order_of(predictor, scorer)]
    return mean


def probabilities(predictor: Predictor, records: pa.Table) -> np.ndarray:
    """Return ``(n_rows, n_labels)`` for records that are already tokenised, blank or not."""
    return probabilities_and_cuts(predictor, records)[0]


def probabilities_and_cuts(
    predictor: Predictor, records: pa.Table
) -> tuple[np.ndarray, np.ndarray]:
    """The second array is True at the rows that any member cut."""
    mean = np.zeros((len(records), len(predictor.labels)))
    truncated = np.zeros(len(records), bool)
    if not len(records):
        return mean, truncated
    for scorer in predictor._scorers:
        reader = scorer.reader
        pairs = reader.encode(records)
        truncated |= pairs.truncated
        if pairs.texts_cut:
            logger.warning("Cut %d texts to max_length=%d.", pairs.texts_cut, reader.max_length)
        if pairs.texts_without_parse:
            logger.warning(
                "%d texts get the full binary tree: the model's corpus was not annotated with a "
                "parser.",
                pairs.texts_without_parse,
            )
        given = scorer.probabilities(pairs)
        if not np.isfinite(given).all():
            raise not_a_number(scorer.name)
        given = tempered(given, scorer.temperature)
        mean += scorer.share * given[:, _in_order_of(predictor, scorer)]
    return tempered(mean, predictor._calibration.temperature), truncated


def not_a_number(model: str) -> InputError:
    return InputError(
        f"This {model} model gives scores that are not numbers (NaN): its weights are damaged, or "
        "its training diverged. Restore it from a copy, or train it again."
    )


def grids_of(predictor: Predictor, row: pa.Table) -> list[HeatMap]:
    """Return every member's heat maps of a table's one pair."""
    several = len(predictor._scorers) > 1
    return [
        grid._replace(title=f"{scorer.name}: " * several + grid.title)
        for scorer in predictor._scorers
        for grid in scorer.grids(row)
    ]


def without_foreign_annotations(predictor: Predictor, dataset: Dataset) -> Dataset:
    made_by = read_provenance(dataset.info.description)
    foreign = {
        column
        for scorer in predictor._scorers
        for column, own in scorer.annotators.items()
        if made_by.get(column, own).checksum != own.checksum
    }
    if not foreign:
        return dataset
    logger.warning(
        "The corpus has %s from other annotators than the model's, so the model makes its own.",
        ", ".join(sorted(foreign)),
    )
    return dataset.remove_columns([f"{name}_{side}" for name in foreign for side in SIDES])


def predictions(predictor: Predictor, records: pa.Table) -> list[Prediction]:
    labels, rule, reasons = predictor.labels, predictor._calibration, blank_reasons(records)
    readable = records.filter(pa.array([not reason for reason in reasons], pa.bool_()))
    rows, truncated = probabilities_and_cuts(predictor, readable)
    decided = zip(rows, rule.decide(rows), rule.abstains(rows), truncated, strict=True)
    answers = (
        Prediction(
            labels[label], dict(zip(labels, row.tolist(), strict=True)), bool(abstain), bool(cut)
        )
        for row, label, abstain, cut in decided
    )
    return [
        Prediction(None, {}, abstain=True, reason=reason) if reason else next(answers)
        for reason in reasons
    ]
