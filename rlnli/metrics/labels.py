"""How well probabilities match gold labels and people's votes, and spans match gold spans."""

from collections.abc import Sequence, Set
from dataclasses import dataclass

import numpy as np

from rlnli.data.label_space import POSITIVE
from rlnli.data.records import NO_LABEL
from rlnli.data.roles import PREDICATE, Frame, predicate_of
from rlnli.metrics.calibration import Calibration
from rlnli.metrics.rankings import QuestionRule, ranking_metrics
from rlnli.metrics.ratings import Points, correlations, rating_distances
from rlnli.support.heat_maps import HeatMap

_CALIBRATION_BINS = 10
_SMALLEST_PROBABILITY = 1e-15


@dataclass(frozen=True)
class Report:
    metrics: dict[str, float]
    confusion: np.ndarray | None = None  # (gold, predicted) counts
    reliability: dict[str, np.ndarray] | None = None  # By what is compared with: gold or votes.
    examples: Sequence[HeatMap] = ()


def confusion_matrix(gold: np.ndarray, predicted: np.ndarray, n_labels: int) -> np.ndarray:
    cells = np.bincount(gold * n_labels + predicted, minlength=n_labels**2)
    return cells.reshape(n_labels, n_labels)


def macro_f1(confusion: np.ndarray) -> float:
    """Average F1 over the labels that are gold or predicted at least once."""
    gold_and_predicted = confusion.sum(axis=0) + confusion.sum(axis=1)
    present = gold_and_predicted > 0
    return float(np.mean(2 * confusion.diagonal()[present] / gold_and_predicted[present]))


def kl_divergence(q: np.ndarray, p: np.ndarray) -> np.ndarray:
    """Return KL(q || p) of each row, in nats."""
    floored_q, floored_p = (np.maximum(shares, _SMALLEST_PROBABILITY) for shares in (q, p))
    return (q * np.log(floored_q / floored_p)).sum(axis=-1)


def jensen_shannon_distance(q: np.ndarray, p: np.ndarray) -> np.ndarray:
    middle = (p + q) / 2
    return np.sqrt(np.maximum(kl_divergence(q, middle) + kl_divergence(p, middle), 0) / 2)


def distances(q: np.ndarray, p: np.ndarray, points: Points = ()) -> dict[str, np.ndarray]:
    """Return each row's distances between vote shares and probabilities."""
    return (rating_distances(q, p, points) if points else {}) | {
        "soft_cross_entropy": -(q * np.log(np.maximum(p, _SMALLEST_PROBABILITY))).sum(axis=-1),
        "jsd": jensen_shannon_distance(q, p),
        "kl": kl_divergence(q, p),
        "brier": np.square(p - q).sum(axis=-1),
        "total_variation": np.abs(p - q).sum(axis=-1) / 2,
    }


def mean_distances(q: np.ndarray, p: np.ndarray, points: Points = ()) -> dict[str, float]:
    return {name: float(values.mean()) for name, values in distances(q, p, points).items()}


def reliability(confidence: np.ndarray, outcome: np.ndarray) -> np.ndarray:
    """Return ``(3, n_bins)``: the rows in each equal-width bin, and their two sums."""
    bins = np.minimum((confidence * _CALIBRATION_BINS).astype(int), _CALIBRATION_BINS - 1)
    weights = None, confidence, outcome
    return np.array([np.bincount(bins, weight, _CALIBRATION_BINS) for weight in weights])


def calibration_error(bins: np.ndarray) -> float:
    rows, confidence, outcome = bins
    return float(np.abs(confidence - outcome).sum() / rows.sum())


def positive_f1(confusion: np.ndarray) -> float:
    gold_and_predicted = confusion[POSITIVE].sum() + confusion[:, POSITIVE].sum()
    return float(2 * confusion[POSITIVE, POSITIVE] / max(gold_and_predicted, 1))


def classification_report(
    probabilities: np.ndarray,
    gold: np.ndarray,
    votes: np.ndarray,
    calibration: Calibration | None = None,
    *,
    binary: bool = False,
    points: Points = (),
    questions: np.ndarray | None = None,
    rule: QuestionRule = "answerable",
) -> Report:
    """Score rows with a gold label against it, and rows with votes against their shares.

    Args:
        binary: whether the second of two labels is the positive one.
        points: the labels' values, if they are an ordered scale.
        questions: each row's question, if the rows are candidates to rank.
    """
    labelled, voted = gold != NO_LABEL, votes.sum(axis=1) > 0
    predicted = (calibration or Calibration()).decide(probabilities)[labelled]
    confusion = confusion_matrix(gold[labelled], predicted, probabilities.shape[1])
    shares = votes[voted] / votes[voted].sum(axis=1, keepdims=True)
    top, confidence = probabilities.argmax(axis=1), probabilities.max(axis=1)
    bins = {
        "gold": reliability(confidence[labelled], (top == gold)[labelled]),
        "votes": reliability(confidence[voted], shares[np.arange(len(shares)), top[voted]]),
    }
    metrics = {
        "n": int(labelled.sum()),
        "skipped": int((~labelled).sum()),
        "accuracy": float(np.mean(predicted == gold[labelled])),
        "macro_f1": macro_f1(confusion),
        **(correlations(shares, probabilities[voted], points) if points else {}),
        **mean_distances(shares, probabilities[voted], points),
        "ece": calibration_error(bins["gold"]),
        "ece_votes": calibration_error(bins["votes"]),
    }
    if binary:
        metrics["f1"] = positive_f1(confusion)
    if questions is not None:
        metrics |= ranking_metrics(probabilities[:, POSITIVE], gold, questions, rule)
    return Report(metrics, confusion, bins)


def set_scores(gold: Set[object], predicted: Set[object]) -> dict[str, float]:
    right = len(gold & predicted)
    return {
        "precision": right / max(len(predicted), 1),
        "recall": right / max(len(gold), 1),
        "f1": 2 * right / max(len(gold) + len(predicted), 1),
    }


def arguments(texts: Sequence[Sequence[Frame]]) -> set[tuple[int, int, str, int, int]]:
    """Return every span but the predicates' own, with its text and its predicate."""
    return {
        (number, predicate_of(frame), span["role"], span["start"], span["end"])
        for number, frames in enumerate(texts)
        for frame in frames
        for span in frame
        if span["role"] != PREDICATE
    }


def role_metrics(
    gold: Sequence[Sequence[Frame]],
    for_gold_predicates: Sequence[Sequence[Frame]],
    for_detected: Sequence[Sequence[Frame]],
) -> dict[str, float]:
    """Score exact spans, summed over all predicates. Each argument holds every text's frames."""
    true, detected = (
        {(number, predicate_of(frame)) for number, frames in enumerate(texts) for frame in frames}
        for texts in (gold, for_detected)
    )
    return {
        "n": sum(map(len, gold)),
        **set_scores(arguments(gold), arguments(for_gold_predicates)),
        "f1_detected": set_scores(arguments(gold), arguments(for_detected))["f1"],
        "predicate_f1": set_scores(true, detected)["f1"],
    }
