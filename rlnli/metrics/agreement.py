"""How far people agree, from ``(n_rows, n_labels)`` counts of votes."""

import numpy as np


def several(votes: np.ndarray) -> np.ndarray:
    return votes[votes.sum(axis=1) > 1].astype(float)


def pairwise_agreement(votes: np.ndarray) -> np.ndarray:
    """Return the chance that two votes agree, for each row that has several."""
    votes = several(votes)
    totals = votes.sum(axis=1)
    return (votes * (votes - 1)).sum(axis=1) / totals / (totals - 1)


def krippendorff_alpha(votes: np.ndarray) -> float | None:
    """Return alpha for nominal labels, or None if no two votes could differ."""
    by_label = several(votes).sum(axis=0, keepdims=True)
    if np.count_nonzero(by_label) < 2:
        return None
    observed = np.average(pairwise_agreement(votes), weights=several(votes).sum(axis=1))
    return float(1 - (1 - observed) / (1 - pairwise_agreement(by_label)[0]))
