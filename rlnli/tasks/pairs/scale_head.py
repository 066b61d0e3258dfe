"""A first last layer for an ordered scale, fitted to what a pretrained encoder already knows.

A random one would have to learn each point apart, at the encoder's small learning rate. This one
reads a single score and spreads it over the points, so a few hundred rows are enough.
"""

import logging
from typing import NamedTuple

import numpy as np
import torch
from scipy.optimize import minimize
from scipy.special import log_softmax
from torch import nn

from rlnli.data.targets import Targets
from rlnli.features.batches import Pairs
from rlnli.metrics.labels import distances
from rlnli.models.base import PairClassifier
from rlnli.tasks.inference import predict_with_features

logger = logging.getLogger(__name__)

_FEWEST_ROWS, _MOST_ROWS = 10, 1000
# Per row, and times the features' mean square. The least is about what dropout would impose.
_PENALTIES = (0.1, 0.3, 1.0, 3.0, 10.0)
_SHRINKAGE = 0.02  # Keeps a point that no one voted for finite.


class Head(NamedTuple):
    weight: np.ndarray  # (n_points, n_features)
    bias: np.ndarray
    cross_entropy: float  # Of each row under a score that was fitted without it.


def _ridge(features: np.ndarray, ratings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the best penalty's weights, and each row's score had it been left out."""
    left, sizes, right = np.linalg.svd(features - features.mean(axis=0), full_matrices=False)
    unit, fits = len(features) * np.square(features).mean() + 1e-12, []
    for penalty in _PENALTIES:
        shrunk = sizes / (sizes**2 + penalty * unit)
        along = shrunk * (left.T @ ratings)
        leverage = np.square(left) @ (sizes * shrunk)
        misses = (ratings - left @ (sizes * along)) / (1 - leverage)
        fits.append((right.T @ along, ratings - misses))
    return min(fits, key=lambda fit: np.square(fit[1] - ratings).sum())


def fit_scale_head(features: np.ndarray, shares: np.ndarray) -> Head:
    """``features`` are ``(n_rows, n_features)``, and ``shares`` are ``(n_rows, n_points)``."""
    ratings = shares @ np.arange(shares.shape[1])
    direction, scores = _ridge(features, (ratings - ratings.mean()) / (ratings.std() or 1))
    inputs = np.stack([scores, np.ones_like(scores)], axis=1)

    def cost(flat: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax(inputs @ flat.reshape(2, -1), axis=1)
        gradient = (inputs.T @ (np.exp(logs) - shares)).ravel() + 2 * _SHRINKAGE * flat
        return _SHRINKAGE * flat @ flat - (shares * logs).sum(), gradient

    best = minimize(cost, np.zeros(2 * shares.shape[1]), jac=True, method="L-BFGS-B")
    slopes, bias = best.x.reshape(2, -1)
    weight = np.outer(slopes, direction)
    return Head(weight, bias - weight @ features.mean(axis=0), best.fun / len(shares))


def start_head(network: PairClassifier, pairs: Pairs, targets: Targets, dtype: torch.dtype) -> None:
    """Replace the last layer, unless it is better already, as that of a warm start may be."""
    layer = network.last_layer
    if len(targets.rows) < _FEWEST_ROWS or not isinstance(layer, nn.Linear) or layer.bias is None:
        return
    rows = np.random.default_rng(0).permutation(targets.rows)[:_MOST_ROWS]
    given, features = predict_with_features(network, pairs, rows, dtype, shared=True)
    if features.shape[1] != layer.in_features:
        return
    head = fit_scale_head(features.astype(float), targets.shares[rows])
    if head.cross_entropy < distances(targets.shares[rows], given)["soft_cross_entropy"].mean():
        logger.info(f"The last layer starts from a fit to {len(rows):,} rows of train.")
        with torch.no_grad():
            layer.weight.copy_(torch.from_numpy(head.weight))
            layer.bias.copy_(torch.from_numpy(head.bias))
