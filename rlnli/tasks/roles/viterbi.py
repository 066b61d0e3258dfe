"""The best valid BIO sequence for each predicate.

Tags are numbered as ``tag_set`` lists them. An I tag has two possible predecessors and every other
tag has all, so a step costs one pass over the tags, for a whole batch at once.
"""

import math

import numpy as np

_BEGIN_PREDICATE = 1


def constrained_decode(
    scores: np.ndarray, lengths: np.ndarray, predicates: np.ndarray
) -> np.ndarray:
    """Return ``(batch, length)`` tags: I-X only after B-X or I-X, and B-V at the predicate alone.

    Args:
        scores: ``(batch, length, n_tags)`` log-probabilities.
        lengths: ``(batch,)``. Padding gets O.
        predicates: ``(batch,)`` positions.
    """
    batch, length, n_tags = scores.shape
    rows, positions = np.arange(batch), np.arange(length)
    scores = scores.copy()
    scores[:, :, _BEGIN_PREDICATE] = -math.inf
    scores[rows, predicates] = -math.inf
    scores[rows, predicates, _BEGIN_PREDICATE] = 0
    padding = positions >= lengths[:, None]
    scores[padding] = np.where(np.arange(n_tags) == 0, 0, -math.inf)

    inside = np.arange(2, n_tags, 2)
    best = np.full((batch, n_tags), -math.inf)
    best[:, 0] = 0  # As if an O came before the text.
    came_from = np.empty((length, batch, n_tags), np.int64)
    for position in positions:
        came_from[position] = best.argmax(axis=1, keepdims=True)
        came_from[position, :, 2::2] = inside - (best[:, 1::2] >= best[:, 2::2])
        best = np.take_along_axis(best, came_from[position], axis=1) + scores[:, position]
    tags, tag = np.empty((batch, length), np.int64), best.argmax(axis=1)
    for position in reversed(positions):
        tags[:, position], tag = tag, came_from[position, rows, tag]
    return tags
