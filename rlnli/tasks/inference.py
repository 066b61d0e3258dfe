"""Running a pair model over many rows."""

import numpy as np
import torch
from torch import nn

from rlnli.data.batches import PairBatch, Pairs, TextArrays, TextBatch
from rlnli.data.bucketing import prediction_batches
from rlnli.precision import exact_inference
from rlnli.processes import Mapper


def on_device_of(network: nn.Module, text: TextArrays) -> TextBatch:
    device = next(network.parameters()).device
    return {name: torch.as_tensor(array, device=device) for name, array in text.items()}


def batch_for(network: nn.Module, pairs: Pairs, rows: np.ndarray) -> PairBatch:
    a, b = pairs.batch(rows)
    return PairBatch(on_device_of(network, a), on_device_of(network, b))


@torch.no_grad()
def predict_probabilities(
    network: nn.Module,
    pairs: Pairs,
    n_labels: int,
    dtype: torch.dtype = torch.float32,
    over: Mapper = map,
) -> np.ndarray:
    """Return ``(n_rows, n_labels)`` in the rows' order, computed without dropout."""
    network.eval()
    device = next(network.parameters()).device.type

    def score(rows: np.ndarray) -> np.ndarray:
        with exact_inference(), torch.autocast(device, dtype, enabled=dtype != torch.float32):
            log_probabilities = network(batch_for(network, pairs, rows))
        return log_probabilities.cpu().double().softmax(dim=-1).numpy()

    probabilities, batches = np.empty((len(pairs), n_labels)), prediction_batches(pairs.lengths)
    for rows, own in zip(batches, over(score, batches), strict=True):
        probabilities[rows] = own
    return probabilities
