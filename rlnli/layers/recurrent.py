"""The one recurrent layer."""

import torch
from torch import Tensor, nn


def reverse_order(mask: Tensor) -> Tensor:
    """Return flat indices that reverse each row within its length and leave padding in place."""
    batch, length = mask.shape
    positions = torch.arange(length, device=mask.device)
    order = torch.where(mask, mask.sum(dim=1, keepdim=True) - 1 - positions, positions)
    return (order + length * torch.arange(batch, device=mask.device).unsqueeze(1)).flatten()


def reorder(states: Tensor, order: Tensor) -> Tensor:
    return states.flatten(0, 1).index_select(0, order).view(states.shape)


class BiLstm(nn.Module):
    """A bidirectional LSTM that never packs its input.

    Packed sequences miss the fused CPU kernel. Here each direction is a dense LSTM, and the
    backward one reads each row reversed within its own length. Padding therefore always comes
    last, where it cannot reach a real token's state.
    """

    def __init__(self, *, input_width: int, hidden: int) -> None:
        super().__init__()
        self.left_to_right = nn.LSTM(input_width, hidden, batch_first=True)
        self.right_to_left = nn.LSTM(input_width, hidden, batch_first=True)

    def forward(self, inputs: Tensor, mask: Tensor) -> Tensor:
        """Return ``(batch, length, 2 * hidden)``. States at padding are finite but meaningless."""
        order = reverse_order(mask)
        forward, _ = self.left_to_right(inputs)
        backward, _ = self.right_to_left(reorder(inputs, order))
        return torch.cat([forward, reorder(backward, order)], dim=-1)
