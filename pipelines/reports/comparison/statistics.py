"""Whether a difference is more than seeds and the choice of items would make."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.stats import t as students_t


class Difference(NamedTuple):
    mean: float
    interval: tuple[float, float]  # 95%
    p: float
    varies: list[str]  # What the test allows for: "seeds", "items" or both.


def _variance_of_mean(values: np.ndarray) -> tuple[float, int]:
    """Return it with its degrees of freedom."""
    return float(values.var(ddof=1)) / len(values), len(values) - 1


def paired_test(ours: np.ndarray, theirs: np.ndarray, *, same_seeds: bool) -> Difference | None:
    """Test ``(n_runs, n_items)`` scores against a baseline's. One column stands for no items.

    The variance of the mean difference is taken as the sum of its variance over seeds and over
    items, with Satterthwaite's degrees of freedom. The noise that belongs to both is counted
    twice, which errs towards caution.
    """
    runs = [scores.mean(axis=1) for scores in (ours, theirs)]
    over_seeds = [runs[0] - runs[1]] if same_seeds else runs
    parts = {
        "seeds": [_variance_of_mean(means) for means in over_seeds if len(means) > 1],
        "items": [_variance_of_mean(ours.mean(axis=0) - theirs.mean(axis=0))]
        if ours.shape[1] > 1
        else [],
    }
    terms = [term for part in parts.values() for term in part]
    if not terms:
        return None
    mean, variance = float(runs[0].mean() - runs[1].mean()), sum(term for term, _ in terms)
    varies = [name for name, part in parts.items() if part]
    if variance < 1e-24:  # Without any spread there is no scale to judge a difference by.
        return Difference(mean, (mean, mean), 1.0, varies) if abs(mean) < 1e-12 else None
    spread = students_t(variance**2 / sum(term**2 / freedom for term, freedom in terms))
    reach = float(spread.ppf(0.975)) * variance**0.5
    p = float(2 * spread.sf(abs(mean) / variance**0.5))
    return Difference(mean, (mean - reach, mean + reach), p, varies)


def holm(p_values: Sequence[float]) -> list[float]:
    """Correct for trying several rows against one baseline."""
    order = np.argsort(p_values)
    scaled = np.array(p_values)[order] * np.arange(len(order), 0, -1)
    return np.minimum(np.maximum.accumulate(scaled), 1)[np.argsort(order)].tolist()
