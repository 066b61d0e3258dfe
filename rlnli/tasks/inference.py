"""Running a pair model over many rows."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

import numpy as np
import torch
from torch import nn

from rlnli.features.batches import PairBatch, Pairs, TextArrays, TextBatch
from rlnli.features.bucketing import prediction_batches
from rlnli.models.base import PairClassifier
from rlnli.models.with_features import WithFeatures
from rlnli.support.precision import exact_inference
from rlnli.support.processes import shared_out
from rlnli.support.teams import count_teams, in_teams

Result = TypeVar("Result")
_MOST_TEAMS = 8  # More would wait for Python's lock.
# Rows and tokens of a batch: what stays in a core's cache, and what keeps a GPU busy.
_BATCH_LIMITS = {"cpu": (64, 1024), "cuda": (1024, 32_768)}


def on_device_of(network: nn.Module, text: TextArrays) -> TextBatch:
    device = next(network.parameters()).device
    return {name: torch.as_tensor(array, device=device) for name, array in text.items()}


def batch_for(network: nn.Module, pairs: Pairs, rows: np.ndarray) -> PairBatch:
    a, b = pairs.batch(rows)
    return PairBatch(on_device_of(network, a), on_device_of(network, b))


def for_each_batch(
    network: nn.Module,
    work: Callable[[np.ndarray], Result],
    batches: Sequence[np.ndarray],
    *,
    shared: bool = False,
) -> list[Result]:
    """Run a network without dropout or gradients. On a CPU, each team takes batches of its own.

    If ``shared``, so does each process of a launcher.
    """
    network.eval()

    def without_gradients(rows: np.ndarray) -> Result:
        with torch.no_grad():
            return work(rows)

    is_cpu = next(network.parameters()).is_cpu
    teams = count_teams(min(_MOST_TEAMS, len(batches))) if is_cpu else 1
    run = partial(in_teams, teams=teams)
    with exact_inference():
        return (
            shared_out(without_gradients, batches, run)
            if shared
            else run(without_gradients, batches)
        )


def _batches(device: str, lengths: np.ndarray) -> list[np.ndarray]:
    """The longest come first, so that the teams end together."""
    return prediction_batches(lengths, *_BATCH_LIMITS.get(device, _BATCH_LIMITS["cpu"]))[::-1]


def _autocast(device: str, dtype: torch.dtype) -> torch.autocast:
    return torch.autocast(device, dtype, enabled=dtype != torch.float32, cache_enabled=False)


def predict_probabilities(
    network: nn.Module,
    pairs: Pairs,
    n_labels: int,
    dtype: torch.dtype = torch.float32,
    *,
    shared: bool = False,
) -> np.ndarray:
    """Return ``(n_rows, n_labels)`` in the rows' order, computed without dropout."""
    device = next(network.parameters()).device.type

    def score(rows: np.ndarray) -> np.ndarray:
        with _autocast(device, dtype):
            log_probabilities = network(batch_for(network, pairs, rows))
        return log_probabilities.cpu().double().softmax(dim=-1).numpy()

    batches = _batches(device, pairs.lengths)
    probabilities = np.empty((len(pairs), n_labels))
    scored = for_each_batch(network, score, batches, shared=shared)
    for rows, values in zip(batches, scored, strict=True):
        probabilities[rows] = values
    return probabilities


def predict_with_features(
    network: PairClassifier,
    pairs: Pairs,
    rows: np.ndarray,
    dtype: torch.dtype = torch.float32,
    *,
    shared: bool = False,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the probabilities of some rows, and what the last layer read of them."""
    device, both = next(network.parameters()).device.type, WithFeatures(network)

    def score(places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        with _autocast(device, dtype):
            logs, features = both(batch_for(network, pairs, rows[places]))
        return logs.cpu().double().softmax(dim=-1).numpy(), features.cpu().numpy()

    batches = _batches(device, pairs.lengths[:, rows])
    given, features = zip(*for_each_batch(network, score, batches, shared=shared), strict=True)
    order = np.argsort(np.concatenate(batches))
    return np.concatenate(given)[order], np.concatenate(features)[order]
