"""Shares of the votes, turned into counts."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

import numpy as np

from rlnli.data.rows.items import Pair
from rlnli.errors import InputError
from rlnli.support.notices import say_once
from rlnli.support.wording import option

_ROUNDING = 0.005  # Of shares written with two decimals.
_MOST_ASSUMED = 100

Kind = Literal["none", "counts", "shares", "either"]


def _amounts(pair: Pair) -> np.ndarray:
    return np.array([vote.amount for vote in pair.written_votes if vote.amount is not None])


def _kind(pair: Pair) -> Kind:
    """1, 0, 0 and 60, 40 could be counts or shares. The rest of the file tells."""
    amounts = [vote.amount for vote in pair.written_votes if vote.amount]
    if not amounts:
        return "none"
    total = sum(amounts)
    is_all = min(abs(total - 1), abs(total / 100 - 1)) <= _ROUNDING * (len(pair.written_votes) + 1)
    if not any(amount % 1 for amount in amounts):
        if not is_all or total == pair.vote_count:
            return "counts"
        return "shares" if pair.vote_count else "either"
    if not is_all:
        raise InputError(
            f"{pair.place}: the votes are not whole counts, and as shares they add up to "
            f"{total:.4g}, not to 1 or 100."
        )
    return "shares"


def _fewest_votes(shares: Sequence[np.ndarray]) -> int:
    distinct = np.unique(np.concatenate(shares))
    fitting = (
        total
        for total in range(1, _MOST_ASSUMED)
        if np.abs(distinct - (distinct * total).round() / total).max() <= _ROUNDING + 1e-9
    )
    return next(fitting, _MOST_ASSUMED)


def _count(pairs: Sequence[Pair]) -> None:
    shares = [row / row.sum() for row in map(_amounts, pairs)]
    unknown = [(pair, row) for pair, row in zip(pairs, shares, strict=True) if not pair.vote_count]
    assumed = _fewest_votes([row for _, row in unknown]) if unknown else 0
    if unknown:
        say_once(
            f"{unknown[0][0].place}: the file has shares and no count of votes, so each such row "
            f"is taken to have {assumed}. State the count with {option('vote_count')}.",
            logging.WARNING,
        )
    for pair, row in zip(pairs, shares, strict=True):
        total = pair.vote_count or assumed
        counts = (row * total).round()
        if pair.vote_count and np.abs(row * total - counts).max() > max(0.25, _ROUNDING * total):
            raise InputError(f"{pair.place}: {total} votes cannot give these shares.")
        whole = iter(counts.tolist())
        pair.written_votes = [
            vote if vote.amount is None else vote._replace(amount=next(whole))
            for vote in pair.written_votes
        ]


def with_whole_counts(pairs: Iterable[Pair]) -> Iterator[Pair]:
    """Rows wait only while their file has shares, or may yet turn out to."""
    waiting: list[tuple[Pair, Kind]] = []
    kinds: set[Kind] = set()
    for pair in pairs:
        kinds.add(kind := _kind(pair))
        waiting.append((pair, kind))
        if "shares" not in kinds and ("counts" in kinds or "either" not in kinds):
            yield from (pair for pair, _ in waiting)
            waiting.clear()
    if "shares" in kinds:
        _count([pair for pair, kind in waiting if kind in ("shares", "either")])
    yield from (pair for pair, _ in waiting)
