"""How far each annotator can be trusted, and what they confuse."""

from typing import NamedTuple

import numpy as np

from rlnli.crowd.mistakes import sum_by
from rlnli.crowd.rates import MOST_LENT, Interval, fit_prior, shrunk
from rlnli.data.ballots import NAMELESS, Ballots

_MOST_LABELS_IN_FULL = 12
_LEAST_WEIGHT = 0.01  # So that a row whose voters all guess still has shares.


class Confusions(NamedTuple):
    """An entry for each cell. With many labels, the cells without a vote are left out."""

    annotators: np.ndarray
    truths: np.ndarray
    answers: np.ndarray
    votes: np.ndarray  # Expected, since the truth is not certain.
    rates: Interval  # Of the answer, among the annotator's votes on that truth.
    usual: np.ndarray  # The crowd's rate.


class Annotators:
    """Judges votes by ``evidence``: each row's probabilities, or zeros where nothing checks it."""

    def __init__(self, ballots: Ballots, evidence: np.ndarray, *, ordered: bool) -> None:
        self._ballots, points = ballots, np.arange(ballots.n_labels)
        steps = np.abs(points - points[:, None])
        self._costs = steps / points[-1] if ordered else (steps > 0).astype(float)
        self._truth = evidence[ballots.rows] * ballots.counts[:, None]  # (n_ballots, n_labels)
        self._checked = self._truth.sum(axis=1)
        self._errors = (self._truth * self._costs[ballots.labels]).sum(axis=1)
        self._is_named = ballots.annotators != NAMELESS
        self.votes = self._each(ballots.counts).astype(np.int64)
        self.checked = self._each(self._checked)
        self._usual, self._strengths = fit_prior(self._each(self._errors), self.checked)

    def _each(self, values: np.ndarray) -> np.ndarray:
        named, ballots = self._is_named, self._ballots
        return sum_by(ballots.annotators[named], values[named], len(ballots.names))

    def _worth(self) -> float:
        """A vote tells less of its annotator where the truth is in doubt, and more on a scale."""
        total = self._checked.sum()
        if not total:
            return 1.0
        mean = self._errors.sum() / total
        squares = np.vdot(self._truth, self._costs[self._ballots.labels] ** 2)
        spread = squares / total - mean**2
        seen = (self._errors**2 / self._ballots.counts).sum() / total - mean**2
        return (mean * (1 - mean) * seen + 1e-12) / (spread**2 + 1e-12)

    def _kappa(self) -> Interval:
        answers = self._checked[:, None] * np.eye(len(self._costs))[self._ballots.labels]
        # The errors that they would make by giving the same answers to the wrong items.
        by_chance = (self._each(self._truth) @ self._costs * self._each(answers)).sum(axis=1)
        of_crowd = (self._truth.sum(axis=0) + 1) @ self._costs @ (answers.sum(axis=0) + 1)
        of_crowd /= (self._checked.sum() + len(self._costs)) ** 2
        by_chance = by_chance / np.maximum(self.checked, 1) + self._strengths * of_crowd
        by_chance /= self.checked + self._strengths
        errors = self._each(self._errors)
        rates = shrunk(errors, self.checked, self._usual, self._strengths, self._worth())
        return Interval(*(1 - rate / by_chance for rate in (rates.mean, rates.high, rates.low)))

    def reliability(self) -> Interval:
        """Return Cohen's kappa against the truth, weighted on a scale, and no lower than zero."""
        return Interval(*(np.maximum(values, 0) for values in self._kappa()))

    def accuracy(self) -> np.ndarray:
        """Return the expected share of their checked votes that are right, which is not shrunk."""
        right = self._truth[np.arange(len(self._truth)), self._ballots.labels]
        return self._each(right) / np.where(self.checked > 0, self.checked, np.nan)

    def weights(self) -> np.ndarray:
        """Return each ballot's weight. A nameless voter counts as the named ones do on average."""
        if not self.checked.any():
            return np.ones(len(self._truth))
        named = np.maximum(self.reliability().mean, _LEAST_WEIGHT)
        return np.append(named, np.average(named, weights=self.votes))[self._ballots.annotators]

    def confusions(self) -> Confusions:
        ballots, named, n_labels = self._ballots, self._is_named, len(self._costs)
        of_crowd = sum_by(ballots.labels, self._truth, n_labels).T + 1 / n_labels
        of_crowd /= of_crowd.sum(axis=1, keepdims=True)
        given = (ballots.annotators * n_labels + ballots.labels)[named]
        in_full = n_labels <= _MOST_LABELS_IN_FULL
        keys = np.arange(len(ballots.names) * n_labels) if in_full else np.unique(given)
        counts = sum_by(np.searchsorted(keys, given), self._truth[named], len(keys))
        at, truths = np.nonzero(counts >= (0 if in_full else 0.5))
        annotators, answers = np.divmod(keys[at], n_labels)
        votes, usual = counts[at, truths], of_crowd[truths, answers]
        trials = self._each(self._truth)[annotators, truths]
        strengths = np.minimum(self._strengths, MOST_LENT)[annotators]
        rates = shrunk(votes, trials, usual, strengths, min(self._worth(), 1))
        return Confusions(annotators, truths, answers, votes, rates, usual)
