"""Softmax and pooling that padding cannot change. An empty text gives zeros."""

import torch
from torch import Tensor

from rlnli.ops.products import product


def masked_softmax(scores: Tensor, mask: Tensor) -> Tensor:
    """Normalise over the real positions of the last axis; ``mask`` broadcasts to ``scores``."""
    padding = ~mask
    weights = scores.masked_fill(padding, torch.finfo(scores.dtype).min).softmax(dim=-1)
    return weights.masked_fill(padding, 0.0)


def masked_mean(states: Tensor, mask: Tensor) -> Tensor:
    """Pool ``(batch, length, width)`` into ``(batch, width)``, as ``masked_max`` does."""
    weights = mask / mask.sum(dim=1, keepdim=True).clamp(min=1)
    return product(weights.unsqueeze(1), states).squeeze(1)


def masked_max(states: Tensor, mask: Tensor) -> Tensor:
    # Adding a floor costs less than masked_fill, whose backward pass masks again.
    floor = (~mask).unsqueeze(2).to(states.dtype) * (torch.finfo(states.dtype).min / 2)
    return (states + floor).max(dim=1).values * mask[:, :1]


POOLED_WIDTHS = {"meanmax": 2, "sum": 1}  # In multiples of the states' width.


def pool(states: Tensor, mask: Tensor, kind: str) -> Tensor:
    if kind == "sum":
        return product(mask.unsqueeze(1), states).squeeze(1)
    return torch.cat([masked_mean(states, mask), masked_max(states, mask)], dim=-1)
