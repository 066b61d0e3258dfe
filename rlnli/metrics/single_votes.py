"""Scores against each person's own vote."""

from typing import Any, NamedTuple, Self

import numpy as np

from rlnli.metrics.calibration import Calibration
from rlnli.metrics.labels import confusion_matrix, kl_divergence, macro_f1
from rlnli.metrics.ratings import Points, expected


class SingleVotes(NamedTuple):
    """The votes whose annotator is named, each with a model's answers."""

    labels: np.ndarray
    own: np.ndarray  # (n_votes, n_labels), for that annotator.
    crowds: np.ndarray  # The same, had the annotator not been named.
    known: np.ndarray  # Whether the model has learnt that annotator.
    items: np.ndarray  # Equal for the votes on one row.

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


def _surprise(given: np.ndarray, labels: np.ndarray) -> np.ndarray:
    chances = given[np.arange(len(labels)), labels, None]
    return kl_divergence(np.ones_like(chances), chances)


def _scores(
    given: np.ndarray, votes: SingleVotes, calibration: Calibration, points: Points
) -> dict[str, float]:
    _, items, sizes = np.unique(votes.items, return_inverse=True, return_counts=True)
    panels = np.zeros((len(sizes), given.shape[1]))  # The mean answer of each item's voters.
    np.add.at(panels, items, given / sizes[items, None])
    confusion = confusion_matrix(votes.labels, calibration.decide(given), given.shape[1])
    found = {
        "cross_entropy": _surprise(given, votes.labels).mean(),
        "macro_f1": macro_f1(confusion),
        "soft_cross_entropy": np.average(
            _surprise(panels[items], votes.labels), weights=1 / sizes[items]
        ),
    }
    if points:
        found["mae"] = np.abs(expected(given, points) - np.array(points)[votes.labels]).mean()
    return {name: float(value) for name, value in found.items()}


def single_vote_scores(
    votes: SingleVotes, calibration: Calibration, points: Points = ()
) -> dict[str, Any]:
    counts = {"n": len(votes.labels), "by_known_annotators": int(votes.known.sum())}
    return counts | {
        "with_names": _scores(votes.own, votes, calibration, points),
        "without_names": _scores(votes.crowds, votes, calibration, points),
    }
