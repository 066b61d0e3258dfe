"""A BiLSTM as one ONNX node, which reverses each row within its length by itself."""

from typing import Any

import torch
from torch import Tensor, nn


class _Node(torch.autograd.Function):
    """Only the shape of its result counts while it is traced."""

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, *rest: Any) -> Tensor:
        length, batch, _ = inputs.shape
        return inputs.new_zeros(length, 2, batch, rest[-1])

    @staticmethod
    def symbolic(graph: Any, *arguments: Any) -> Any:
        *tensors, hidden = arguments
        return graph.op("LSTM", *tensors, direction_s="bidirectional", hidden_size_i=hidden)


def _in_onnx_order(gates: Tensor) -> Tensor:
    hidden = int(gates.shape[0]) // 4
    return torch.cat([gates[n * hidden : (n + 1) * hidden] for n in (0, 3, 1, 2)]).unsqueeze(0)


def bilstm_node(forward: nn.Module, backward: nn.Module, inputs: Tensor, mask: Tensor) -> Tensor:
    both = zip(forward.parameters(), backward.parameters(), strict=True)
    from_input, from_state, *biases = (torch.cat([*map(_in_onnx_order, own)]) for own in both)
    weights = from_input, from_state, torch.cat(biases, dim=1)
    lengths = mask.sum(dim=1).int()
    states = _Node.apply(inputs.transpose(0, 1), *weights, lengths, forward.hidden_size)
    return states.permute(2, 0, 1, 3).flatten(2)  # From (length, direction, batch, hidden).
