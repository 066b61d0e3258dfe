"""Token lists, alone or in pairs, as padded arrays.

Every feature of a word is computed once per distinct word, so a batch is a few array look-ups.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np
import pyarrow as pa
from nltk.stem import PorterStemmer

from rlnli.data.tagging import Annotators
from rlnli.errors import InputError
from rlnli.features.columns import TokenColumns, TreeColumns, tag_columns
from rlnli.features.contextual_cache import ContextualColumns
from rlnli.features.vocabulary import PADDING, UNKNOWN, Vocabulary, symbol_rows

if TYPE_CHECKING:  # An export reads its batches without torch.
    from torch import Tensor

    from rlnli.features.contextual import ContextualEncoder

_ENCODER = "encoder_"  # Starts the names of the features that a transferred encoder reads.
_SPELLINGS_STEP = 64

_stem = lru_cache(maxsize=16_384)(PorterStemmer().stem)  # Bounded, since a server never ends.

# Arrays by feature name. All start (batch, length), but for "spellings": the batch's distinct
# words as (n_distinct, n_characters), which "spelling_rows" indexes. "mask" is True at tokens.
TextArrays = dict[str, np.ndarray]
TextBatch = dict[str, "Tensor"]


class PairBatch(NamedTuple):
    a: TextBatch
    b: TextBatch  # Empty for single texts.


class Pairs(Protocol):
    """A table of pairs, ready to be cut into batches."""

    lengths: np.ndarray  # (side, row)
    truncated: np.ndarray  # (row,): True where either text was cut.
    texts_cut: int
    texts_without_parse: int

    def __len__(self) -> int: ...

    def batch(self, rows: np.ndarray) -> tuple[TextArrays, TextArrays]: ...


class Batches(Protocol):
    def batch(self, rows: np.ndarray) -> tuple[TextArrays, TextArrays]: ...


class PairReader(Protocol):
    @property
    def max_length(self) -> int: ...

    @property
    def annotations(self) -> list[str]: ...

    def encode(self, table: pa.Table) -> Pairs: ...


def encoder_part(text: TextBatch) -> TextBatch:
    return {
        name.removeprefix(_ENCODER): value
        for name, value in text.items()
        if name.startswith(_ENCODER)
    }


@dataclass(frozen=True)
class Featurizer:
    """What a model reads of a text."""

    vocabulary: Vocabulary
    max_length: int
    characters: bool = False
    character_limit: int = 16
    match: bool = False
    lemmas: bool = False
    encoder: "Featurizer | None" = None
    in_place_of_encoder: "Callable[[EncodedPairs], Batches] | None" = None  # If that is frozen.
    trees: bool = False
    contextual: "ContextualEncoder | None" = None
    training: bool = False  # Then contextual vectors stay in the cache for later runs.
    annotators: Annotators = field(default_factory=lambda: Annotators({}))

    @property
    def annotations(self) -> list[str]:
        reads = {"lemma": self.lemmas, "tree": self.trees}
        columns = [*self.vocabulary.tags, *(name for name in reads if reads[name])]
        return list(dict.fromkeys(columns + (self.encoder.annotations if self.encoder else [])))

    def encode(self, table: pa.Table) -> "EncodedPairs":
        return EncodedPairs(table, self)


def _equality_classes(column: TokenColumns, normalise: Callable[[str], str]) -> np.ndarray:
    classes: dict[str, int] = {}
    return column.table_of(lambda value: classes.setdefault(normalise(value), len(classes)), -1)


def _symbol_lookup(known: Iterable[str]) -> Callable[[str], int]:
    rows = symbol_rows(list(known))
    return lambda symbol: rows.get(symbol, UNKNOWN)


class EncodedTexts:
    """A table of records with all their annotations, ready to be cut into batches."""

    def __init__(self, table: pa.Table, featurizer: Featurizer) -> None:
        vocabulary = featurizer.vocabulary
        self._max_length = featurizer.max_length
        self._tokens = tokens = TokenColumns(table, "tokens")
        self.lengths = np.minimum(tokens.lengths, self._max_length)  # (side, row)
        is_cut = tokens.lengths > self._max_length
        self.truncated, self.texts_cut = is_cut.any(axis=0), int(is_cut.sum())

        self._lookups = {"words": (tokens, tokens.table_of(vocabulary.word_row))}
        for tag, known in vocabulary.tags.items():
            column = self._aligned_column(table, tag)
            self._lookups[tag] = (column, column.table_of(_symbol_lookup(known)))

        self._spellings = None
        if featurizer.characters:
            row_of = _symbol_lookup(vocabulary.characters)
            blank = [PADDING] * featurizer.character_limit
            self._spellings = tokens.table_of(
                lambda word: [*map(row_of, word[: len(blank)]), *blank[len(word) :]], blank
            )

    def _aligned_column(self, table: pa.Table, tag: str) -> TokenColumns:
        column = tag_columns(table, tag)
        uneven = np.flatnonzero((column.lengths != self._tokens.lengths).any(axis=0))
        if len(uneven):
            raise InputError(f"Row {uneven[0] + 1} does not have one {tag} tag per token.")
        return column

    def __len__(self) -> int:
        return self.lengths.shape[1]

    def text(self, side: int, rows: np.ndarray) -> TextArrays:
        tokens = self._tokens.padded(side, rows, self._max_length)
        arrays: TextArrays = {"mask": tokens >= 0}
        for name, (column, table) in self._lookups.items():
            arrays[name] = table[column.padded(side, rows, self._max_length)]
        if self._spellings is not None:
            distinct, arrays["spelling_rows"] = np.unique(tokens, return_inverse=True)
            # Few different sizes mean few convolution kernels to compile.
            filler = np.full(-len(distinct) % _SPELLINGS_STEP, -1)
            arrays["spellings"] = self._spellings[np.concatenate([distinct, filler])]
        return arrays


class EncodedPairs(EncodedTexts):
    """Pairs, annotated where they lack what the model reads."""

    def __init__(self, table: pa.Table, featurizer: Featurizer) -> None:
        table = featurizer.annotators.fill(table, featurizer.annotations)
        super().__init__(table, featurizer)
        tokens = self._tokens
        self._trees = TreeColumns(table, self._max_length) if featurizer.trees else None
        self.texts_without_parse = self._trees.fallbacks if self._trees else 0

        self._contextual = None
        self._encoder: Batches | None = None
        if featurizer.contextual:
            self._contextual = ContextualColumns(
                table, featurizer.contextual, max_length=self._max_length, kept=featurizer.training
            )
        if featurizer.encoder:  # It must see as many tokens as the model that it feeds.
            encoder = replace(featurizer.encoder, max_length=self._max_length)
            self._encoder = read = EncodedPairs(table, encoder)
            if featurizer.in_place_of_encoder:
                self._encoder = featurizer.in_place_of_encoder(read)

        # Matching compares strings, not table rows, so that unknown words match only themselves.
        self._matchers = []
        if featurizer.match:
            lemmas = self._aligned_column(table, "lemma") if featurizer.lemmas else tokens
            self._matchers = [
                (tokens, _equality_classes(tokens, str)),
                (tokens, _equality_classes(tokens, str.lower)),
                (lemmas, _equality_classes(lemmas, str.lower if featurizer.lemmas else _stem)),
            ]

    def batch(self, rows: np.ndarray) -> tuple[TextArrays, TextArrays]:
        texts = [self.text(side, rows) for side in range(len(self.lengths))]
        a, b = texts[0], texts[1] if len(texts) > 1 else {}
        for side, text in enumerate(texts):
            for name, columns in (("tree", self._trees), ("contextual", self._contextual)):
                if columns is not None:
                    text[name] = columns.padded(side, rows, text["mask"].shape[1])
        if self._matchers:
            classes_a, classes_b = (
                np.stack(
                    [
                        classes[column.padded(side, rows, self._max_length)]
                        for column, classes in self._matchers
                    ]
                )[..., None]
                for side in (0, 1)
            )  # (flag, batch, length, 1)
            equal = (classes_a == classes_b.swapaxes(2, 3)) & (classes_a >= 0)
            a["match"] = equal.any(axis=3).transpose(1, 2, 0)
            b["match"] = equal.any(axis=2).transpose(1, 2, 0)
        if self._encoder is not None:
            for text, features in zip((a, b), self._encoder.batch(rows), strict=True):
                text |= {_ENCODER + name: value for name, value in features.items()}
        return a, b
