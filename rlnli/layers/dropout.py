"""Dropout that draws a quarter as many random numbers."""

import torch
from torch import Tensor, nn

_LEVELS = 2**16


class Dropout(nn.Module):
    """Ordinary dropout, with the rate rounded to a multiple of 1 / 65,536.

    torch's CPU generator is serial, and ``nn.Dropout`` calls it for each element. Cutting each
    64-bit draw into four 16-bit ones takes most of that cost away.
    """

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, inputs: Tensor) -> Tensor:
        if not self.training or self.rate == 0 or inputs.device.type != "cpu":
            return nn.functional.dropout(inputs, self.rate, self.training)
        dropped_levels = min(round(self.rate * _LEVELS), _LEVELS - 1)
        bits = torch.empty((inputs.numel() + 3) // 4, dtype=torch.int64).random_(-(2**63), None)
        draws = bits.view(torch.int16)[: inputs.numel()].view(inputs.shape)
        kept = (draws >= dropped_levels - _LEVELS // 2).to(inputs.dtype)
        return inputs * kept * (_LEVELS / (_LEVELS - dropped_levels))


class SequenceDropout(Dropout):
    """Dropout with one mask for all positions of a ``(batch, length, width)`` row."""

    def forward(self, inputs: Tensor) -> Tensor:
        if not self.training:
            return inputs
        return inputs * super().forward(torch.ones_like(inputs[:, :1]))
