"""Fitting each annotator's answers to a trained network: on train, and their strength on dev."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from rlnli.crowd.opinions import Opinions, Traits, by_person, name_keys

_MOST_DIRECTIONS, _MOST_WEIGHTS = 32, 2_000_000
# Prior deviations of a person's logits: a standing lean, and the part that hangs on the text.
_LEAN, _BY_TEXT = 1.0, (0.0, 0.5, 2.0)
_LEAST_GAIN = 2.0  # In nats over dev, for which a freer fit is taken. Chance gives about a half.


class Votes(NamedTuple):
    """Single votes, each with what the network makes of its text."""

    logits: np.ndarray  # (n_votes, n_labels), after the temperature.
    traits: np.ndarray  # (n_votes, n_traits)
    people: np.ndarray
    labels: np.ndarray

    def take(self, chosen: np.ndarray) -> "Votes":
        return Votes(*(column[chosen] for column in self))


def find_traits(features: np.ndarray, n_people: int, n_labels: int) -> Traits:
    """Take the principal components of a sample, scaled to a total variance of one."""
    centre = features.mean(axis=0)
    _, spreads, directions = np.linalg.svd(features - centre, full_matrices=False)
    most = min(_MOST_DIRECTIONS, _MOST_WEIGHTS // (n_people * n_labels))
    spreads = spreads[:most][spreads[:most] > 1e-4 * np.abs(features).max() * len(features) ** 0.5]
    # Half whitened: after fine-tuning, the labels' own directions would drown all others.
    scales = np.sqrt(len(features) / (spreads * spreads.sum()))
    return Traits(centre, directions[: len(spreads)].T * scales)


def _cross_entropy(logits: np.ndarray, labels: np.ndarray) -> tuple[float, np.ndarray]:
    """Return its sum, and its gradient by the logits."""
    logs, cast = log_softmax(logits, axis=1), (np.arange(len(labels)), labels)
    gradient = np.exp(logs)
    gradient[cast] -= 1
    return -logs[cast].sum(), gradient


def _label_moves(n_labels: int, *, ordered: bool) -> np.ndarray:
    """The ways to move logits. On a scale, people also rate higher, or keep to the middle."""
    points = np.linspace(-1, 1, n_labels)
    return np.vstack([np.eye(n_labels), *([2 * points, 2 * points**2] if ordered else [])])


def _weights(train: Votes, n_people: int, by_text: float, moves: np.ndarray) -> np.ndarray:
    """A ridge pulls a person with few votes to the crowd. Returns ``(people, traits, labels)``."""
    deviations = np.r_[_LEAN, np.full(train.traits.shape[1] - 1, by_text)]
    design = by_person(train.traits * deviations, train.people, n_people)
    design.eliminate_zeros()

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        # The network has seen these texts, so a free factor takes up how much surer it is here.
        factor, weights = values[0], values[1:].reshape(-1, len(moves))
        total, by_logit = _cross_entropy(
            (1 + factor) * train.logits + design @ weights @ moves, train.labels
        )
        gradient = np.r_[(by_logit * train.logits).sum(), (design.T @ (by_logit @ moves.T)).ravel()]
        return total + values @ values / 2, gradient + values

    start = np.zeros(1 + design.shape[1] * len(moves))
    found = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 200}).x[1:]
    return found.reshape(n_people, -1, len(moves)) @ moves * deviations[:, None]


def _strengths(dev: Votes, weights: np.ndarray) -> tuple[float, np.ndarray]:
    """Return dev's loss, and the best factors on the crowd's logits, the lean and the rest."""
    leans = weights[dev.people, 0]
    whole = by_person(dev.traits, dev.people, len(weights)) @ weights.reshape(-1, leans.shape[1])
    parts = np.stack([dev.logits, leans, whole - leans], axis=-1)
    usual = np.array([1.0, 0.5, 0.5])  # Where a small dev split leaves them.

    def loss(factors: np.ndarray) -> tuple[float, np.ndarray]:
        total, by_logit = _cross_entropy(parts @ factors, dev.labels)
        gap = factors - usual
        return total + gap @ gap, np.einsum("vl,vlp->p", by_logit, parts) + 2 * gap

    best = minimize(loss, usual, jac=True, method="L-BFGS-B", bounds=[(0, None)] * 3)
    return best.fun, best.x


def fit_opinions(
    names: Sequence[str],
    traits: Traits,
    train: Votes,
    dev: Votes,
    *,
    temperature: float = 1.0,
    ordered: bool = False,
) -> Opinions:
    """Each step from the crowd's answer to a freer fit has to pay on dev, or it is not taken."""
    n_labels = train.logits.shape[1]
    moves = _label_moves(n_labels, ordered=ordered)
    least = _cross_entropy(dev.logits, dev.labels)[0]
    best, sharpness = np.zeros((len(names), 1, n_labels)), 1.0
    for by_text in _BY_TEXT:
        weights = _weights(train, len(names), by_text, moves)
        loss, (of_crowd, of_lean, of_rest) = _strengths(dev, weights)
        if loss < least - _LEAST_GAIN:
            least, sharpness = loss, float(of_crowd)
            best = np.concatenate([of_lean * weights[:, :1], of_rest * weights[:, 1:]], axis=1)
            best = best if by_text else best[:, :1]
    salt = hashlib.sha256(traits.centre.tobytes()).digest()  # Not drawn, so that a run repeats.
    keys = name_keys(names, salt)
    order = np.argsort(keys)
    used = Traits(traits.centre, traits.directions[:, : best.shape[1] - 1])
    return Opinions(salt, keys[order], used, temperature * best[order], sharpness)
