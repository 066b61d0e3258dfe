"""How likely each ballot is under each true label, as the annotator's other ballots tell it.

An estimate passes through three levels. Each is shrunk towards the one before, with the strength
that best predicts ballots that were left out (empirical Bayes):

1. The crowd's confusions, towards a matrix that knows only kinds of answer. Those are right and
   wrong, or on a scale the steps above or below the truth.
2. Those, tilted by how often the annotator gives each kind. So skill carries across labels.
3. The annotator's own confusions.

An item is left out of the counts by which it is judged, so that no vote vouches for itself.
"""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.sparse import csr_array

from rlnli.data.ballots import NAMELESS, Ballots

_WEAKEST, _STRONGEST = 1.0, 1e4  # A prior's strength, in votes for each of its cells.
_RIGHT_VOTES, _WRONG_VOTES = 4.0, 1.0  # What is believed of a crowd before any vote is seen.


def sum_by(groups: np.ndarray, values: np.ndarray, n_groups: int) -> np.ndarray:
    """Add up the rows of ``values`` within each group."""
    members = np.arange(len(groups))
    return csr_array((np.ones(len(groups)), (groups, members)), (n_groups, len(groups))) @ values


class Mistakes:
    """A matrix of labels is indexed ``[truth, answer]``."""

    def __init__(self, ballots: Ballots, *, ordered: bool) -> None:
        self._ballots, n_labels = ballots, ballots.n_labels
        steps = np.arange(n_labels) - np.arange(n_labels)[:, None]
        self._kinds = steps + n_labels - 1 if ordered else (steps != 0).astype(np.int64)
        self._n_kinds = int(self._kinds.max()) + 1
        self._ballot_kinds = self._kinds.T[ballots.labels]  # (n_ballots, n_labels)
        self._votes = ballots.tally()
        self._voters = ballots.annotators - NAMELESS
        self._answers = np.unique(self._voters * n_labels + ballots.labels, return_inverse=True)[1]
        self._strengths: dict[str, float] = {}

    def _by_kind(self, kinds: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Add up each row of ``values`` by the kinds of its cells."""
        cells = np.arange(len(kinds))[:, None] * self._n_kinds + kinds
        sums = np.bincount(cells.ravel(), values.ravel(), len(kinds) * self._n_kinds)
        return sums.reshape(len(kinds), self._n_kinds)

    def _of_others(self, groups: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Add up the other ballots of each ballot's group. A nameless voter has no others."""
        others = sum_by(groups, values, groups.max() + 1)[groups] - values
        return np.maximum(others, 0) * (self._voters > 0)[:, None]

    def _shrunk(
        self, level: str, estimate: Callable[[float], np.ndarray], truth: np.ndarray
    ) -> np.ndarray:
        def surprise(log_strength: float) -> float:
            return -np.vdot(truth, np.log(estimate(np.exp(log_strength))))

        if level not in self._strengths:
            cells = self._n_kinds if level == "skill" else len(self._kinds)
            bounds = np.log([_WEAKEST * cells, _STRONGEST * cells])
            best = minimize_scalar(surprise, bounds=bounds, options={"xatol": 0.1})
            self._strengths[level] = np.exp(best.x)
        return estimate(self._strengths[level])

    def _plain_matrix(self, counts: np.ndarray) -> np.ndarray:
        n_labels, kinds = len(counts), self._kinds
        believed = np.full_like(counts, _WRONG_VOTES / (n_labels - 1))
        np.fill_diagonal(believed, _RIGHT_VOTES)
        counts = counts + believed / n_labels
        chances = self._by_kind(kinds, np.ones_like(counts)) * counts.sum(axis=1, keepdims=True)
        matrix = (self._by_kind(kinds, counts).sum(axis=0) / chances.sum(axis=0))[kinds]
        return matrix / matrix.sum(axis=1, keepdims=True)

    def likelihoods(self, truth: np.ndarray, *, refit: bool) -> np.ndarray:
        """Return ``(n_ballots, n_labels)``: the chance of each ballot's answer under each truth.

        Args:
            truth: ``(n_rows, n_labels)`` probabilities. A row of zeros teaches nothing.
            refit: whether to choose the strengths again, which is most of the work.
        """
        if refit:
            self._strengths.clear()
        rows, labels, votes = self._ballots.rows, self._ballots.labels, self._votes
        counts, of_row = truth.T @ votes, truth[rows]
        own = of_row * self._ballots.counts[:, None]

        plain = self._plain_matrix(counts)
        same = np.maximum(counts.T[labels] - of_row * votes[rows, labels, None], 0)
        seen = np.maximum(counts.sum(axis=1) - of_row * votes.sum(axis=1)[rows, None], 0)
        crowd = self._shrunk("crowd", lambda n: (same + n * plain.T[labels]) / (seen + n), own)

        matrix = counts + self._strengths["crowd"] * plain
        usual = self._by_kind(self._kinds, matrix / matrix.sum(axis=1, keepdims=True))
        given = self._of_others(self._voters, self._by_kind(self._ballot_kinds, own))
        expected = self._of_others(self._voters, own @ usual)
        shares = matrix.sum(axis=1) @ usual / matrix.sum()

        def tilted(strength: float) -> np.ndarray:
            tilts = (given + strength * shares) / (expected + strength * shares)
            return crowd * np.take_along_axis(tilts, self._ballot_kinds, 1) / (tilts @ usual.T)

        skilled = self._shrunk("skill", tilted, own)

        same, seen = self._of_others(self._answers, own), self._of_others(self._voters, own)
        return self._shrunk("own", lambda n: (same + n * skilled) / (seen + n), own)
