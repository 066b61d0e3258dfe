"""Dividing one file into train, dev and test."""

import hashlib
import re
from collections import Counter
from collections.abc import Collection, Mapping

from rlnli.data.overlap import Clusters, Key, row_keys
from rlnli.data.sameness import letters_and_digits
from rlnli.errors import InputError
from rlnli.support.wording import either, option

_SPLITS = ("train", "dev", "test")
_WHAT_STAYS_TOGETHER = (
    "Rows stay together if they have the same first text, passage or sentence, or the same group "
    "(a column's, or a document), and so do all rows that these link."
)


def our_split(name: str) -> str:
    """Return what a corpus calls one of a data set's splits."""
    is_dev = name in ("valid", "val", "validation_matched")
    return "dev" if is_dev else name.replace("validation", "dev")


def parse_shares(text: str) -> dict[str, float]:
    """Read ``80/10/10`` or ``90/10`` as shares that sum to one, leaving out any zero."""
    if re.fullmatch(r"\d*\.?\d+(/\d*\.?\d+){1,2}", str(text)):
        parts = [float(part) for part in text.split("/")]
        if parts[0] and any(abs(sum(parts) / whole - 1) < 1e-6 for whole in (1, 100)):
            named = zip(_SPLITS, parts, strict=False)
            return {split: part / sum(parts) for split, part in named if part}
    raise InputError(
        f"{option('split')} takes percentages that add up to 100, like 80/10/10, not '{text}'."
    )


def check_split(text: str | None, given: Collection[str]) -> None:
    """Refuse a ``split`` that does not fit the splits that are given."""
    if text and "train" not in given:
        raise InputError(
            f"{option('split')} divides the rows of {either(shell='--train', python='data')}, "
            "which is missing."
        )
    for split in parse_shares(text) if text else ():
        if split != "train" and split in given:
            raise InputError(f"{option('split', text)} would make a second {split} split.")


def stable_position(key: str, seed: int = 0) -> float:
    """Return a number in [0, 1) that depends on the key and the seed alone."""
    digest = hashlib.sha256(f"{seed}:{key}".encode()).digest()
    return int.from_bytes(digest[:6]) / 2**48


def split_of(key: str, shares: Mapping[str, float], seed: int) -> str:
    """Place one key, whatever other keys there are: adding documents moves none."""
    position = stable_position(key, seed)
    for split, share in shares.items():
        position -= share
        if position < 0:
            return split
    return "train"


def _fill(
    order: list[Key], sizes: Mapping[Key, int], wanted: Mapping[str, float], *, fitting: bool
) -> dict[Key, str]:
    """Fill test and then dev from the end of ``order``, and leave a cluster for each split to come.

    With ``fitting``, the clusters that are too large for a split come last, the smallest first.
    """
    left, placed = list(order), {}
    for split, rows in reversed(list(wanted.items())):
        if fitting:
            left.sort(key=lambda cluster: -max(sizes[cluster], rows))
        room, to_come = rows, list(wanted).index(split)
        while split != "train" and len(left) > to_come:
            cluster = left.pop()
            placed[cluster] = split
            room -= sizes[cluster]
            if not left or room <= sizes[left[-1]] / 2:
                break
    return placed


class Splitter:
    """Divides the rows of train so that no first text, pair or group lies in two splits.

    ``add`` every row of every split, call ``place``, and then ask ``split_of``.
    """

    def __init__(self, shares: str | None, seed: int, *, either_order: bool = False) -> None:
        self._shares = parse_shares(shares) if shares else {"train": 1.0}
        self._seed, self._either_order = seed, either_order
        self._clusters = Clusters()
        self._sizes: Counter[tuple[Key, str]] = Counter()  # By a row's first text, and its name.
        self._supplied: set[Key] = set()  # Of the rows that came in another split than train.
        self._supplied_groups: set[Key] = set()
        self._placed: dict[Key, str] = {}

    def _keys(self, first: str, group: str | None, second: str | None) -> list[Key]:
        return row_keys(first, group, second if self._either_order else None)

    def add(
        self,
        split: str,
        first: str,
        group: str | None = None,
        *,
        second: str | None = None,
        name: str | None = None,
        size: int = 1,
    ) -> None:
        """The hash of the group, or else of ``name``, decides where a row goes under a seed."""
        if split != "train":
            # Files may number their groups alike, so only texts tie rows of train to these.
            self._supplied.update(self._keys(first, None, second))
            self._supplied_groups.update(self._keys(first, group, None))
        elif len(self._shares) > 1:
            keys = self._keys(first, group, second)
            self._clusters.join(keys)
            self._sizes[keys[0], group or name or letters_and_digits(first)] += size

    def place(self) -> None:
        if len(self._shares) == 1:
            return
        sizes: Counter[Key] = Counter()
        names: dict[Key, str] = {}
        for (key, name), size in self._sizes.items():
            cluster = self._clusters.of(key)
            sizes[cluster] += size
            names[cluster] = min(names.get(cluster, name), name)
        self._require_enough(len(sizes), len(self._shares), _WHAT_STAYS_TOGETHER)
        order = sorted(sizes, key=lambda key: (stable_position(names[key], self._seed), key))
        # Rows that a supplied split shares stay in train, so that the new splits are clean of it.
        tied = set(map(self._clusters.of, self._supplied)) & sizes.keys()
        wanted = {split: share * sizes.total() for split, share in self._shares.items()}
        why = _WHAT_STAYS_TOGETHER
        if tied:
            why += " Those whose text is in a split that you gave must stay in train."
            order = [cluster for cluster in order if cluster not in tied]
            self._require_enough(len(order), len(self._shares) - 1, why)
        to_fill = {split: rows for split, rows in wanted.items() if split != "train" or not tied}

        def counts(placed: Mapping[Key, str]) -> Counter[str]:
            found: Counter[str] = Counter()
            for cluster, size in sizes.items():
                found[placed.get(cluster, "train")] += size
            return found

        def fullness(placed: Mapping[Key, str]) -> float:
            """Return the least part of its share that a split gets."""
            return min(size / wanted[split] for split, size in counts(placed).items())

        self._placed = _fill(order, sizes, to_fill, fitting=False)
        is_as_named = not tied and len(sizes) >= len({name for _, name in self._sizes})
        if is_as_named or fullness(self._placed) >= 0.75:
            return
        # Joining can make one huge cluster, which belongs in train.
        self._placed = max(self._placed, _fill(order, sizes, to_fill, fitting=True), key=fullness)
        if fullness(self._placed) < 0.25:
            found = counts(self._placed)
            rows = ", ".join(f"{found[split]:,} in {split}" for split in self._shares)
            raise InputError(
                f"The groups cannot fill the splits that {option('split')} asks for: the largest "
                f"has {max(sizes.values()):,} of {sizes.total():,} rows, which leaves {rows}. "
                f"{why} Group by another column, or give each split its own file."
            )

    def _require_enough(self, groups: int, needed: int, why: str) -> None:
        if groups < needed:
            raise InputError(f"{groups} groups cannot fill {len(self._shares)} splits. {why}")

    def split_of(self, split: str, first: str) -> str:
        """Return where a row goes that was added under ``split``."""
        if split != "train" or not self._placed:
            return split
        return self._placed.get(self._clusters.of(row_keys(first)[0]), split)

    def is_held_out(self, first: str, group: str | None, second: str | None) -> bool:
        """Say whether a row that was not added would, in train, leak another split."""
        return any(
            key in self._supplied
            or key in self._supplied_groups
            or self._clusters.of(key) in self._placed
            for key in self._keys(first, group, second)
        )
