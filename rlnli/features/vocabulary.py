"""What a model knows by index: words, characters and tags."""

import zlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

PADDING = 0
UNKNOWN = 1
# Unknown words hash into these rows, so that two of them mostly differ and each equals itself.
UNKNOWN_WORD_ROWS = 256
FIRST_WORD_ROW = 1 + UNKNOWN_WORD_ROWS


def _index(items: Sequence[str], first: int) -> dict[str, int]:
    return {item: row for row, item in enumerate(items, start=first)}


def symbol_rows(known: Sequence[str]) -> dict[str, int]:
    """Number characters or tags after the rows for padding and unknown symbols."""
    return _index(known, UNKNOWN + 1)


def symbol_table_size(known: Sequence[str]) -> int:
    return UNKNOWN + 1 + len(known)


@dataclass
class Vocabulary:
    words: list[str]
    characters: list[str] = field(default_factory=list)
    tags: dict[str, list[str]] = field(default_factory=dict)

    @cached_property
    def _word_rows(self) -> dict[str, int]:
        return _index(self.words, FIRST_WORD_ROW)

    @property
    def word_table_size(self) -> int:
        return FIRST_WORD_ROW + len(self.words)

    def word_row(self, word: str) -> int:
        """Look a word up as it is, then in lower case, then by its hash."""
        row = self._word_rows.get(word) or self._word_rows.get(word.lower())
        return row or 1 + zlib.crc32(word.lower().encode()) % UNKNOWN_WORD_ROWS


def frequent_words(counts: Mapping[str, int]) -> list[str]:
    """Return the lower-cased words worth a vector of their own when none is pretrained.

    Words seen once stay unknown, which is what trains the rows for unknown words.
    """
    lowered: Counter[str] = Counter()
    for word, count in counts.items():
        lowered[word.lower()] += count
    return sorted(word for word, count in lowered.items() if count > 1)


def characters_of(words: Iterable[str]) -> list[str]:
    return sorted({character for word in words for character in word})


def word_table(vectors: Mapping[str, np.ndarray]) -> np.ndarray:
    """Stack vectors under the rows for padding and unknown words, ``(table_size, width)``."""
    known = np.stack(list(vectors.values()))
    # A fixed seed: these rows belong to the vector file, not to a run.
    noise = np.random.default_rng(0).normal(size=(FIRST_WORD_ROW, known.shape[1]))
    reserved = (0.5 * known.std() * noise).astype(np.float32)
    reserved[PADDING] = 0
    return np.concatenate([reserved, known])
