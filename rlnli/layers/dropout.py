"""Dropout layers that are cheap on a CPU."""

import torch
from torch import Tensor, nn

from rlnli.ops.chance import dropout


class Dropout(nn.Module):
    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, inputs: Tensor) -> Tensor:
        return dropout(inputs, self.rate) if self.training else inputs


class SequenceDropout(Dropout):
    """Dropout with one mask for all positions of a ``(batch, length, width)`` row."""

    def forward(self, inputs: Tensor) -> Tensor:
        if not self.training:
            return inputs
        return inputs * super().forward(torch.ones_like(inputs[:, :1]))
