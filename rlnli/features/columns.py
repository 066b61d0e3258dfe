"""Per-token columns of a table as flat arrays, from which a batch is a few look-ups."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rlnli.data.records import SIDES, per_text, schema_of
from rlnli.data.roles import frame_fault, richest
from rlnli.data.tokenizer import tokenize
from rlnli.data.trees import branches, full_binary_tree
from rlnli.errors import InputError
from rlnli.features.vocabulary import PADDING

_STRINGS = pa.list_(pa.string())
# A CPU compiles kernels for each width of a batch, and long texts have more than its cache holds.
_LONG, _WIDTH_STEP = 64, 8
_TOKENS_PER_PASS = 2_000_000


def padded_runs(
    items: np.ndarray, starts: np.ndarray, lengths: np.ndarray, width: int
) -> np.ndarray:
    """Cut a run of ``items`` for each row, and fill up to ``width`` with -1."""
    positions = np.arange(width)
    real = positions < lengths[:, None]
    padded = np.full((*real.shape, *items.shape[1:]), -1)
    padded[real] = items[(starts[:, None] + positions)[real]]
    return padded


def run_starts(lengths: np.ndarray) -> np.ndarray:
    return lengths.cumsum(dtype=np.int64).reshape(lengths.shape) - lengths


def _all_sides(table: pa.Table, name: str) -> pa.ChunkedArray:
    names = [name] if name in table.column_names else [f"{name}_{side}" for side in SIDES]
    return pa.chunked_array([part for name in names for part in table[name].chunks], _STRINGS)


class TokenColumns:
    """A column of strings, for both sides if the rows are pairs, as indices into its values."""

    def __init__(self, table: pa.Table, name: str) -> None:
        column = _all_sides(table, name)
        tokens = pc.list_flatten(column)
        distinct = pc.unique(tokens)
        self.values: list[str] = distinct.to_pylist()
        self.indices = np.empty(len(tokens), np.int32)
        for start in range(0, len(tokens), _TOKENS_PER_PASS):  # All at once would be held twice.
            part = pc.index_in(tokens.slice(start, _TOKENS_PER_PASS), distinct)
            self.indices[start : start + len(part)] = part.to_numpy()
        lengths = pc.list_value_length(column).to_numpy().astype(np.int32)
        if len(tokens) > _TOKENS_PER_PASS:  # Else the pool keeps what the passes took.
            pa.default_memory_pool().release_unused()
        self.lengths = lengths.reshape(1 if name in table.column_names else len(SIDES), -1)
        self._starts = run_starts(self.lengths)  # Both are (side, row).

    def table_of(self, feature: Callable[[str], object], padding: object = PADDING) -> np.ndarray:
        """Return a feature of each distinct value, then a last row that index -1 pads with."""
        return np.array([*map(feature, self.values), padding], dtype=np.int64)

    def padded(self, side: int, rows: np.ndarray, max_length: int) -> np.ndarray:
        """Return ``(len(rows), length)`` indices, -1 at padding, at least one column wide."""
        lengths = np.minimum(self.lengths[side, rows], max_length)
        width = max(1, lengths.max())
        if width > _LONG and len(rows) > 1:
            width += -width % _WIDTH_STEP
        return padded_runs(self.indices, self._starts[side, rows], lengths, width)


def word_counts(table: pa.Table) -> dict[str, int]:
    """Count the tokens of pairs, of sentences, or of passages and their questions."""
    words, numbers = pc.value_counts(pc.list_flatten(_all_sides(table, "tokens"))).flatten()
    counts = Counter(dict(zip(words.to_pylist(), numbers.to_pylist(), strict=True)))
    if "questions" in table.column_names:
        for text in pc.struct_field(pc.list_flatten(table["questions"]), "text").to_pylist():
            counts.update(tokenize(text)[0])
    return counts


def _cells(table: pa.Table, name: str, suffix: str) -> Iterator[tuple[int, int, Any]]:
    """Yield each row's number, its count of tokens and its annotation, or None for that."""
    lengths = pc.list_value_length(table[f"tokens{suffix}"]).to_pylist()
    if name + suffix not in table.column_names:
        cells: Iterator[Any] = iter([None] * len(table))
    else:
        batches = table.select([name + suffix]).to_batches(max_chunksize=4096)
        cells = (cell for batch in batches for cell in batch[0].to_pylist())
    return zip(range(1, len(table) + 1), lengths, cells, strict=True)


def tag_columns(table: pa.Table, tag: str) -> TokenColumns:
    """Read a column that every row has. Of roles, a text's richest frame is read."""
    if tag != "srl":
        return TokenColumns(table, tag)

    def tags(suffix: str) -> Iterator[list[str]]:
        for row, length, frames in _cells(table, tag, suffix):
            for fault in filter(None, (frame_fault(frame, length) for frame in frames)):
                raise InputError(f"Row {row}, srl{suffix}: {fault}.")
            yield richest(frames, length)

    columns = [pa.array(tags(end), _STRINGS) for end in schema_of(table.column_names).suffixes]
    return TokenColumns(pa.table(columns, names=per_text(table, tag)), tag)


class TreeColumns:
    """The inner nodes of both sides' trees. A text with no parse gets the full binary tree."""

    def __init__(self, table: pa.Table, max_length: int) -> None:
        self.fallbacks = 0
        trees = []
        for side in SIDES:
            for row, length, parents in _cells(table, "tree", f"_{side}"):
                if parents is None:
                    self.fallbacks += length > 0
                    parents = full_binary_tree(length)
                try:
                    trees.append(branches(tuple(parents), length, max_length))
                except ValueError as error:
                    raise InputError(f"Row {row}, tree_{side}: {error}.") from error
        self._lengths = np.array([len(tree) for tree in trees], np.int64).reshape(len(SIDES), -1)
        self._starts = run_starts(self._lengths)
        self._nodes = np.fromiter((node for tree in trees for node in tree), (np.int32, 3))

    def padded(self, side: int, rows: np.ndarray, width: int) -> np.ndarray:
        """Return ``(len(rows), width, 3)``: each inner node's two children and its height."""
        return padded_runs(self._nodes, self._starts[side, rows], self._lengths[side, rows], width)
