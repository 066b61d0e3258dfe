"""The alternating highway LSTM of He et al., ACL 2017.

allennlp-light has the same cell, and the tests compare the two. Its layer projects the input and
copies the whole output at every time step. This one projects all steps in one product.
"""

from typing import Any

import torch
from allennlp_light.nn.initializers import block_orthogonal
from torch import Tensor, nn

from rlnli.layers.recurrent import reorder, reverse_order
from rlnli.ops.chance import generator


class _Recurrence(torch.autograd.Function):
    """The loop over time, with its backward pass written out.

    All that does not depend on the following step, the weight's gradient included, is then
    computed once for the whole sequence.
    """

    @staticmethod
    def forward(
        ctx: Any,
        projected: Tensor,  # (length, batch, 5 * hidden)
        carried: Tensor,  # (length, batch, hidden)
        weight: Tensor,  # (5 * hidden, hidden)
        kept: Tensor,  # (batch, hidden)
    ) -> Tensor:
        length, batch, hidden = carried.shape
        gates, squashed = projected.clone(), torch.empty_like(carried)
        states, memories = (carried.new_zeros(length + 1, batch, hidden) for _ in range(2))
        recurrent = weight.T.contiguous()
        for t, step in enumerate(gates):
            step.addmm_(states[t], recurrent)
            write, forget, show, highway = step[:, : 4 * hidden].sigmoid_().chunk(4, dim=1)
            memory = torch.mul(forget, memories[t], out=memories[t + 1])
            memory.addcmul_(write, step[:, 4 * hidden :].tanh_())
            shown = show * torch.tanh(memory, out=squashed[t])
            torch.lerp(carried[t], shown, highway, out=states[t + 1]).mul_(kept)
        ctx.save_for_backward(gates, carried, weight, kept, states, memories, squashed)
        return states[1:]

    @staticmethod
    def backward(ctx: Any, d_states: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        gates, carried, weight, kept, states, memories, squashed = ctx.saved_tensors
        gates = gates.unflatten(2, (5, -1))
        write, forget, show, highway, candidate = gates.unbind(dim=2)
        state_to_memory = (1 - squashed.square()).mul_(show).mul_(highway)
        # Each block's own slope, times what it is multiplied with.
        d_gates = torch.addcmul(gates, gates, gates, value=-1)
        d_gates[:, :, 0] *= candidate
        d_gates[:, :, 1] *= memories[:-1]
        d_gates[:, :, 2] *= highway * squashed
        d_gates[:, :, 3] *= show * squashed - carried
        d_gates[:, :, 4] = write * (1 - candidate.square())

        d_states = d_states.clone(memory_format=torch.contiguous_format)
        d_memory = torch.zeros_like(kept)
        for t in reversed(range(len(gates))):
            d_state, step = d_states[t].mul_(kept), d_gates[t]
            d_memory.addcmul_(d_state, state_to_memory[t])
            step[:, :2].mul_(d_memory.unsqueeze(1))
            step[:, 2:4].mul_(d_state.unsqueeze(1))
            step[:, 4].mul_(d_memory)
            if t:
                d_states[t - 1].addmm_(step.flatten(1), weight)
                d_memory.mul_(forget[t])
        d_gates = d_gates.flatten(2)
        d_weight = d_gates.flatten(0, 1).T @ states[:-1].flatten(0, 1)
        return d_gates, d_states * (1 - highway), d_weight, None


def _plain_recurrence(projected: Tensor, carried: Tensor, recurrent: Tensor) -> Tensor:
    """The same loop without dropout or writes in place, which ONNX can hold for any length."""
    state, memory = torch.zeros_like(carried[0]), torch.zeros_like(carried[0])
    states, hidden = [], carried.shape[2]
    for t in range(carried.shape[0]):
        step = projected[t] + state @ recurrent
        gates = step[:, : 4 * hidden].sigmoid()
        write, forget = gates[:, :hidden], gates[:, hidden : 2 * hidden]
        show, highway = gates[:, 2 * hidden : 3 * hidden], gates[:, 3 * hidden :]
        memory = forget * memory + write * step[:, 4 * hidden :].tanh()
        state = carried[t] + highway * (show * memory.tanh() - carried[t])
        states.append(state)
    return torch.stack(states)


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
        projected, carried = self.from_input(by_step), self.carry(by_step)
        if torch.onnx.is_in_onnx_export():
            loop = torch.jit.script(_plain_recurrence)
            return loop(projected, carried, self.from_state.weight.T).transpose(0, 1)
        kept = inputs.new_ones(len(inputs), self.hidden)  # Drawn once per sequence, not per step.
        if self.training and self.dropout:
            kept = kept.bernoulli_(1 - self.dropout, generator=generator()) / (1 - self.dropout)
        return _Recurrence.apply(projected, carried, self.from_state.weight, kept).transpose(0, 1)


class AlternatingHighwayLstm(nn.Module):
    """Layers that read in turns from the left and from the right.

    With ``residual``, each layer reads a normalised copy of its input and adds to that input.
    """

    def __init__(
        self, *, input_width: int, hidden: int, layers: int, dropout: float, residual: bool = False
    ) -> None:
        super().__init__()
        widths = [input_width, *[hidden] * layers]
        self.residual = residual
        self.norms = nn.ModuleList(nn.LayerNorm(w) if residual else nn.Identity() for w in widths)
        self.layers = nn.ModuleList(
            HighwayLstm(input_width=width, hidden=hidden, dropout=dropout) for width in widths[:-1]
        )

    def forward(self, inputs: Tensor, mask: Tensor) -> Tensor:
        """Return ``(batch, length, hidden)``. States at padding are finite but meaningless."""
        order = reverse_order(mask)
        for layer, norm in zip(self.layers, self.norms, strict=False):
            states = layer(norm(inputs))
            is_added = self.residual and states.shape == inputs.shape
            inputs = reorder(inputs + states if is_added else states, order)
        return self.norms[-1](reorder(inputs, order) if len(self.layers) % 2 else inputs)
