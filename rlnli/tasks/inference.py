"""Running a pair model over many rows."""

from contextlib import AbstractContextManager

import numpy as np
import torch
from torch import nn

from rlnli.data.batches import PairBatch, Pairs, TextBatch
from rlnli.data.bucketing import similar_length_batches

_BATCH_SIZE = 128


def on_device_of(network: nn.Module, text: TextBatch) -> TextBatch:
    device = next(network.parameters()).device
    return {name: value.to(device) for name, value in text.items()}


def batch_for(network: nn.Module, pairs: Pairs, rows: np.ndarray) -> PairBatch:
    a, b = pairs.batch(rows)
    return PairBatch(on_device_of(network, a), on_device_of(network, b))


def exact_inference() -> AbstractContextManager[None]:
    """Keep cuDNN from rounding to TF32, under which a row's scores vary with its batch."""
    return torch.backends.cudnn.flags(enabled=True, allow_tf32=False)


@torch.no_grad()
def predict_probabilities(
    network: nn.Module, pairs: Pairs, n_labels: int, dtype: torch.dtype = torch.float32
) -> np.ndarray:
    """Return ``(n_rows, n_labels)`` in the rows' order, computed without dropout."""
    network.eval()
    device = next(network.parameters()).device.type
    probabilities = np.empty((len(pairs), n_labels))
    for rows in similar_length_batches(np.arange(len(pairs)), pairs.lengths, _BATCH_SIZE):
        with exact_inference(), torch.autocast(device, dtype, enabled=dtype != torch.float32):
            log_probabilities = network(batch_for(network, pairs, rows))
        probabilities[rows] = log_probabilities.cpu().double().softmax(dim=-1).numpy()
    return probabilities
