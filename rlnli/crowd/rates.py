"""Annotators' rates, each shrunk towards the crowd's by a prior that is fitted to them all."""

from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, betaln, softmax

LEVEL = 0.9
MOST_LENT = 30.0  # The votes that a prior may add to an interval, however alike the others are.
_STRENGTHS = np.array([5.0, 15.0, 50.0, 200.0, 1000.0])  # In votes.
_ROUNDS = 100


class Interval(NamedTuple):
    mean: np.ndarray
    low: np.ndarray
    high: np.ndarray


def fit_prior(hits: np.ndarray, trials: np.ndarray) -> tuple[float, np.ndarray]:
    """Return the crowd's rate, and how many votes it counts as for each annotator.

    The prior is a mixture of Beta distributions. So where most people are alike, one vote moves
    nobody, and many votes still tell of someone who is not.
    """
    mean = (hits.sum() + 0.5) / (trials.sum() + 1)
    a, b = _STRENGTHS * mean, _STRENGTHS * (1 - mean)
    logs = betaln(a + hits[:, None], b + (trials - hits)[:, None]) - betaln(a, b)
    parts = np.ones_like(logs)  # (n_annotators, n_strengths)
    for _ in range(_ROUNDS):
        parts = softmax(logs + np.log(parts.sum(axis=0) + 1e-9), axis=1)
    return mean, 1 / (parts / (trials[:, None] + _STRENGTHS)).sum(axis=1) - trials


def shrunk(
    hits: np.ndarray,
    trials: np.ndarray,
    usual: np.ndarray | float,
    strengths: np.ndarray,
    worth: float,
) -> Interval:
    """``worth`` is how much a trial tells, where one whose outcome is seen tells 1."""
    mean = np.clip((hits + strengths * usual) / (trials + strengths), 1e-9, 1 - 1e-9)
    size, tail = worth * trials + np.minimum(strengths, MOST_LENT), (1 - LEVEL) / 2
    low, high = (betaincinv(size * mean, size * (1 - mean), at) for at in (tail, 1 - tail))
    return Interval(mean, np.minimum(low, mean), np.maximum(high, mean))
