"""How far people agree, from ``(n_rows, n_labels)`` counts of votes."""

import numpy as np


def several(votes: np.ndarray) -> np.ndarray:
    return votes[votes.sum(axis=1) > 1].astype(float)


def pairwise_agreement(votes: np.ndarray) -> np.ndarray:
    """Return the chance that two votes agree, for each row that has several."""
    votes = several(votes)
    totals = votes.sum(axis=1)
    return (votes * (votes - 1)).sum(axis=1) / totals / (totals - 1)


def _spread(votes: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return the variance of each row's values, times its number of votes."""
    totals = votes.sum(axis=1)
    squares = np.square(values - (votes @ values / totals)[:, None])
    return (votes * squares).sum(axis=1) * totals / (totals - 1)


def krippendorff_alpha(votes: np.ndarray, *, ordered: bool = False) -> float | None:
    """Return alpha for nominal or ordinal labels, or None if no two votes could differ."""
    by_label = several(votes).sum(axis=0, keepdims=True)
    if np.count_nonzero(by_label) < 2:
        return None
    if ordered:  # The ordinal distance of two labels is that of their mean ranks among all votes.
        ranks = by_label[0].cumsum() - by_label[0] / 2
        return float(1 - _spread(several(votes), ranks).sum() / _spread(by_label, ranks)[0])
    observed = np.average(pairwise_agreement(votes), weights=several(votes).sum(axis=1))
    return float(1 - (1 - observed) / (1 - pairwise_agreement(by_label)[0]))
