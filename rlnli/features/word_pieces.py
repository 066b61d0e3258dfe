"""A pair of raw texts, or a single one, as a transformer reads it: one sequence of word pieces."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from rlnli.data.records import check_text, per_text
from rlnli.errors import InputError
from rlnli.features.batches import TextArrays
from rlnli.features.columns import padded_runs, run_starts

_ROWS_PER_CALL = 256
# The tokeniser lists every pairing of the parts that it cuts off, so huge texts are cut first.
_CHARACTERS_PER_PIECE = 32


@dataclass(frozen=True)
class PieceReader:
    tokenizer_json: str = field(repr=False)  # As the library ``tokenizers`` writes it.
    max_length: int  # Of both texts and the separators.
    both_orders: bool
    padding: int
    type_ids: bool  # Whether the model is told which text a piece belongs to.
    cut_side: str  # "left" or "right"

    @cached_property
    def tokenizer(self) -> Any:
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_str(self.tokenizer_json)
        tokenizer.no_padding()
        # The longer text gives way, until they are equal.
        tokenizer.enable_truncation(
            self.max_length, strategy="longest_first", direction=self.cut_side
        )
        return tokenizer

    @property
    def annotations(self) -> list[str]:
        return []

    def encode(self, table: pa.Table) -> "JoinedPairs":
        return JoinedPairs(table, self)

    def joined(self, first: list[str], second: list[str] | None = None) -> list[Any]:
        limit = _CHARACTERS_PER_PIECE * self.max_length
        # Else "[SEP]" in a text would be the separator. A copy of the tokeniser forgets this.
        self.tokenizer.encode_special_tokens = True
        kept = slice(limit) if self.cut_side == "right" else slice(-limit, None)
        if second is None:
            return self.tokenizer.encode_batch([text[kept] for text in first])
        pairs = zip(first, second, strict=True)
        return self.tokenizer.encode_batch([(a[kept], b[kept]) for a, b in pairs])

    def positions(self, first: str, second: str) -> list[list[int]]:
        """Return where each text's pieces lie in the sequence."""
        sides = self.joined([first.strip()], [second.strip()])[0].sequence_ids
        return [[at for at, text in enumerate(sides) if text == side] for side in (0, 1)]


class _OneOrder:
    def __init__(self, sides: list[list[str]], reader: PieceReader) -> None:
        self._padding = reader.padding
        parts: dict[str, list[np.ndarray]] = {}
        lengths: list[int] = []
        cut: list[bool] = []
        limit = _CHARACTERS_PER_PIECE * reader.max_length
        for start in range(0, len(sides[0]), _ROWS_PER_CALL):
            texts = [side[start : start + _ROWS_PER_CALL] for side in sides]
            encoded = reader.joined(*texts)
            lengths += map(len, encoded)
            columns = {"input_ids": (pair.ids for pair in encoded)}
            if reader.type_ids:
                columns["token_type_ids"] = (pair.type_ids for pair in encoded)
            for name, rows in columns.items():
                parts.setdefault(name, []).append(np.fromiter(chain(*rows), np.int32))
            for pair, *raw in zip(encoded, *texts, strict=True):
                cut.append(bool(pair.overflowing) or max(map(len, raw)) > limit)
        self._columns = {name: np.concatenate(ids) for name, ids in parts.items()}
        self.lengths, self.truncated = np.array(lengths, np.int64), np.array(cut, bool)
        self._starts = run_starts(self.lengths)

    def batch(self, rows: np.ndarray) -> TextArrays:
        runs = self._starts[rows], self.lengths[rows], self.lengths[rows].max()
        arrays = {name: padded_runs(items, *runs) for name, items in self._columns.items()}
        real = arrays["input_ids"] >= 0
        for name, array in arrays.items():
            array[~real] = self._padding if name == "input_ids" else 0
        arrays["attention_mask"] = real.astype(np.int64)
        return arrays


class JoinedPairs:
    """In a batch, ``a`` has the first text first. For a symmetric model, ``b`` has it second."""

    texts_without_parse = 0

    def __init__(self, table: pa.Table, reader: PieceReader) -> None:
        sides = [
            [check_text(text, f"Row {n}").strip() for n, text in enumerate(column.to_pylist(), 1)]
            for column in table.select(per_text(table, "text")).columns
        ]
        if reader.both_orders and len(sides) == 1:
            raise InputError("model.symmetric swaps the texts of a pair, and these are single.")
        self._given = _OneOrder(sides, reader)
        self._swapped = _OneOrder(sides[::-1], reader) if reader.both_orders else None
        self.lengths = self._given.lengths[None]
        self.truncated = self._given.truncated  # (n_rows,)
        self.texts_cut = int(self.truncated.sum())

    def __len__(self) -> int:
        return self.lengths.shape[1]

    def batch(self, rows: np.ndarray) -> tuple[TextArrays, TextArrays]:
        return self._given.batch(rows), self._swapped.batch(rows) if self._swapped else {}
