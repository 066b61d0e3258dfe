"""What a pair should be given: its gold label, people's votes, and teachers' probabilities."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rlnli.data.records import MASS, NO_LABEL, TEACHERS
from rlnli.settings import ObjectiveSettings


class Targets(NamedTuple):
    rows: np.ndarray  # Those that have something to learn from.
    gold: np.ndarray  # (n_rows,)
    votes: np.ndarray  # (n_rows, n_labels): people's, as far as they are used.
    shares: np.ndarray  # (n_rows, n_labels)
    weights: np.ndarray  # (n_rows,), with a mean of one over ``rows``.
    agreement: np.ndarray  # What DMAN's reward pays for each label: its share of the votes.


def _matrix(records: pa.Table, column: str) -> np.ndarray:
    return pc.list_flatten(records[column]).to_numpy().reshape(len(records), -1).copy()


def gold_and_votes(records: pa.Table) -> tuple[np.ndarray, np.ndarray]:
    """Return ``(n_rows,)`` labels and ``(n_rows, n_labels)`` counts. A bare label is one vote."""
    gold, votes = records["label"].to_numpy().astype(np.int64), _matrix(records, "votes")
    bare = (votes.sum(axis=1) == 0) & (gold != NO_LABEL)
    votes[bare, gold[bare]] = 1
    return gold, votes


def gold_and_mass(records: pa.Table) -> tuple[np.ndarray, np.ndarray]:
    """As ``gold_and_votes``, but a fractional rating is split between its two neighbours."""
    gold, votes = gold_and_votes(records)
    return gold, _matrix(records, MASS) if MASS in records.column_names else votes


def vote_shares(votes: np.ndarray) -> np.ndarray:
    """A row without any vote stays at zero."""
    totals = votes.sum(axis=1, keepdims=True)
    return votes / np.where(totals > 0, totals, 1)


def elected(votes: np.ndarray) -> np.ndarray:
    """Return each row's label with the most votes, or none for a tie."""
    is_top = votes == votes.max(axis=1, keepdims=True)
    return np.where(is_top.sum(axis=1) == 1, is_top.argmax(axis=1), NO_LABEL)


def capped(votes: np.ndarray, most: int, seed: int) -> np.ndarray:
    """Draw at most ``most`` of each row's votes. Under one seed, a higher cap only adds to them."""
    generator, left = np.random.default_rng(seed), votes.copy()
    for _ in range(min(most, votes.sum(axis=1).max())):
        ends = left.cumsum(axis=1)
        drawn = (generator.random((len(votes), 1)) * ends[:, -1:] < ends).argmax(axis=1)
        left[np.arange(len(votes)), drawn] -= ends[:, -1] > 0
    return votes - left


def teachers_votes(records: pa.Table, settings: ObjectiveSettings) -> np.ndarray | float:
    if settings.learns_votes and TEACHERS in records.column_names:
        return settings.teacher_votes * _matrix(records, TEACHERS)
    return 0.0


def training_targets(records: pa.Table, settings: ObjectiveSettings, seed: int) -> Targets:
    gold, votes = gold_and_votes(records)
    if settings.max_votes:
        is_cut = votes.sum(axis=1) > settings.max_votes
        votes = capped(votes, settings.max_votes, seed)
        # The old gold label would bring back what the dropped votes knew.
        gold = np.where(is_cut, elected(votes), gold)
    counts = votes.astype(float)
    if MASS in records.column_names:  # A row that has lost votes keeps only their nearest points.
        mass = _matrix(records, MASS)
        counts = np.where((mass.sum(axis=1) == votes.sum(axis=1))[:, None], mass, counts)
    counts += teachers_votes(records, settings)
    totals = counts.sum(axis=1)
    rows = np.flatnonzero(totals > 0 if settings.learns_votes else gold != NO_LABEL)
    weights = totals**settings.vote_weighting
    weights /= weights[rows].mean() if len(rows) else 1
    shares = vote_shares(counts)
    return Targets(rows, gold, votes, shares, weights, agreement=shares)
