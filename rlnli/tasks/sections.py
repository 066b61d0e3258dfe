"""Which rows an explanation shows."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

MISTAKES = "The most confident mistakes"


class Section(NamedTuple):
    title: str
    total: int  # Of the rows that belong in it, shown or not.
    cases: Sequence[object]  # Each names its ``template``.


def highest_first(values: np.ndarray, chosen: np.ndarray) -> list[int]:
    return np.flatnonzero(chosen)[np.argsort(-values[chosen], kind="stable")].tolist()


def sections(
    ranked: Mapping[str, Sequence[int]], n_rows: int, limit: int, case: Callable[[int], object]
) -> list[Section]:
    """Let the rankings take turns, each row once, and fill what room is left in the rows' order."""
    shown: dict[int, str] = {}
    for turn in range(max(map(len, ranked.values()))):
        for title, rows in ranked.items():
            if turn < len(rows) and len(shown) < limit:
                shown.setdefault(rows[turn], title)
    rest = "Other rows" if shown else "Rows"
    others = [row for row in range(n_rows) if row not in shown]
    shown |= dict.fromkeys(others[: limit - len(shown)], rest)
    return [
        Section(title, len(rows), [case(row) for row in shown if shown[row] == title])
        for title, rows in {**ranked, rest: others}.items()
        if title in shown.values()
    ]
