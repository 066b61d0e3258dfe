"""Each item's true label, from its votes: Dawid and Skene's (1979) EM, with a fitted prior."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.special import log_softmax, softmax

from rlnli.crowd.mistakes import Mistakes, sum_by
from rlnli.data.ballots import Ballots
from rlnli.data.records import NO_LABEL
from rlnli.data.targets import vote_shares
from rlnli.errors import InputError

MOST_CELLS = 20_000_000  # Ballots times labels. A dozen arrays of that size are held at once.
_ROUNDS, _SETTLED = 100, 1e-3
_FIRST_DOUBT = 0.1  # In votes. Without any, lone votes would be a fixed point of EM.
# The first rounds find whom to trust. Later ones would explain how hard each item is by moving the
# borders between neighbouring labels, until a label no longer means its name. So from then on,
# annotators are judged partly by the truth as those first rounds left it.
_FREE_ROUNDS, _PULL = 4, 0.5


class Consensus(NamedTuple):
    probabilities: np.ndarray  # (n_rows, n_labels)
    # The same before ``dependence`` softens them, and zero where a lone vote has no check.
    evidence: np.ndarray
    unaided: np.ndarray  # As ``probabilities``, had each row's own known answer been withheld.
    prior: np.ndarray  # Before a row's votes: the label shares, or the model's opinion as refitted.
    dependence: float  # n votes on an item count as n / (1 + (n - 1) * dependence).


class _Prior:
    """The label shares, or a model's opinion under a temperature and a bias."""

    def __init__(self, opinions: np.ndarray) -> None:
        self.has_opinion = ~np.isnan(opinions).any(axis=1)
        self._logs = np.log(np.maximum(opinions[self.has_opinion], 1e-9))
        self._weights = np.append(1.0, np.zeros(opinions.shape[1]))

    def logs(self, truth: np.ndarray) -> np.ndarray:
        counts = truth.sum(axis=0) + 1
        logs = np.tile(np.log(counts / counts.sum()), (len(truth), 1))
        if not self.has_opinion.any():
            return logs
        targets = truth[self.has_opinion]

        def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
            fitted = log_softmax(weights[0] * self._logs + weights[1:], axis=1)
            errors = np.exp(fitted) * targets.sum(axis=1, keepdims=True) - targets
            gradient = np.append(np.vdot(errors, self._logs), errors.sum(axis=0))
            # The penalty keeps a few rows that the model gets all right from making it certain.
            return weights @ weights / 8 - np.vdot(targets, fitted), weights / 4 + gradient

        bounds = [(0, None)] + [(None, None)] * truth.shape[1]
        self._weights = minimize(loss, self._weights, jac=True, bounds=bounds).x
        logs[self.has_opinion] = log_softmax(self._weights[0] * self._logs + self._weights[1:], 1)
        return logs


def _softened(logits: np.ndarray, n_votes: np.ndarray, dependence: float) -> np.ndarray:
    return softmax(logits / (1 + np.maximum(n_votes - 1, 0) * dependence)[:, None], axis=1)


def _dependence(ballots: Ballots, logits: np.ndarray, likelihoods: np.ndarray) -> float:
    """Choose the softening under which an item's other votes best predict each of its votes."""
    n_others = ballots.tally().sum(axis=1)[ballots.rows] - 1
    if not (n_others > 1).any():
        return 0.0
    without = logits[ballots.rows] - np.log(likelihoods)

    def surprise(dependence: float) -> float:
        chances = (_softened(without, n_others, dependence) * likelihoods).sum(axis=1)
        return -ballots.counts @ np.log(chances)

    return float(minimize_scalar(surprise, bounds=(0, 1), options={"xatol": 1e-3}).x)


def infer_consensus(
    ballots: Ballots,
    *,
    ordered: bool = False,
    known: np.ndarray | None = None,
    opinions: np.ndarray | None = None,
) -> Consensus:
    """Weigh each vote by what its annotator's other votes say of them.

    Args:
        ballots: the votes.
        ordered: whether the labels are the points of a scale.
        known: ``(n_rows,)`` true labels, and NO_LABEL where there is none.
        opinions: ``(n_rows, n_labels)`` probabilities from a model that has not learnt from these
            rows' votes, and NaN where there are none.
    """
    if len(ballots.rows) * ballots.n_labels > MOST_CELLS:
        raise InputError(
            f"{len(ballots.rows):,} votes on {ballots.n_labels:,} labels are too many for a "
            f"consensus. Their product may be {MOST_CELLS:,}."
        )
    votes = ballots.tally()
    n_votes = votes.sum(axis=1)
    answers = np.full(len(votes), NO_LABEL) if known is None else known
    is_known, certain = answers[:, None] != NO_LABEL, answers[:, None] == np.arange(votes.shape[1])
    prior = _Prior(np.full_like(votes, np.nan) if opinions is None else opinions)
    is_checked = ((n_votes > 1) | prior.has_opinion)[:, None] | is_known
    before_votes = prior.logs(vote_shares(votes))
    start = votes + _FIRST_DOUBT * np.exp(before_votes)
    if not (is_checked[:, 0] & (n_votes > 0)).any():
        alone = vote_shares(np.where(n_votes[:, None] > 0, votes, start))
        found = np.where(is_known, certain, alone)
        return Consensus(found, np.zeros_like(votes), alone, np.exp(before_votes), 0.0)

    mistakes = Mistakes(ballots, ordered=ordered)
    truth = np.where(is_known, certain, vote_shares(start))
    shares, is_lone, has_several = vote_shares(votes), n_votes[:, None] == 1, n_votes[:, None] > 1
    # Beside a weak model, lone votes could all be right or half wrong, and noise would choose. So
    # they are pulled towards being right, by the size of that noise.
    anchors, pulls = shares, (is_lone & ~is_known) / np.sqrt(len(votes))
    for number in range(1, _ROUNDS + 1):
        taught = truth + pulls * (anchors - truth)
        likelihoods = mistakes.likelihoods(taught * is_checked, refit=number.bit_count() == 1)
        logs = ballots.counts[:, None] * np.log(likelihoods)
        # A point of a scale that people use must stay possible, though its neighbours could do.
        before_votes = prior.logs((taught + shares) / 2 if ordered else taught)
        logits = before_votes + sum_by(ballots.rows, logs, len(votes))
        before, truth = truth, np.where(is_known, certain, softmax(logits, axis=1))
        if np.abs(truth - before).max() < _SETTLED:
            break
        if number == _FREE_ROUNDS:
            anchors = np.where(has_several, truth, shares)
            pulls = np.where(has_several, _PULL, pulls)
    dependence = _dependence(ballots, logits, likelihoods)
    unaided = _softened(logits, n_votes, dependence)
    found = np.where(is_known, certain, unaided)
    return Consensus(found, truth * is_checked, unaided, np.exp(before_votes), dependence)
