"""Annotators' rates, each shrunk towards the crowd's by a Beta prior that is fitted to them all."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import betaincinv, betaln

LEVEL = 0.9
# In votes. A weaker prior lets one vote decide, and a stronger one lends a newcomer certainty.
_STRENGTHS = (5.0, 30.0)


class Interval(NamedTuple):
    mean: np.ndarray
    low: np.ndarray
    high: np.ndarray


def fit_prior(hits: np.ndarray, trials: np.ndarray) -> tuple[float, float]:
    """Return the crowd's rate, and how many votes it counts as."""
    mean = (hits.sum() + 0.5) / (trials.sum() + 1)

    def surprise(strength: float) -> float:
        a, b = strength * mean, strength * (1 - mean)
        return -(betaln(a + hits, b + trials - hits) - betaln(a, b)).sum()

    return mean, minimize_scalar(surprise, bounds=_STRENGTHS, options={"xatol": 0.1}).x


def shrunk(
    hits: np.ndarray,
    trials: np.ndarray,
    usual: np.ndarray | float,
    strength: float,
    worth: float = 1.0,
) -> Interval:
    """``worth`` is how much a trial tells, where one whose outcome is seen tells 1."""
    mean = np.clip((hits + strength * usual) / (trials + strength), 1e-9, 1 - 1e-9)
    size, tail = worth * trials + strength, (1 - LEVEL) / 2
    low, high = (betaincinv(size * mean, size * (1 - mean), at) for at in (tail, 1 - tail))
    return Interval(mean, np.minimum(low, mean), np.maximum(high, mean))
