"""The alternating highway LSTM of He et al., ACL 2017.

allennlp-light has the same cell, and the tests compare the two. Its layer projects the input and
copies the whole output at every time step. This one projects all steps in one product.
"""

import torch
from allennlp_light.nn.initializers import block_orthogonal
from torch import Tensor, nn

from rlnli.layers.recurrent import reorder, reverse_order


class HighwayLstm(nn.Module):
    """One left-to-right layer, whose gated output is also what recurs."""

    def __init__(self, *, input_width: int, hidden: int, dropout: float) -> None:
        super().__init__()
        self.hidden, self.dropout = hidden, dropout
        # Blocks: the input, forget, output and highway gates, then the candidate.
        self.from_input = nn.Linear(input_width, 5 * hidden)
        self.from_state = nn.Linear(hidden, 5 * hidden, bias=False)
        self.carry = nn.Linear(input_width, hidden, bias=False)
        for linear in (self.from_input, self.from_state, self.carry):
            block_orthogonal(linear.weight.data, [hidden, linear.in_features])
        with torch.no_grad():
            self.from_input.bias.zero_()[hidden : 2 * hidden] = 1

    def forward(self, inputs: Tensor) -> Tensor:
        """Turn ``(batch, length, input_width)`` into ``(batch, length, hidden)``."""
        by_step = inputs.transpose(0, 1).contiguous()
        state = memory = inputs.new_zeros(len(inputs), self.hidden)
        # Drawn once per sequence, not per step.
        kept = nn.functional.dropout(torch.ones_like(state), self.dropout, self.training)
        recurrent, states = self.from_state.weight.T, []
        for projected, carried in zip(self.from_input(by_step), self.carry(by_step), strict=True):
            gates, candidate = torch.addmm(projected, state, recurrent).split(4 * self.hidden, 1)
            write, forget, show, highway = gates.sigmoid().chunk(4, dim=1)
            memory = torch.addcmul(forget * memory, write, candidate.tanh())
            state = torch.lerp(carried, show * memory.tanh(), highway) * kept
            states.append(state)
        return torch.stack(states, dim=1)


class AlternatingHighwayLstm(nn.Module):
    """Layers that read in turns from the left and from the right."""

    def __init__(self, *, input_width: int, hidden: int, layers: int, dropout: float) -> None:
        super().__init__()
        self.layers = nn.ModuleList(
            HighwayLstm(input_width=hidden if n else input_width, hidden=hidden, dropout=dropout)
            for n in range(layers)
        )

    def forward(self, inputs: Tensor, mask: Tensor) -> Tensor:
        """Return ``(batch, length, hidden)``. States at padding are finite but meaningless."""
        order = reverse_order(mask)
        for layer in self.layers:
            inputs = reorder(layer(inputs), order)
        return reorder(inputs, order) if len(self.layers) % 2 else inputs
