"""Which rows must share a split, and what two splits have in common."""

from collections.abc import Callable, Iterator, Mapping
from itertools import combinations

import numpy as np
import pyarrow as pa

from rlnli.data.sameness import comparable

Key = tuple[str, ...]


def row_keys(first: str, group: str | None = None, partner: str | None = None) -> list[Key]:
    """Name what a row may not share with another split, its first text first.

    ``partner`` is the second text of a pair that is the same pair in either order.
    """
    text = comparable(first)
    keys: list[Key] = [("text", text)]
    if group:
        keys.append(("group", str(group)))
    if partner is not None:
        keys.append(("pair", *sorted([text, comparable(partner)])))
    return keys


class Clusters:
    """Rows that share a key, directly or through other rows, are one cluster."""

    def __init__(self) -> None:
        self._parents: dict[Key, Key] = {}

    def join(self, keys: list[Key]) -> None:
        first, *others = map(self.of, keys)
        for other in others:
            if other != first:
                self._parents[other] = first

    def of(self, key: Key) -> Key:
        """Return the key that stands for this one's cluster, until the next ``join``."""
        path = []
        while key in self._parents:
            path.append(key)
            key = self._parents[key]
        self._parents.update(dict.fromkeys(path, key))
        return key


def text_hashes(texts: pa.ChunkedArray) -> np.ndarray:
    starts = range(0, len(texts), 10_000)
    parts = (texts.slice(start, 10_000).to_pylist() for start in starts)
    return np.fromiter((hash(comparable(text or "")) for part in parts for text in part), np.int64)


def describe_overlap(
    tables: Mapping[str, pa.Table],
    keys: Callable[[pa.Table], Mapping[str, np.ndarray]],
    reported: frozenset[str] = frozenset(),
) -> Iterator[str]:
    """Yield a line for each two splits that overlap, unless both are among ``reported``."""
    couples = [couple for couple in combinations(tables, 2) if not reported.issuperset(couple)]
    needed = {split for couple in couples for split in couple}
    hashes = {split: keys(tables[split]) for split in needed}
    for earlier, later in couples:
        counts = {
            name: np.isin(values, hashes[earlier][name]).sum()
            for name, values in hashes[later].items()
        }
        if any(counts.values()):
            shared = " and ".join(f"{count:,} share their {name}" for name, count in counts.items())
            yield (
                f"Warning: {later} overlaps {earlier}. Of its {len(tables[later]):,} rows, "
                f"{shared} with {earlier}, so scores on it may flatter a model."
            )
