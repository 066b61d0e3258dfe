"""Dividing one file into train, dev and test."""

import hashlib
import re
from collections.abc import Collection, Mapping

from rlnli.errors import InputError

_SPLITS = ("train", "dev", "test")


def parse_shares(text: str) -> dict[str, float]:
    """Read ``80/10/10`` or ``90/10`` as shares that sum to one, leaving out any zero."""
    if re.fullmatch(r"\d*\.?\d+(/\d*\.?\d+){1,2}", text):
        parts = [float(part) for part in text.split("/")]
        if parts[0] and any(abs(sum(parts) / whole - 1) < 1e-6 for whole in (1, 100)):
            named = zip(_SPLITS, parts, strict=False)
            return {split: part / sum(parts) for split, part in named if part}
    raise InputError(f"--split takes percentages that add up to 100, like 80/10/10, not '{text}'.")


def check_split(text: str | None, given: Collection[str]) -> None:
    """Refuse a ``--split`` that does not fit the splits that are given."""
    if text and "train" not in given:
        raise InputError("--split divides the rows of --train, which is missing.")
    for split in parse_shares(text) if text else ():
        if split != "train" and split in given:
            raise InputError(f"--split {text} would make a second {split} split.")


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


def split_groups(
    sizes: Mapping[str, int], shares: Mapping[str, float], seed: int
) -> dict[str, str]:
    """Place whole groups so that each split comes close to its share of rows, and none is empty."""
    if len(sizes) < len(shares):
        raise InputError(
            f"{len(sizes)} groups cannot fill {len(shares)} splits. Pairs stay together by their "
            "first text or by the column that --group-by names, and roles by their document."
        )
    total = sum(sizes.values())
    groups = sorted(sizes, key=lambda group: stable_position(group, seed))
    placed = {}
    for filled, split in enumerate(reversed(list(shares)[1:]), start=1):
        room = shares[split] * total
        while len(groups) > len(shares) - filled:
            group = groups.pop()
            placed[group] = split
            room -= sizes[group]
            if room <= sizes[groups[-1]] / 2:
                break
    return placed | dict.fromkeys(groups, "train")
