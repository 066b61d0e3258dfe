"""The recurrent layers, which hold the fast path for every model."""

from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from rlnli.ops.onnx_lstm import bilstm_node


def reverse_order(mask: Tensor) -> Tensor:
    """Return flat indices that reverse each row within its length and leave padding in place."""
    batch, length = mask.shape
    positions = torch.arange(length, device=mask.device)
    order = torch.where(mask, mask.sum(dim=1, keepdim=True) - 1 - positions, positions)
    return (order + length * torch.arange(batch, device=mask.device).unsqueeze(1)).flatten()


def _gathered(states: Tensor, order: Tensor) -> Tensor:
    return states.flatten(0, 1).index_select(0, order).view(states.shape)


class _Reversal(torch.autograd.Function):
    """A reversal undoes itself, so its gradient is gathered too, which is faster than adding up."""

    @staticmethod
    def forward(ctx: Any, states: Tensor, order: Tensor) -> Tensor:
        ctx.order = order
        return _gathered(states, order)

    @staticmethod
    def backward(ctx: Any, d_states: Tensor) -> tuple[Tensor, None]:
        return _gathered(d_states, ctx.order), None


def reorder(states: Tensor, order: Tensor) -> Tensor:
    """Apply a ``reverse_order`` to ``(batch, length, width)``."""
    return (_Reversal.apply if states.requires_grad else _gathered)(states, order)


def final_states(states: Tensor, mask: Tensor) -> Tensor:
    """Return where each direction of a ``BiLstm`` ends, ``(batch, 2 * hidden)``."""
    forward, backward = states.chunk(2, dim=-1)
    rows = torch.arange(mask.shape[0], device=mask.device)
    last = (mask.sum(dim=1) - 1).clamp(min=0)
    return torch.cat([forward[rows, last], backward[:, 0]], dim=-1) * mask[:, :1]


class Lstm(nn.Module):
    """An LSTM from left to right. Padding comes last, so it needs no mask."""

    def __init__(self, *, input_width: int, hidden: int) -> None:
        super().__init__()
        self.left_to_right = nn.LSTM(input_width, hidden, batch_first=True)

    def forward(self, inputs: Tensor, mask: Tensor) -> Tensor:
        return self.left_to_right(inputs)[0]


class BiLstm(nn.Module):
    """A bidirectional LSTM that never packs its input.

    Packed sequences miss the fused CPU kernel. Here each direction is a dense LSTM, and the
    backward one reads each row reversed within its own length. Padding therefore always comes
    last, where it cannot reach a real token's state.
    """

    cell: ClassVar[type[nn.LSTM | nn.GRU]] = nn.LSTM

    def __init__(self, *, input_width: int, hidden: int) -> None:
        super().__init__()
        self.left_to_right = self.cell(input_width, hidden, batch_first=True)
        self.right_to_left = self.cell(input_width, hidden, batch_first=True)

    def forward(self, inputs: Tensor, mask: Tensor) -> Tensor:
        """Return ``(batch, length, 2 * hidden)``. States at padding are finite but meaningless."""
        if self.cell is nn.LSTM and torch.onnx.is_in_onnx_export():
            return bilstm_node(self.left_to_right, self.right_to_left, inputs, mask)
        order = reverse_order(mask)
        forward, _ = self.left_to_right(inputs)
        backward, _ = self.right_to_left(reorder(inputs, order))
        return torch.cat([forward, reorder(backward, order)], dim=-1)


class BiGru(BiLstm):
    cell = nn.GRU
