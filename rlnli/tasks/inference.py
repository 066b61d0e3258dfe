"""Running a pair model over many rows."""

import numpy as np
import torch
from torch import nn

from rlnli.data.batches import EncodedPairs, PairBatch
from rlnli.data.bucketing import similar_length_batches

_BATCH_SIZE = 128


def batch_for(network: nn.Module, pairs: EncodedPairs, rows: np.ndarray) -> PairBatch:
    """Return a batch on the network's device."""
    device = next(network.parameters()).device
    a, b = ({name: value.to(device) for name, value in text.items()} for text in pairs.batch(rows))
    return PairBatch(a, b)


@torch.no_grad()
def predict_probabilities(network: nn.Module, pairs: EncodedPairs, n_labels: int) -> np.ndarray:
    """Return ``(n_rows, n_labels)`` in the rows' order, computed in float32 without dropout."""
    network.eval()
    probabilities = np.empty((len(pairs), n_labels))
    for rows in similar_length_batches(np.arange(len(pairs)), pairs.lengths, _BATCH_SIZE):
        # cuDNN would round to TF32, and a row's scores would then vary with its batch.
        with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            log_probabilities = network(batch_for(network, pairs, rows))
        probabilities[rows] = log_probabilities.cpu().double().softmax(dim=-1).numpy()
    return probabilities
