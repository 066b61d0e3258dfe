"""The votes in a row's cells: labels, lists of labels, or counts."""

import ast
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pipelines.readers.labels import LabelRules, spelling
from rlnli.errors import InputError

_MOST_VOTES = 1_000_000

Votes = tuple[object, int]  # A label as it was written, and how many chose it.


def _count(value: object, place: str) -> int:
    count = spelling(value) or "0"
    if not (count.isdecimal() and len(count) < 10 and int(count) <= _MOST_VOTES):
        raise InputError(f"{place}: '{value}' is not a whole count of votes up to {_MOST_VOTES:,}.")
    return int(count)


def _printed_collection(text: str, place: str) -> Any:
    """Read a list, tuple, array or Counter as Python printed it into a CSV cell."""
    source = re.sub(r"\b(?:nan|NaN|null)\b(?![\"'])", "None", text.removeprefix("Counter"))
    # numpy leaves out the commas, and Python would read its strings as one.
    source = re.sub(r"(?<=['\d])\s+(?=['\d])", ", ", source) if "," not in source else source
    try:
        return ast.literal_eval(source)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError) as error:
        raise InputError(f"{place}: cannot read the votes {text[:60]}.") from error


def _votes_in(cell: Any, place: str, *, alone: bool) -> Iterator[Votes]:
    if isinstance(cell, str) and cell.strip().startswith(("[", "{", "('", '("', "Counter(")):
        cell = _printed_collection(cell.strip(), place)
    elif isinstance(cell, str) and alone:
        cell = re.split("[;,|]", cell)
    if isinstance(cell, Mapping):
        yield from ((label, _count(count, place)) for label, count in cell.items())
    else:
        yield from ((label, 1) for label in (cell if isinstance(cell, list | tuple) else [cell]))


def read_votes(
    columns: Sequence[str], cells: Sequence[Any], rules: LabelRules, place: str, *, chosen: bool
) -> list[Votes]:
    """Read a row's vote cells. ``chosen`` says that the user named their columns."""
    names = [spelling(column) for column in columns]
    if len(names) > 1 and all(map(rules.is_known_label, names)):
        return [(name, _count(cell, place)) for name, cell in zip(names, cells, strict=False)]
    votes = [vote for cell in cells for vote in _votes_in(cell, place, alone=len(names) == 1)]
    if names == ["votes"] and not chosen and any(spelling(vote).isdecimal() for vote, _ in votes):
        raise InputError(
            f"{place}: the numbers under 'votes' could be labels or counts. If they are "
            'labels, pass --votes votes. Write counts as {"label": count}.'
        )
    return votes
