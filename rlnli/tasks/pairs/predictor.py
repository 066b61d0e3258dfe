"""A trained model that answers for raw text. It needs no torch, so that an export does not."""

import copy
import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter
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
from rlnli.tasks.predicting import ENCODING, Model, not_a_number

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


class Predictor(Model[Prediction]):
    """Gives a pair of texts a label. Made by ``rlnli.load`` or ``rlnli.train``."""

    def __init__(self, scorers: Sequence[Scorer], calibration: Calibration | None = None) -> None:
        self.scorers, self.calibration = scorers, calibration or Calibration()
        self.task, self._scorers = scorers[0].task, scorers

    @property
    def labels(self) -> list[str]:
        return list(self.scorers[0].labels)

    def predict(self, pairs: Iterable[Sequence[str]]) -> list[Prediction]:
        """Return one prediction for each ``(premise, hypothesis)``, in order."""
        return self.predictions(pair_table(pairs))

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

    def with_calibration(self, calibration: Calibration) -> Self:
        """Return a predictor that shares this one's networks."""
        other = copy.copy(self)
        other.calibration = calibration
        return other

    def in_precision(self, precision: str) -> Self:
        """Change the networks' arithmetic. Annotators, whose results are cached, keep theirs."""
        other = copy.copy(self)
        other.scorers = [scorer.in_precision(precision) for scorer in self.scorers]
        return other

    def _mean(self, of_members: Iterable[np.ndarray]) -> np.ndarray:
        """Average values whose last axis is each member's labels, in that member's order."""
        parts = [
            scorer.share * values[..., list(map(scorer.labels.index, self.labels))]
            for scorer, values in zip(self.scorers, of_members, strict=True)
        ]
        return np.sum(parts, axis=0)

    @property
    def training_shares(self) -> np.ndarray | None:
        """Return each label's share of the training data, if every member has stored it."""
        shares = [scorer.label_shares for scorer in self.scorers]
        return None if None in shares else self._mean(map(np.array, shares))

    def probabilities(self, records: pa.Table) -> np.ndarray:
        """Return ``(n_rows, n_labels)`` for records that are already tokenised, blank or not."""
        return self.probabilities_and_cuts(records)[0]

    def probabilities_and_cuts(self, records: pa.Table) -> tuple[np.ndarray, np.ndarray]:
        """The second array is True at the rows that any member cut."""
        if not len(records):
            return np.zeros((0, len(self.labels))), np.zeros(0, bool)
        given, cuts = zip(*(_scored(scorer, records) for scorer in self.scorers), strict=True)
        return tempered(self._mean(given), self.calibration.temperature), np.any(cuts, axis=0)

    def predictions(self, records: pa.Table) -> list[Prediction]:
        labels, rule, reasons = self.labels, self.calibration, blank_reasons(records)
        readable = records.filter(pa.array([not reason for reason in reasons], pa.bool_()))
        rows, cuts = self.probabilities_and_cuts(readable)
        columns = rows, rule.decide(rows), rule.abstains(rows), cuts
        answers = (
            Prediction(labels[label], dict(zip(labels, row, strict=True)), abstain, cut)
            for row, label, abstain, cut in zip(*map(np.ndarray.tolist, columns), strict=True)
        )
        return [
            Prediction(None, {}, abstain=True, reason=reason) if reason else next(answers)
            for reason in reasons
        ]

    def heat_maps(self, row: pa.Table) -> list[HeatMap]:
        """Return every member's maps of a table's one pair."""
        if len(self.scorers) == 1:
            return self.scorers[0].grids(row)
        return [
            grid._replace(title=f"{scorer.name}: {grid.title}")
            for scorer in self.scorers
            for grid in scorer.grids(row)
        ]

    def without_foreign_annotations(self, dataset: Dataset) -> Dataset:
        made_by = read_provenance(dataset.info.description)
        foreign = {
            column
            for scorer in self.scorers
            for column, annotator in scorer.annotators.items()
            if made_by.get(column, annotator).checksum != annotator.checksum
        }
        if not foreign:
            return dataset
        logger.warning(
            "The corpus has %s from other annotators than the model's, so the model makes its own.",
            ", ".join(sorted(foreign)),
        )
        return dataset.remove_columns([f"{name}_{side}" for name in foreign for side in SIDES])


def _scored(scorer: Scorer, records: pa.Table) -> tuple[np.ndarray, np.ndarray]:
    with ENCODING:
        pairs = scorer.reader.encode(records)
    if pairs.texts_cut:
        logger.warning("Cut %d texts to max_length=%d.", pairs.texts_cut, scorer.reader.max_length)
    if pairs.texts_without_parse:
        logger.warning(
            "%d texts get the full binary tree: the model's corpus was not annotated with a "
            "parser.",
            pairs.texts_without_parse,
        )
    given = scorer.probabilities(pairs)
    if not np.isfinite(given).all():
        raise not_a_number(scorer.name)
    return tempered(given, scorer.temperature), pairs.truncated


# Going
calibration_of, scorers_of = attrgetter("calibration"), attrgetter("scorers")
recalibrated, in_precision = Predictor.with_calibration, Predictor.in_precision
training_shares, probabilities = attrgetter("training_shares"), Predictor.probabilities
probabilities_and_cuts, grids_of = Predictor.probabilities_and_cuts, Predictor.heat_maps
without_foreign_annotations = Predictor.without_foreign_annotations
predictions = Predictor.predictions
