"""New pairs or single texts, made cheaply from those of a corpus. A teacher gives their labels."""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse

Texts = tuple[str, ...]  # Of one row.

_WORD = re.compile(r"\w+")
_ROWS_PER_SEARCH, _MOST_SEARCHED = 512, 20_000
_JOINTS = 40  # A corpus's commonest words, such as "in" and "and", are where its phrases begin.


def _word_weights(texts: Sequence[str]) -> sparse.csr_array:
    """Return ``(n_texts, n_words)``: the inverse document frequency of each word, at length one."""
    numbers: dict[str, int] = {}
    found = (dict.fromkeys(_WORD.findall(text.lower())) for text in texts)
    rows = [[numbers.setdefault(word, len(numbers)) for word in words] for words in found]
    lengths = np.array([len(row) for row in rows])
    words = np.array([word for row in rows for word in row], np.int32)
    owners = np.repeat(np.arange(len(rows)), lengths)
    weights = np.log1p(len(rows) / np.bincount(words))[words]
    weights /= np.sqrt(np.bincount(owners, weights**2))[owners]
    shape = len(rows), len(numbers)
    return sparse.csr_array((weights.astype(np.float32), (owners, words)), shape)


class RowMaker:
    """Each way takes a row and a similar one, and changes the first a little."""

    def __init__(self, rows: Sequence[Texts], seed: int) -> None:
        self._rows = rows
        self._chance, self._generator = random.Random(seed), np.random.default_rng(seed)
        self._weights = _word_weights([" ".join(row) for row in rows])
        self._fillers: dict[tuple[str, str], list[str]] = defaultdict(list)  # By the words around.
        self._counts = Counter[str]()
        for text in dict.fromkeys(text for row in rows for text in row):
            words = text.split()
            self._counts.update(words)
            for at, word in enumerate(words):
                self._fillers[_around(words, at)].append(word)
        self._joints = {word for word, _ in self._counts.most_common(_JOINTS)}
        self.ways = [self.replaced, self.spliced, self.cut]
        if len(rows[0]) == 2:
            self.ways += [self.borrowed, self.swapped]

    def __iter__(self) -> Iterator[Texts]:
        """Yield rows without end, each made in one of the ways. Some are no different."""
        for row, other in self.neighbours():
            yield self._chance.choice(self.ways)(self._rows[row], self._rows[other])

    def neighbours(self) -> Iterator[tuple[int, int]]:
        """Yield each row with a similar one, without end. Each search covers another sample."""
        count = len(self._rows)
        while True:
            order = self._generator.permutation(count)
            for rows in np.split(order, range(_ROWS_PER_SEARCH, count, _ROWS_PER_SEARCH)):
                size = min(count // 2 + 1, _MOST_SEARCHED)
                pool = self._generator.choice(count, size, replace=False)
                asking = self._weights[rows]
                used = np.unique(asking.indices)
                cosines = self._weights[pool][:, used] @ asking[:, used].toarray().T  # (pool, rows)
                cosines[cosines > 0.999] = -1  # Itself, or a copy.
                yield from zip(rows.tolist(), pool[cosines.argmax(axis=0)].tolist(), strict=True)

    def borrowed(self, row: Texts, other: Texts) -> Texts:
        return row[0], other[1]

    def swapped(self, row: Texts, other: Texts) -> Texts:
        return row[::-1]

    def replaced(self, row: Texts, other: Texts) -> Texts:
        """Give a word's place to another that has stood between the same two words."""
        side = self._side(row)
        words = row[side].split()
        rarity = [self._counts[word] ** -0.25 for word in words]
        (at,) = self._chance.choices(range(len(words)), rarity)
        words[at] = self._chance.choice(self._fillers[_around(words, at)])
        return _with(row, side, words)

    def spliced(self, row: Texts, other: Texts) -> Texts:
        """Begin as one text does and, from a word that both have, end as the other."""
        side = self._side(row)
        words, others = row[side].split(), other[side].split()
        places = {word: at for at, word in enumerate(others) if at}
        shared = [at for at, word in enumerate(words) if at and word in places]
        if not shared:
            return row
        at = self._chance.choice(shared)
        return _with(row, side, words[:at] + others[places[words[at]] :])

    def cut(self, row: Texts, other: Texts) -> Texts:
        """Leave out a phrase."""
        side = self._chance.randrange(len(row))
        words = row[side].split()
        starts = [at for at, word in enumerate(words) if at > 1 and word in self._joints]
        starts = [at for at in starts if words[at - 1] not in self._joints]
        if not starts:
            return row
        number = self._chance.randrange(len(starts))
        end = [*starts, len(words)][number + 1]
        return _with(row, side, words[: starts[number]] + words[end:])

    def _side(self, row: Texts) -> int:
        """Most of the second text bears on the label, and little of the first."""
        return 0 if self._chance.random() < 0.25 else len(row) - 1


def _around(words: Sequence[str], at: int) -> tuple[str, str]:
    return words[at - 1] if at else "", words[at + 1] if at + 1 < len(words) else ""


def _with(row: Texts, side: int, words: Sequence[str]) -> Texts:
    return (*row[:side], " ".join(words), *row[side + 1 :])
