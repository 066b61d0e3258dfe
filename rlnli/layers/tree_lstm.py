"""A binary tree-LSTM that computes all nodes of one height, across a batch, in one call."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn


class Forest:
    """The nodes of several batches of trees as one flat list, sorted by height.

    Within a tree, the tokens come first and then the inner nodes. An empty text has no nodes.
    """

    def __init__(self, trees: Sequence[Tensor], token_masks: Sequence[Tensor]) -> None:
        """Take ``(batch, length, 3)`` inner nodes as ``TreeColumns`` pads them, with masks."""
        heights, children, counts = [], [], []
        self.masks: list[Tensor] = []  # (batch, 2 * length - 1) each, True at real nodes.
        first_node = 0
        for tree, token_mask in zip(trees, token_masks, strict=True):
            n_tokens = token_mask.sum(dim=1, keepdim=True)
            nodes = torch.arange(2 * token_mask.shape[1] - 1, device=tree.device)
            mask = nodes < 2 * n_tokens - 1
            inner = (nodes - n_tokens).clamp(0, tree.shape[1] - 1)
            padded = tree.take_along_dim(inner.unsqueeze(2), dim=1)  # (batch, n_nodes, 3)
            sizes = mask.sum(dim=1, keepdim=True)
            starts = first_node + sizes.cumsum(dim=0) - sizes
            heights.append((padded[..., 2] * (nodes >= n_tokens))[mask])
            children.append((padded[..., :2] + starts.unsqueeze(2))[mask])
            self.masks.append(mask)
            counts.append(len(heights[-1]))
            first_node += counts[-1]

        sorted_heights, self._order = torch.cat(heights).sort(stable=True)
        place = self._order.argsort()  # Of each node in the sorted list.
        self.level_sizes: list[int] = sorted_heights.bincount(minlength=1).tolist()
        self.n_leaves = self.level_sizes[0]
        self.children = place[torch.cat(children)[self._order[self.n_leaves :]]]  # (n_inner, 2)
        self._token_cells = torch.cat([mask.flatten() for mask in token_masks]).nonzero()[:, 0]
        self._node_cells = torch.cat([mask.flatten() for mask in self.masks]).nonzero()[:, 0]
        self._node_cells = self._node_cells[self._order]

    def leaves(self, tokens: Sequence[Tensor]) -> Tensor:
        """Turn each ``(batch, length, width)`` into one ``(n_leaves, width)``."""
        return torch.cat([part.flatten(0, 1) for part in tokens]).index_select(0, self._token_cells)

    def flat(self, nodes: Sequence[Tensor]) -> Tensor:
        """Turn each ``(batch, n_nodes, width)`` into one ``(all_nodes, width)``."""
        return torch.cat([part.flatten(0, 1) for part in nodes]).index_select(0, self._node_cells)

    def padded(self, states: Tensor) -> list[Tensor]:
        """Undo ``flat``, with zeros at padding."""
        sizes = [mask.numel() for mask in self.masks]
        cells = states.new_zeros(sum(sizes), states.shape[1]).index_copy_(
            0, self._node_cells, states
        )
        parts = zip(cells.split(sizes), self.masks, strict=True)
        return [part.unflatten(0, mask.shape) for part, mask in parts]


class _Recursion(torch.autograd.Function):
    """The inner nodes, level by level, with the backward pass written out.

    Autograd would keep a copy of all states for every level, and add a weight gradient at each.
    """

    @staticmethod
    def forward(
        ctx: Any,
        projected: Tensor,  # (n_inner, 5 * hidden)
        leaf_states: Tensor,
        leaf_memories: Tensor,
        weight: Tensor,  # (5 * hidden, 2 * hidden)
        forest: Forest,
    ) -> Tensor:
        n_leaves, hidden = leaf_states.shape
        blank = projected.new_empty(len(projected), hidden)
        states, memories = torch.cat([leaf_states, blank]), torch.cat([leaf_memories, blank])
        gates = projected.clone(memory_format=torch.contiguous_format)
        ctx.levels = list(pairwise(torch.tensor([0, *forest.level_sizes[1:]]).cumsum(0).tolist()))
        for start, stop in ctx.levels:
            children, level = forest.children[start:stop].flatten(), gates[start:stop]
            level.addmm_(states.index_select(0, children).view(-1, 2 * hidden), weight.T)
            write, left, right, show = level[:, : 4 * hidden].sigmoid_().chunk(4, dim=1)
            below = memories.index_select(0, children).view(-1, 2, hidden)
            nodes = slice(n_leaves + start, n_leaves + stop)
            memory = torch.mul(write, level[:, 4 * hidden :].tanh_(), out=memories[nodes])
            memory.addcmul_(left, below[:, 0]).addcmul_(right, below[:, 1])
            torch.mul(show, memory.tanh(), out=states[nodes])
        ctx.save_for_backward(gates, states, memories, weight, forest.children)
        return states

    @staticmethod
    def backward(ctx: Any, d_states: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor, None]:
        gates, states, memories, weight, children = ctx.saved_tensors
        n_leaves, hidden = len(states) - len(gates), states.shape[1]
        gates = gates.view(-1, 5, hidden)
        write, forgets, show, candidate = gates[:, 0], gates[:, 1:3], gates[:, 3], gates[:, 4]
        squashed = memories[n_leaves:].tanh()
        state_to_memory = show * (1 - squashed.square())
        # All that does not depend on the level above: each block's partner times its own slope.
        d_gates = torch.addcmul(gates, gates, gates, value=-1)
        d_gates[:, 0] *= candidate
        d_gates[:, 1:3] *= memories[children]
        d_gates[:, 3] *= squashed
        d_gates[:, 4] = write * (1 - candidate.square())

        d_states, d_memories = d_states.clone(), torch.zeros_like(memories)
        for start, stop in reversed(ctx.levels):
            nodes, level = slice(n_leaves + start, n_leaves + stop), d_gates[start:stop]
            below, d_state = children[start:stop].flatten(), d_states[nodes]
            d_memory = torch.addcmul(d_memories[nodes], d_state, state_to_memory[start:stop])
            level[:, :3] *= d_memory.unsqueeze(1)
            level[:, 3] *= d_state
            level[:, 4] *= d_memory
            d_states.index_add_(0, below, (level.flatten(1) @ weight).view(-1, hidden))
            # A node has one parent, so its memory's gradient is written once.
            d_memories[below] = (forgets[start:stop] * d_memory.unsqueeze(1)).flatten(0, 1)
        d_gates = d_gates.flatten(1)
        d_weight = d_gates.T @ states[children].flatten(1)
        return d_gates, d_states[:n_leaves], d_memories[:n_leaves], d_weight, None


class TreeLstm(nn.Module):
    """Chen et al.'s cell: a forget gate for each child, which share their input weights."""

    def __init__(self, *, input_width: int, hidden: int) -> None:
        super().__init__()
        self.hidden = hidden
        self.from_input = nn.Linear(input_width, 4 * hidden)  # Input, forget, output, candidate.
        # The same blocks with the forget gate twice, from [left state; right state].
        self.from_children = nn.Linear(2 * hidden, 5 * hidden, bias=False)

    def forward(self, leaves: Tensor, inner: Tensor, forest: Forest) -> Tensor:
        """Return every node's state, ``(all_nodes, hidden)``.

        Args:
            leaves: ``(n_leaves, input_width)``.
            inner: ``(n_inner, input_width)``, or ``(1, input_width)`` for one input to them all.
        """
        write, _, show, candidate = self.from_input(leaves).chunk(4, dim=1)
        memories = write.sigmoid() * candidate.tanh()
        states = show.sigmoid() * memories.tanh()
        write, forget, rest = self.from_input(inner).tensor_split([self.hidden, 2 * self.hidden], 1)
        projected = torch.cat([write, forget, forget, rest], 1).expand(len(forest.children), -1)
        return _Recursion.apply(projected, states, memories, self.from_children.weight, forest)
