"""All that is said of a model's answers on labelled pairs, beyond the metrics of training."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, Self

import numpy as np

from rlnli.data.label_space import POSITIVE, LabelSpace
from rlnli.data.records import NO_LABEL
from rlnli.data.targets import vote_shares
from rlnli.metrics.calibration import Calibration, cuts
from rlnli.metrics.labels import (
    Report,
    calibration_error,
    classification_report,
    confusion_matrix,
    distances,
    macro_f1,
    mean_distances,
    positive_f1,
    reliability,
)
from rlnli.metrics.rankings import QuestionRule, question_scores
from rlnli.metrics.ratings import CORRELATIONS, Points, expected
from rlnli.metrics.single_votes import SingleVotes, single_vote_scores

_AGREEMENT_EDGES = (0, 0.5, 0.6, 0.8, 1)
_COVERAGES = (0.1, 0.25, 0.5, 0.75, 0.9, 1)
OF_LABELS_ALONE = (
    *("n", "skipped", "blank", "accuracy", "macro_f1", "f1", "per_label"),
    *("mae", "pearson", "spearman"),
)
# Past 20,000 rows the intervals are narrow, and fewer resamples place them well enough.
_MOST_RESAMPLES, _FEWEST_RESAMPLES, _MOST_DRAWS = 1000, 200, 20_000_000


@dataclass(frozen=True)
class LabelMatch:
    """Which label of the data each of a model's labels stands for."""

    space: LabelSpace  # The labels that are scored.
    places: list[int]  # For each label of the model, its place there. Several may share one.

    @property
    def matrix(self) -> np.ndarray:
        """Return ``(n_model_labels, n_scored)``. Probabilities times this are the scored ones."""
        return np.eye(len(self.space.names))[self.places]

    def turned(self, calibration: Calibration) -> Calibration:
        """Restate a threshold for the other side's positive label, in either direction."""
        if calibration.threshold is None or self.places != [1, 0]:
            return calibration
        return calibration.model_copy(update={"threshold": 1 - calibration.threshold})


@dataclass(frozen=True)
class Answers:
    """What begins with ``model_`` is in the model's labels, and the rest in the scored ones."""

    match: LabelMatch
    model_probabilities: np.ndarray  # (n_rows, n_model_labels)
    model_calibration: Calibration
    gold: np.ndarray
    votes: np.ndarray  # A fractional rating is split between two points.
    questions: np.ndarray | None  # In ranking.
    digests: np.ndarray  # As ``pair_digests`` gives them.
    blank: int = 0  # Rows that are not among these, because a text is blank.
    truncated: int | None = None  # Rows that the model cut, if that is known.
    rule: QuestionRule = "answerable"
    labels_alone: bool = False  # Whether the probabilities only stand for bare labels.
    single_votes: SingleVotes | None = None  # If the data names annotators.

    def of_rows(self, rows: np.ndarray) -> Self:
        return replace(
            self,
            model_probabilities=self.model_probabilities[rows],
            gold=self.gold[rows],
            votes=self.votes[rows],
            questions=None if self.questions is None else self.questions[rows],
            digests=self.digests[rows],
            truncated=None,
            single_votes=None,
        )

    @property
    def labels(self) -> tuple[str, ...]:
        return self.match.space.names

    @property
    def points(self) -> Points:
        return self.match.space.points

    @cached_property
    def probabilities(self) -> np.ndarray:
        return self.model_probabilities @ self.match.matrix

    @property
    def calibration(self) -> Calibration:
        return self.match.turned(self.model_calibration)

    @property
    def model_confidence(self) -> np.ndarray:
        return self.model_calibration.confidence(self.model_probabilities)

    @property
    def model_correct(self) -> np.ndarray:
        """Say whether the label that ``predict`` gives stands for the gold one."""
        given = self.model_calibration.decide(self.model_probabilities)
        return np.array(self.match.places)[given] == self.gold

    @cached_property
    def report(self) -> Report:
        return classification_report(
            *(self.probabilities, self.gold, self.votes, self.calibration),
            binary=self.match.space.is_binary,
            points=self.points,
            questions=self.questions,
            rule=self.rule,
        )

    @property
    def labelled(self) -> np.ndarray:
        return self.gold != NO_LABEL

    @property
    def voted(self) -> np.ndarray:
        return self.votes.sum(axis=1) > 0

    @cached_property
    def correct(self) -> np.ndarray:
        return self.calibration.decide(self.probabilities) == self.gold

    @cached_property
    def distances(self) -> dict[str, np.ndarray]:
        return distances(vote_shares(self.votes), self.probabilities, self.points)

    def by_item(self) -> dict[str, np.ndarray]:
        """Return the values whose means are metrics. In MAP and MRR an item is a question."""
        values = {"accuracy": self.correct[self.labelled].astype(float)}
        values |= {name: rows[self.voted] for name, rows in self.distances.items()}
        if self.questions is None:
            return values
        scores = self.probabilities[:, POSITIVE]
        return values | question_scores(scores, self.gold, self.questions, self.rule)


def _mean(values: np.ndarray) -> float | None:
    return float(values.mean()) if len(values) else None


def per_label(answers: Answers) -> dict[str, dict[str, float | None]]:
    confusion = answers.report.confusion
    assert confusion is not None
    counts = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    return {
        label: {
            "n": int(gold),
            "precision": float(right / predicted) if predicted else None,
            "recall": float(right / gold) if gold else None,
            "f1": float(2 * right / (gold + predicted)) if gold + predicted else None,
        }
        for label, right, gold, predicted in zip(answers.labels, *counts, strict=True)
    }


def by_agreement(answers: Answers) -> list[dict[str, Any]]:
    """Group the rows that have several votes by the share of their commonest label."""
    top, has_several = vote_shares(answers.votes).max(axis=1), answers.votes.sum(axis=1) > 1
    levels = {
        f"up to {high:.0%}" if high < 1 else "under 100%": (low < top) & (top <= high) & (top < 1)
        for low, high in pairwise(_AGREEMENT_EDGES)
    }
    return [
        {
            "agreement": title,
            "rows": int(rows.sum()),
            "accuracy": _mean(answers.correct[rows & answers.labelled]),
            "jsd": _mean(answers.distances["jsd"][rows]),
        }
        for title, level in (levels | {"unanimous": top == 1}).items()
        if (rows := level & has_several).any()
    ]


def by_coverage(answers: Answers) -> list[dict[str, float]]:
    """Score the most confident shares of the rows. Rows of equal confidence stay together."""
    confidence = answers.calibration.confidence(answers.probabilities)[answers.labelled]
    thresholds, taken, hits = cuts(confidence, answers.correct[answers.labelled])
    return [
        {
            "coverage": float(taken[at] / taken[-1]),
            "accuracy": float(hits[at] / taken[at]),
            "confidence": float(thresholds[at]),
        }
        for at in np.unique(np.searchsorted(taken / taken[-1], _COVERAGES))
    ]


def abstention(answers: Answers) -> dict[str, float | None]:
    if answers.calibration.abstain_below is None:
        return {}
    answered = ~answers.model_calibration.abstains(answers.model_probabilities)[answers.labelled]
    correct = answers.model_correct[answers.labelled]
    return {"answered": _mean(answered), "accuracy_answered": _mean(correct[answered])}


def summary(answers: Answers) -> dict[str, float | None]:
    """Return the scores that a calibration or rounding moves, and the effect of abstaining."""
    moved = ("accuracy", "f1", "map", "wasserstein", "mae", "jsd", "kl", "ece", "ece_votes")
    found = {name: value for name, value in answers.report.metrics.items() if name in moved}
    return {**found, **abstention(answers)}


def uniform_baseline(answers: Answers) -> dict[str, float]:
    shares = vote_shares(answers.votes[answers.voted])
    even = np.full_like(shares, 1 / len(answers.labels))
    return mean_distances(shares, even, answers.points)


def interval(score: Callable[..., float], *columns: np.ndarray) -> list[float]:
    generator, n = np.random.default_rng(0), len(columns[0])
    resamples = min(max(_MOST_DRAWS // n, _FEWEST_RESAMPLES), _MOST_RESAMPLES)
    draws = (generator.integers(n, size=n) for _ in range(resamples))
    found = [score(*(column[rows] for column in columns)) for rows in draws]
    return np.percentile(found, [2.5, 97.5]).tolist()


def intervals(answers: Answers) -> dict[str, list[float]]:
    """Return 95% percentile intervals, from resampling the items under a fixed seed."""
    given, labelled, voted = answers.probabilities, answers.labelled, answers.voted
    top, confidence = given.argmax(axis=1), given.max(axis=1)
    its_share = vote_shares(answers.votes)[np.arange(len(top)), top]
    labels = answers.gold[labelled], answers.calibration.decide(given)[labelled]
    confusion = partial(confusion_matrix, n_labels=len(answers.labels))

    def error(confidence: np.ndarray, outcome: np.ndarray) -> float:
        return calibration_error(reliability(confidence, outcome))

    found = {name: interval(np.mean, values) for name, values in answers.by_item().items()}
    found["ece_votes"] = interval(error, confidence[voted], its_share[voted])
    found["macro_f1"] = interval(lambda *drawn: macro_f1(confusion(*drawn)), *labels)
    found["ece"] = interval(error, confidence[labelled], (top == answers.gold)[labelled])
    if answers.points:
        sides = vote_shares(answers.votes), given
        means = [expected(side[voted], answers.points) for side in sides]
        found |= {name: interval(score, *means) for name, score in CORRELATIONS.items()}
    if answers.match.space.is_binary:
        found["f1"] = interval(lambda *drawn: positive_f1(confusion(*drawn)), *labels)
    return found


def scores(answers: Answers) -> dict[str, Any]:
    counts = {"blank": answers.blank}
    if answers.truncated is not None:
        counts["truncated"] = answers.truncated
    metrics = answers.report.metrics
    found: dict[str, Any] = {"n": metrics["n"], "skipped": metrics["skipped"], **counts, **metrics}
    if answers.questions is not None:
        found["question_rule"] = answers.rule
    found |= abstention(answers)
    found |= {"intervals": intervals(answers), "per_label": per_label(answers)}
    if answers.labels_alone:
        return _of_labels_alone(found) | {"intervals": _of_labels_alone(found["intervals"])}
    if votes := answers.single_votes:
        found["single_votes"] = single_vote_scores(votes, answers.calibration, answers.points)
    return found | {
        "by_agreement": by_agreement(answers),
        "by_coverage": by_coverage(answers),
        "uniform": uniform_baseline(answers),
    }


def _of_labels_alone(found: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in found.items() if name in OF_LABELS_ALONE}
