"""A classifier's answer together with what its last layer read."""

from contextvars import ContextVar

import torch
from torch import Tensor, nn

from rlnli.features.batches import PairBatch
from rlnli.models.base import PairClassifier

# Threads share a network, so each collects its own.
_READ: ContextVar[list[Tensor] | None] = ContextVar("read", default=None)


def _collect(layer: nn.Module, inputs: tuple[Tensor, ...]) -> None:
    if (read := _READ.get()) is not None and inputs[0].dim() == 2:
        read.append(inputs[0])


class WithFeatures(nn.Module):
    def __init__(self, network: PairClassifier) -> None:
        super().__init__()
        self.network, layer = network, network.last_layer
        if layer is not None and _collect not in layer._forward_pre_hooks.values():
            layer.register_forward_pre_hook(_collect)

    def forward(self, batch: PairBatch) -> tuple[Tensor, Tensor]:
        """Return log-probabilities, and ``(batch, n_features)``.

        A symmetric model gives the mean of both orders. Where the last layer does not read one
        vector a row, the answer itself stands in.
        """
        read: list[Tensor] = []
        token = _READ.set(read)
        try:
            log_probabilities = self.network(batch)
        finally:
            _READ.reset(token)
        features = torch.stack(read).float().mean(dim=0) if read else log_probabilities.exp()
        return log_probabilities, features
