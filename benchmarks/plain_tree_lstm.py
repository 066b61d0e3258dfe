"""The tree-LSTM as its equations read, a node at a time: the reference for tests and timings."""

from collections.abc import Sequence

import torch
from torch import Tensor

from rlnli.data.trees import Branches
from rlnli.layers.tree_lstm import TreeLstm


def node_by_node(layer: TreeLstm, inputs: Sequence[Tensor], inner: Branches) -> Tensor:
    """Return the states of one tree's nodes, given an input for each."""
    n_leaves = len(inputs) - len(inner)
    nothing = inputs[0].new_zeros(layer.hidden)
    states: list[Tensor] = []
    memories: list[Tensor] = []
    for node, x in enumerate(inputs):
        x_write, x_forget, x_show, x_candidate = layer.from_input(x).chunk(4)
        if node < n_leaves:
            write = left = right = show = candidate = left_memory = right_memory = nothing
        else:
            first, second, _ = inner[node - n_leaves]
            below = layer.from_children(torch.cat([states[first], states[second]]))
            write, left, right, show, candidate = below.chunk(5)
            left_memory, right_memory = memories[first], memories[second]
        memories.append(
            (x_forget + left).sigmoid() * left_memory
            + (x_forget + right).sigmoid() * right_memory
            + (x_write + write).sigmoid() * (x_candidate + candidate).tanh()
        )
        states.append((x_show + show).sigmoid() * memories[-1].tanh())
    return torch.stack(states)
