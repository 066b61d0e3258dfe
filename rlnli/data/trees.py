"""Binary trees as parent arrays: the tokens, then inner nodes with children before parents.

The root's parent is -1. Nothing here recurses, so a tree may be as deep as its text is long.
"""

import math
from collections.abc import Sequence
from functools import lru_cache

Parents = list[int]
# The left child, right child and height of each inner node. A leaf has height 0.
Branches = tuple[tuple[int, int, int], ...]


def tree_from_gaps(gap_depths: Sequence[float]) -> Parents:
    """Join neighbours across the deepest gaps first, and from the right among equals.

    A gap's depth is that of the lowest constituent that holds the tokens on both its sides.
    """
    parents = [-1] * (len(gap_depths) + 1)
    waiting: list[tuple[int, float]] = []  # A finished subtree, and the gap to its right.
    for node, depth in enumerate([*gap_depths, -math.inf]):
        while waiting and waiting[-1][1] > depth:
            parents[waiting.pop()[0]] = parents[node] = len(parents)
            node = len(parents)
            parents.append(-1)
        waiting.append((node, depth))
    return parents


def full_binary_tree(n_tokens: int) -> Parents:
    """Merge neighbours pairwise, level by level. An odd one out waits for a higher level."""
    # The lowest set bit of a gap's number is the size of the two blocks that it parts.
    return tree_from_gaps([-(gap & -gap) for gap in range(1, n_tokens)]) if n_tokens else []


@lru_cache(maxsize=50_000)  # Short texts share few shapes.
def branches(parents: tuple[int, ...], n_tokens: int, max_length: int) -> Branches:
    """Return the inner nodes of the tree over the first ``max_length`` tokens.

    Raises:
        ValueError: if ``parents`` is not a binary tree over ``n_tokens`` tokens in their order.
    """
    if len(parents) != max(2 * n_tokens - 1, 0):
        raise ValueError(f"{n_tokens} tokens need {max(2 * n_tokens - 1, 0)} nodes")
    children: list[list[int]] = [[] for _ in parents]
    for node, parent in enumerate(parents[:-1]):
        if parent is None or not max(node, n_tokens - 1) < parent < len(parents):
            raise ValueError(f"node {node} needs a later inner node as its parent")
        children[parent].append(node)
    spans = [(token, token) for token in range(n_tokens)]
    heights = [0] * n_tokens
    inner, gap_depths = [], [0] * (n_tokens - 1)
    for node in range(n_tokens, len(parents)):
        pair = sorted(children[node], key=spans.__getitem__)
        if len(pair) != 2 or spans[pair[0]][1] + 1 != spans[pair[1]][0]:
            raise ValueError(f"node {node} needs two children that are neighbours")
        left, right = pair
        spans.append((spans[left][0], spans[right][1]))
        heights.append(1 + max(heights[left], heights[right]))
        inner.append((left, right, heights[node]))
        gap_depths[spans[left][1]] = -node
    if n_tokens <= max_length:
        return tuple(inner)
    return branches(tuple(tree_from_gaps(gap_depths[: max_length - 1])), max_length, max_length)
