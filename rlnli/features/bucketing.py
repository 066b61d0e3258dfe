"""Batches of texts with similar lengths, so that dense LSTMs waste little on padding."""

import math

import numpy as np

# Sorting within pools, not the whole epoch, keeps each batch's company changing.
_BATCHES_PER_POOL = 256


def similar_length_batches(
    rows: np.ndarray, lengths: np.ndarray, batch_size: int
) -> list[np.ndarray]:
    """Tile the plane of both lengths: strips by the first text's, then batches by the second's.

    Args:
        rows: the rows to batch; ties keep this order.
        lengths: ``(2, n_rows)`` of every pair, or ``(1, n_rows)`` of every single text.
    """
    strip_size = batch_size * max(1, round(math.sqrt(len(rows) / batch_size) / 2))
    rows = rows[np.argsort(lengths[0, rows], kind="stable")]
    batches = []
    for start in range(0, len(rows), strip_size):
        strip = rows[start : start + strip_size]
        strip = strip[np.argsort(lengths[-1, strip], kind="stable")]
        batches += np.split(strip, range(batch_size, len(strip), batch_size))
    return batches


def _equal_parts(lengths: np.ndarray, most_tokens: int) -> list[np.ndarray]:
    """Cut one batch of unlike texts, as a server has, so that two teams end it together."""
    count = math.ceil(lengths.shape[1] * lengths.max() / most_tokens)
    rows = np.argsort(lengths.sum(axis=0), kind="stable")
    tokens = lengths.sum(axis=0)[rows]
    ends = np.linspace(0, tokens.sum(), count + count % 2 + 1)[1:-1]
    parts = np.split(rows, np.searchsorted(tokens.cumsum() - tokens / 2, ends))
    return [part for part in parts if len(part)]


def prediction_batches(lengths: np.ndarray, batch_size: int, most_tokens: int) -> list[np.ndarray]:
    """Batches of long texts are cut up, since attention's memory grows with both lengths."""
    batches = similar_length_batches(np.arange(lengths.shape[1]), lengths, batch_size)
    if len(batches) == 1 and len(batches[0]) * lengths.max() > most_tokens:
        return _equal_parts(lengths, most_tokens)
    tokens = (len(rows) * max(1, lengths[:, rows].max()) for rows in batches)
    counts = (math.ceil(own / most_tokens) for own in tokens)
    parts = (part for own in map(np.array_split, batches, counts) for part in own)
    return [rows for rows in parts if len(rows)]


def equal_token_batches(
    lengths: np.ndarray, *, batch_size: int, seed: int, epoch: int
) -> list[np.ndarray]:
    """Return batches of like texts, each with about the tokens of ``batch_size`` average ones.

    With a label on every token, a fixed number of short texts would be a full step on little
    evidence. Every epoch has the same number of batches.
    """
    generator = np.random.default_rng([seed, epoch])
    rows = generator.permutation(len(lengths))
    rows = rows[np.argsort(lengths[rows], kind="stable")]
    tokens_before = np.cumsum(lengths[rows]) - lengths[rows]
    numbers = tokens_before // (batch_size * lengths.mean())
    batches = np.split(rows, np.flatnonzero(np.diff(numbers)) + 1)
    return [batches[index] for index in generator.permutation(len(batches))]


def epoch_batches(
    rows: np.ndarray, lengths: np.ndarray, *, batch_size: int, seed: int, epoch: int
) -> list[np.ndarray]:
    """Return an epoch's batches in an order that depends on seed and epoch alone."""
    generator = np.random.default_rng([seed, epoch])
    rows = generator.permutation(rows)
    pool_size = batch_size * _BATCHES_PER_POOL
    batches = []
    for start in range(0, len(rows), pool_size):
        batches += similar_length_batches(rows[start : start + pool_size], lengths, batch_size)
    return [batches[index] for index in generator.permutation(len(batches))]
