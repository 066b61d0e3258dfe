"""The encoder that marker prediction trains and a matcher takes over."""

import torch
from torch import Tensor, nn

from rlnli.layers.masking import masked_max
from rlnli.layers.recurrent import BiLstm, final_states


class SentenceEncoder(nn.Module):
    """``r(s) = [max Hfw; max Hbw; Hfw[last]; Hbw[first]]`` over one BiLSTM."""

    def __init__(self, *, input_width: int, hidden: int) -> None:
        super().__init__()
        self.hidden = hidden
        self.width = 4 * hidden
        self.lstm = BiLstm(input_width=input_width, hidden=hidden)

    def forward(self, tokens: Tensor, mask: Tensor) -> Tensor:
        """Turn ``(batch, length, input_width)`` into ``(batch, 4 * hidden)``."""
        return self.pool(self.lstm(tokens, mask), mask)

    def pool(self, states: Tensor, mask: Tensor) -> Tensor:
        return torch.cat([masked_max(states, mask), final_states(states, mask)], dim=-1)
