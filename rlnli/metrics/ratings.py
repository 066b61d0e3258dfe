"""Scores that know the order of a scale, whose ``points`` are numbers in rising order."""

from collections.abc import Sequence

import numpy as np
from scipy.stats import rankdata

Points = Sequence[float]


def expected(shares: np.ndarray, points: Points) -> np.ndarray:
    """Return each row's mean rating. It is rounded, so that equal ratings tie."""
    return (shares @ np.array(points)).round(9)


def _cumulative_gaps(q: np.ndarray, p: np.ndarray) -> np.ndarray:
    return (p - q).cumsum(axis=-1)[..., :-1]


def ranked_probability_score(q: np.ndarray, p: np.ndarray) -> np.ndarray:
    """Return each row's squared distance between the two cumulative distributions."""
    return np.square(_cumulative_gaps(q, p)).sum(axis=-1)


def rating_distances(q: np.ndarray, p: np.ndarray, points: Points) -> dict[str, np.ndarray]:
    """Return each row's distances between vote shares and probabilities, in the scale's units."""
    return {
        "wasserstein": np.abs(_cumulative_gaps(q, p)) @ np.diff(points),
        "mae": np.abs(expected(q, points) - expected(p, points)),
    }


def pearson(ratings: np.ndarray, predicted: np.ndarray) -> float:
    """Return 0 if either side is constant, as a baseline's answers are."""
    if not (np.ptp(ratings) and np.ptp(predicted)):
        return 0.0
    return float(np.corrcoef(ratings, predicted)[0, 1])


def spearman(ratings: np.ndarray, predicted: np.ndarray) -> float:
    return pearson(rankdata(ratings), rankdata(predicted))


CORRELATIONS = {"pearson": pearson, "spearman": spearman}


def correlations(q: np.ndarray, p: np.ndarray, points: Points) -> dict[str, float]:
    means = expected(q, points), expected(p, points)
    return {name: correlation(*means) for name, correlation in CORRELATIONS.items()}
