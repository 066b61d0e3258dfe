"""A trained model that answers for raw text. It needs no torch, so that an export does not."""

import copy
import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress, islice
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
import pyarrow as pa

from rlnli.crowd.opinions import UNKNOWN, Opinions
from rlnli.data.label_space import POSITIVE
from rlnli.data.records import blank_reasons, check_text, per_text
from rlnli.data.rows.labels import LabelRules
from rlnli.data.scripts import is_unspaced
from rlnli.data.tagging import Provenance
from rlnli.errors import InputError
from rlnli.features.batches import Featurizer, PairReader, Pairs
from rlnli.metrics.calibration import Calibration, tempered
from rlnli.metrics.ratings import Points, expected
from rlnli.saved.seen import Seen, was_seen
from rlnli.support.heat_maps import HeatMap
from rlnli.support.wording import option
from rlnli.tasks.claims.rows import holds_documents
from rlnli.tasks.pairs import CLASSIFICATION
from rlnli.tasks.pairs.asking import asking, names_of
from rlnli.tasks.pairs.chunks import pair_chunks
from rlnli.tasks.pairs.inference_model import advice_on_documents, warn_of_documents
from rlnli.tasks.pairs.matching import (
    UNNAMED_TWO,
    Match,
    label_task,
    match_labels,
    matched,
    renames_of,
)
from rlnli.tasks.predicting import ENCODING, Model, not_a_number
from rlnli.tasks.source import Source

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Prediction:
    label: str | None  # None if a text is blank. Then it abstains, and has no probabilities.
    probabilities: dict[str, float]
    abstain: bool = False  # Whether the label is less likely than the model's threshold asks.
    truncated: bool = False  # Whether the model read only a part of the pair.
    reason: str | None = None  # Why there is no label.
    expected: float | None = None  # On an ordered scale, the mean rating under the probabilities.
    id: str = field(default="", compare=False)
    answered_as: str | None = None  # The annotator whose answer this is. None is the crowd.


@dataclass(frozen=True)
class Ranked:
    index: int  # Its position among the candidates that were given.
    text: str
    score: float | None  # The positive label's probability, or the expected rating; None if blank.
    truncated: bool = False
    reason: str | None = None  # Why there is no score.


class Scored(NamedTuple):
    """Probabilities for some rows, and for the annotators who were asked about those."""

    crowd: np.ndarray  # (n_rows, n_labels)
    cuts: np.ndarray  # (n_rows,), True where only a part was read.
    own: np.ndarray  # (n_asked, n_labels)
    known: np.ndarray  # (n_asked,), False where the crowd's answer stands in.


class Scorer(Protocol):
    """One network, in torch or in ONNX Runtime. An ensemble has several."""

    name: str
    labels: list[str]
    task: str
    reader: PairReader
    annotators: dict[str, Provenance]
    label_shares: list[float] | None  # In its training data, if that is known.
    share: float
    temperature: float  # Its own, within an ensemble.
    opinions: Opinions | None

    def probabilities(self, pairs: Pairs) -> np.ndarray: ...

    def with_features(self, pairs: Pairs) -> tuple[np.ndarray, np.ndarray]:
        """Return the probabilities, and what the last layer read."""

    def grids(self, row: pa.Table) -> list[HeatMap]: ...

    def identity(self) -> tuple[object, object]:
        """Return a digest of its weights, and its settings."""

    def in_precision(self, precision: str) -> Self: ...


class Predictor(Model[Prediction]):
    """Labels a pair of texts, or a single one. Made by ``rlnli.load`` or ``rlnli.train``."""

    def __init__(self, scorers: Sequence[Scorer], calibration: Calibration | None = None) -> None:
        self.scorers, self.calibration = scorers, calibration or Calibration()
        self.task = scorers[0].task
        self.n_texts = label_task(self.task).n_texts
        self.reads_either = False  # A Hugging Face classifier may not say what it was trained on.
        self.tuned_on: Sequence[Seen] = ()  # The pairs of calibrations since it was opened.

    @property
    def labels(self) -> list[str]:
        return list(self.scorers[0].labels)

    @property
    def knows_annotators(self) -> bool:
        return any(scorer.opinions for scorer in self.scorers)

    def crowd_only(self) -> Self:
        """Return a predictor that shares this one's networks, and knows no annotator."""
        other = copy.copy(self)
        other.scorers = list(map(copy.copy, self.scorers))
        for scorer in other.scorers:
            scorer.opinions = None
        return other

    def asking(self, source: Source, column: str | None, names: Iterable[object] | None) -> Source:
        if not self.knows_annotators:
            return super().asking(source, column, names)
        if not column and names is None:
            return source
        read = source.read_by(label_task(self.task))
        asked = asking(read, column, names).annotators or []
        distinct = list(filter(None, dict.fromkeys(asked)))
        places = [scorer.opinions.people(distinct) for scorer in self.scorers if scorer.opinions]
        if strangers := list(compress(distinct, np.all(np.equal(places, UNKNOWN), axis=0))):
            logger.warning(
                f"The model has not learnt {len(strangers):,} of the {len(distinct):,} annotators, "
                f"such as {strangers[0]!r:.60}. They get the crowd's answer."
            )
        return replace(source, annotators=asked)

    def fitted_to(self, source: Source) -> Self:
        """Return a model that reads either as one for single texts, if the source has those."""
        if not (self.reads_either and source.has_single_texts):
            return self
        other = copy.copy(self)
        other.task, other.n_texts, other.reads_either = CLASSIFICATION.name, 1, False
        return other

    @property
    def points(self) -> Points:
        """Each label's value, if the labels are an ordered scale."""
        return label_task(self.task).label_space(self.labels).points

    def answers(self, source: Source) -> Iterator[Prediction]:
        if self.n_texts == 2 and holds_documents(source):
            raise InputError(f"{source.name} has a column 'document'. {advice_on_documents()}")
        task, rules = label_task(self.fitted_to(source).task), source.renames or LabelRules()
        source, match = source.read_by(task), matched(task, self.labels)
        if renames := renames_of(self.labels, rules):
            match = match_labels(self.labels, task, renames=renames)
        elif rules.unused:
            logger.warning(
                f"The model has none of the labels in {option('label_map')}, which is unused."
            )
        names = names_of(source, is_known=bool(source.table) and self.knows_annotators)
        for chunk in pair_chunks(source, match, self.scorers):
            warn_of_documents(self.labels, chunk)
            for answer in self.predictions(chunk, list(islice(names, len(chunk)))):
                yield self.restated(answer, match) if renames else answer

    def restated(self, answer: Prediction, match: Match) -> Prediction:
        """Give an answer the matched labels, adding up those that share one."""
        if answer.label is None:
            return answer
        names, row = match.space.names, np.array([[*answer.probabilities.values()]]) @ match.matrix
        label = names[match.turned(self.calibration).decide(row)[0]]
        shares = dict(zip(names, row[0].tolist(), strict=True))
        return replace(answer, label=label, probabilities=shares)

    def line(self, answer: Prediction) -> dict[str, Any]:
        fields = super().line(answer)
        if self.calibration.abstain_below is None:
            del fields["abstain"]
        if not label_task(self.task).ordered:
            del fields["expected"]
        return fields

    def rank(self, question: str, candidates: Iterable[str]) -> list[Ranked]:
        """Return every candidate, best first and blank ones last. Equals are sorted by text."""
        has_score = label_task(self.task).labels or self.points or self.labels == UNNAMED_TWO
        if self.n_texts == 1 or not has_score:
            raise InputError(
                "Only a model trained for ranking or paraphrase, or on a scale, can rank. Use "
                "predict, and sort by the probability of the label that you want."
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
            score = answer.expected
            if score is None:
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
        return self._read(records, np.zeros(0, int), [])[:2]

    def read(self, records: pa.Table, rows: np.ndarray, names: Sequence[str]) -> Scored:
        """Score each record once, and ask each of ``names`` about its place in ``rows``."""
        if names and self.knows_annotators:
            return self._read(records, rows, names)
        crowd, cuts = self.probabilities_and_cuts(records)
        return Scored(crowd, cuts, crowd[rows], np.zeros(len(rows), bool))

    def _read(self, records: pa.Table, rows: np.ndarray, names: Sequence[str]) -> Scored:
        if not len(records):
            return Scored(*(np.zeros((0, len(self.labels))), np.zeros(0, bool)) * 2)
        members = (_scored(scorer, records, rows, names) for scorer in self.scorers)
        crowds, cuts, owns, known = zip(*members, strict=True)
        crowd, own = (
            tempered(self._mean(of), self.calibration.temperature) for of in (crowds, owns)
        )
        return Scored(crowd, np.any(cuts, axis=0), own, np.any(known, axis=0))

    def _as_asked(
        self, records: pa.Table, names: Sequence[str | None]
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return each record's probabilities, whether it was cut, and whose answer that is."""
        whose, asked = np.full(len(records), None), np.flatnonzero(list(map(bool, names)))
        if not len(asked):
            return *self.probabilities_and_cuts(records), whose
        # A file with a row for each vote repeats its texts.
        texts = (records[name].to_pylist() for name in per_text(records, "text"))
        firsts: dict[object, int] = {}
        same = [firsts.setdefault(key, at) for at, key in enumerate(zip(*texts, strict=True))]
        distinct, places = np.unique(same, return_inverse=True)
        named = list(filter(None, names))
        read = self.read(records.take(distinct), places[asked], named)
        given = read.crowd[places]
        given[asked] = read.own
        whose[asked[read.known]] = list(compress(named, read.known))
        return given, read.cuts[places], whose

    def predictions(self, records: pa.Table, names: Sequence[str | None] = ()) -> list[Prediction]:
        labels, rule, reasons = self.labels, self.calibration, blank_reasons(records)
        is_read = [not reason for reason in reasons]
        readable = records.filter(pa.array(is_read, pa.bool_()))
        rows, cuts, whose = self._as_asked(readable, list(compress(names, is_read)))
        means = expected(rows, points) if (points := self.points) else np.full(len(rows), None)
        columns = rows, rule.decide(rows), rule.abstains(rows), cuts, means, whose
        decided = zip(*map(np.ndarray.tolist, columns), strict=True)
        answers = []
        for identifier, reason in zip(records["id"].to_pylist(), reasons, strict=True):
            if reason:
                answers.append(Prediction(None, {}, abstain=True, reason=reason, id=identifier))
            else:
                row, label, abstain, cut, mean, name = next(decided)
                shares = dict(zip(labels, row, strict=True))
                added = {"expected": mean, "id": identifier, "answered_as": name}
                answers.append(Prediction(labels[label], shares, abstain, cut, **added))
        return answers

    def heat_maps(self, row: pa.Table) -> list[HeatMap]:
        """Return every member's maps of a table's one pair."""
        if len(self.scorers) == 1:
            return self.scorers[0].grids(row)
        return [
            grid._replace(title=f"{scorer.name}: {grid.title}")
            for scorer in self.scorers
            for grid in scorer.grids(row)
        ]

    def has_seen(self, digests: np.ndarray) -> dict[str, np.ndarray]:
        """Say which pairs were in train and in dev, as far as there is a record of that."""
        records = [self.origin.seen, *self.tuned_on]
        return {
            use: np.logical_or.reduce([was_seen(seen, use, digests) for seen in records])
            for use in ("train", "dev")
            if any(use in seen for seen in records)
        }


def _warn_if_unspaced(model: str, records: pa.Table) -> None:
    sample = records.take(np.arange(0, len(records), len(records) // 32 + 1))
    texts = [tokens for name in per_text(sample, "tokens") for tokens in sample[name].to_pylist()]
    if sum(map(is_unspaced, texts)) > len(texts) / 5:
        logger.warning(
            f"Warning: these texts are written without spaces, as Chinese, Japanese and Thai are, "
            f"so {model} reads whole phrases as unknown words. Use a multilingual transformer."
        )


def _scored(scorer: Scorer, records: pa.Table, rows: np.ndarray, names: Sequence[str]) -> Scored:
    if isinstance(scorer.reader, Featurizer):
        _warn_if_unspaced(scorer.name, records)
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
    if names and scorer.opinions:
        given, features = scorer.with_features(pairs)
        people = scorer.opinions.people(names)
        own, known = scorer.opinions.answers(given, features, rows, people), people != UNKNOWN
    else:
        given = scorer.probabilities(pairs)
        own, known = given[rows], np.zeros(len(rows), bool)
    if not np.isfinite(given).all():
        raise not_a_number(scorer.name)
    given, own = (tempered(one, scorer.temperature) for one in (given, own))
    return Scored(given, pairs.truncated, own, known)


def require_labels(model: Model[Any], use: str) -> Predictor:
    if not isinstance(model, Predictor):
        raise InputError(
            f"{model.origin.name} gives no label to a pair. {use} takes a model of pairs or texts."
        )
    return model
