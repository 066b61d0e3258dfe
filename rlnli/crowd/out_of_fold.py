"""A quick model's opinion of each item, learnt from the other items alone."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import TypeAlias

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.linalg import LinearOperator, cg
from scipy.special import softmax

FOLDS = 5
_SHARPNESS = 5.0  # Brings a regression's scores near to logits. The consensus fits the rest.

Tokens = Sequence[str]
Block: TypeAlias = csr_array | np.ndarray  # (n_rows, n_features), with rows of about unit length.


def _grams(words: Tokens) -> Iterator[object]:
    yield from words
    yield from pairwise(words)
    for word in words:
        yield from ((f" {word} "[at : at + 4],) for at in range(len(word) - 1))


def _tf_idf(rows: Sequence[set[object]]) -> csr_array:
    numbers: dict[object, int] = {}
    columns = np.fromiter((numbers.setdefault(f, len(numbers)) for row in rows for f in row), int)
    at = np.repeat(np.arange(len(rows)), [len(row) for row in rows])
    values = 1 + np.log(len(rows) / np.bincount(columns)[columns])
    values /= np.sqrt(np.bincount(at, values**2))[at]
    return csr_array((values, (at, columns)), (len(rows), len(numbers)))


def word_features(texts: Sequence[Sequence[Tokens]]) -> list[Block]:
    """``texts`` holds one column of tokenised texts, or the two columns of pairs."""
    lowered = [[[token.lower() for token in text] for text in column] for column in texts]
    if len(lowered) == 1:
        return [_tf_idf([set(_grams(words)) for words in lowered[0]])]
    contrasts: list[set[object]] = []
    overlaps = []
    for first, second in zip(*lowered, strict=True):
        a, b = set(first), set(second)
        contrasts.append({(word, word in a, word in b) for word in a | b} | {*pairwise(second)})
        grams = set(_grams(first)), set(_grams(second))
        overlaps.append([len(x & y) / max(len(of), 1) for x, y in ((a, b), grams) for of in (x, y)])
    return [_tf_idf(contrasts), np.array(overlaps) - np.mean(overlaps, axis=0)]


def _ridge(blocks: Sequence[Block], targets: np.ndarray, is_held: np.ndarray) -> np.ndarray:
    """Solve for a weight per row, so that the work does not grow with words times labels."""
    seen, mean = [block[~is_held] for block in blocks], targets[~is_held].mean(axis=0)
    centred = targets[~is_held] - mean

    def product(flat: np.ndarray) -> np.ndarray:
        weights = flat.reshape(centred.shape)
        return sum((block @ (block.T @ weights) for block in seen), weights).ravel()

    kernel = LinearOperator((centred.size, centred.size), product, dtype=float)
    weights = cg(kernel, centred.ravel(), rtol=1e-2, maxiter=100)[0].reshape(centred.shape)
    parts = zip(blocks, seen, strict=True)
    return sum(block[is_held] @ (part.T @ weights) for block, part in parts) + targets.mean(axis=0)


def out_of_fold(blocks: Sequence[Block], targets: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Return ``(n_rows, n_labels)`` probabilities. Rows of one group share a fold.

    ``groups`` are numbers from 0, of which there must be ``FOLDS`` or more.
    """
    folds = np.random.default_rng(0).permutation(groups.max() + 1)[groups] % FOLDS
    scores = np.zeros_like(targets)
    for fold in range(FOLDS):
        scores[folds == fold] = _ridge(blocks, targets, folds == fold)
    return softmax(_SHARPNESS * scores, axis=1)
