"""Finding a table's header, and telling it when it comes again."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from rlnli.data.rows.columns import Layout, MissingColumn, column_key
from rlnli.data.rows.row import check_width
from rlnli.errors import InputError
from rlnli.support.limits import MAX_COLUMNS

LINES_SEARCHED = 30
_LONGEST_USUAL_NAME, _LONGEST_NAME = 30, 10_000

# Raises InputError unless the names include the columns that the caller needs.
CheckHeader = Callable[[tuple[str, ...]], object]


class Candidate(NamedTuple):
    place: str
    number: int  # Of its line or row, from 1.
    names: tuple[str, ...]
    separator: str = ""


def _are_triples(rows: Sequence[Sequence[str]]) -> bool:
    named = any("neg" in name.lower() for name in rows[0][2:])
    return len(rows[0]) == 3 and (named or all(" " in cell for row in rows[:3] for cell in row))


def find_header(candidates: Iterable[Candidate], check: CheckHeader) -> Candidate | InputError:
    """Return the first that names the columns needed, or else the fault of the likeliest."""
    faults: list[tuple[Candidate, InputError]] = []
    cells = 0
    for candidate in candidates:
        if (cells := cells + len(candidate.names)) > 3 * MAX_COLUMNS:
            break
        try:
            # A row that is too wide is refused if it is the header, which its start tells.
            names = candidate.names[: 100 if len(candidate.names) > MAX_COLUMNS else None]
            check(tuple(name[:_LONGEST_NAME] for name in names))
        except InputError as error:
            faults.append((candidate, error))
        else:
            check_width(candidate.place, len(candidate.names))
            return candidate

    def unlikeliness(fault: tuple[Candidate, InputError]) -> tuple[int, ...]:
        # In text, the first line with several cells, split the way that gives most.
        _, number, names, separator = fault[0]
        filled = sum(map(bool, names))
        return (filled < 2, number, -filled) if separator else (-filled, number)

    likeliest, fault = min(faults, key=unlikeliness)
    check_width(likeliest.place, len(likeliest.names))
    message = f"{likeliest.place}: {fault}"
    rows = [row.names for row, _ in faults if row.separator == likeliest.separator]
    if isinstance(fault, MissingColumn) and _are_triples(rows[rows.index(likeliest.names) :]):
        message += (
            " Triples of a query, a right and a wrong answer are not read: write each as two "
            "rows under the header question, answer, label, with the labels 1 and 0."
        )
    return type(fault)(message)


def _spelt(cells: Iterable[Any]) -> list[str]:
    keys = [column_key(cell) if isinstance(cell, str) else "?" for cell in cells]
    while keys and not keys[-1]:
        keys.pop()
    return keys


def _layout(names: Sequence[Any], check: CheckHeader) -> Layout | None:
    if all(isinstance(name, str) for name in names):
        with suppress(InputError):
            layout = check(tuple(name.strip() for name in names))
            return layout if isinstance(layout, Layout) else None
    return None


def repeats_header(
    place: str, cells: Sequence[Any], columns: tuple[str, ...], check: CheckHeader | None = None
) -> bool:
    """Tell the header of a file that was joined on: in any spelling, or by other usual names.

    One that has the columns in another order is refused, as the rows below it would be misread.
    """
    longest = max(_LONGEST_USUAL_NAME, 2 * max(map(len, columns), default=0))
    if any(isinstance(cell, str) and len(cell) > longest for cell in cells):
        return False
    if len(columns) == 1:  # Any text may be the word that names its column.
        return [str(cell).strip("\ufeff ") for cell in cells] == list(columns)
    found, expected = _spelt(cells), _spelt(columns)
    if found == expected and any(found):
        return True
    is_header = any(found) and sorted(found) == sorted(expected)
    if check and not is_header and (layout := _layout(cells, check)):
        first = _layout(columns, check)
        # Two usual names alone may be a pair of texts, such as 'Question' and 'Answer'.
        if (
            first
            and layout.roles.keys() == first.roles.keys()
            and len(first.roles) + len(first.votes) > 2
        ):
            if (layout.roles, layout.votes) == (first.roles, first.votes):
                return True
            is_header = True
    if is_header:
        raise InputError(
            f"{place}: another header, with its columns in another order. Give the rows below it "
            "as a file of their own."
        )
    return False
