"""Pairs of texts, with their labels and votes, from the rows of a table."""

import ast
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from pipelines.readers.columns import ColumnChoices, Layout, find_layout
from pipelines.readers.labels import NLI_LABELS, LabelRules, spelling
from pipelines.readers.tables import Row, read_rows
from rlnli.data.records import check_text
from rlnli.errors import InputError
from rlnli.files import Source

_MOST_VOTES = 1_000_000


@dataclass(frozen=True)
class ReadOptions:
    columns: ColumnChoices = field(default_factory=ColumnChoices)
    # None leaves labels and votes unread, as prediction does.
    rules: LabelRules | None = None
    encoding: str = "utf-8"


@dataclass
class Pair:
    place: str
    id: str | None
    text_a: str
    text_b: str
    group: str | None
    parses: dict[str, str]  # By role: parse_a, binary_parse_b, ...
    # "" leaves the gold label to the votes; None says that there is none.
    gold: str | None = ""
    votes: Counter[str] = field(default_factory=Counter)
    ignored_labels: int = 0


def _cells(row: Row, layout: Layout, *, labelled: bool) -> tuple[dict[str, Any], list[Any]]:
    """Return a row's cells by role, and its vote cells, after checking how many there are."""
    values, columns = row.values, row.columns
    if layout.votes_then_gold and len(values) != len(columns):
        first_vote = layout.votes[0]
        tail = [value for value in values[first_vote:] if value.strip()]
        # A label just before the votes means that a field is missing and the rest moved up.
        if len(tail) > 1 and values[first_vote - 1] not in NLI_LABELS:
            cells = {role: values[n] for role, n in layout.roles.items() if n < first_vote}
            return cells | {"label": tail[-1]}, tail[:-1]
    needed = ("text_a", "text_b", "label") if labelled else ("text_a", "text_b")
    missing = [
        columns[n] for role, n in layout.roles.items() if role in needed and n >= len(values)
    ]
    if missing:
        raise InputError(
            f"{row.place}: {len(values)} fields, and the header has {len(columns)}: "
            f"nothing is left for '{missing[0]}'."
        )
    named = max(n for n, name in enumerate(columns) if name) + 1
    if any(str(value).strip() for value in values[named:]):
        raise InputError(
            f"{row.place}: {len(values)} fields, and the header has {named}. "
            "A text that holds the separator needs quotes."
        )
    cells = {role: values[n] for role, n in layout.roles.items() if n < len(values)}
    return cells, [values[n] for n in layout.votes if n < len(values)]


def _count(value: object, place: str) -> int:
    count = spelling(value) or "0"
    if not (count.isdecimal() and len(count) < 10 and int(count) <= _MOST_VOTES):
        raise InputError(f"{place}: '{value}' is not a whole count of votes up to {_MOST_VOTES:,}.")
    return int(count)


def _votes_in(cell: Any, place: str, *, alone: bool) -> Iterator[tuple[object, int]]:
    """Yield ``(label, count)`` from a label, a list of labels or a mapping of counts."""
    if isinstance(cell, str) and cell.lstrip()[:1] in ("[", "{"):
        try:
            # numpy writes its lists without commas, which Python would read as one long string.
            cell = ast.literal_eval(re.sub(r"'\s+'", "', '", cell.strip()))
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError) as error:
            raise InputError(f"{place}: cannot read the votes {cell[:60]}.") from error
    elif isinstance(cell, str) and alone:
        cell = re.split("[;,|]", cell)
    if isinstance(cell, Mapping):
        yield from ((label, _count(count, place)) for label, count in cell.items())
    else:
        yield from ((label, 1) for label in (cell if isinstance(cell, list) else [cell]))


def _name(value: object, rules: LabelRules, place: str) -> str:
    if isinstance(value, list | Mapping):
        raise InputError(f"{place}: a label is expected, not {str(value)[:60]}. See --votes.")
    return rules.name(value)


def _add_labels(
    pair: Pair, gold: object, votes: Iterable[tuple[object, int]], rules: LabelRules
) -> None:
    for label, count in votes:
        name = _name(label, rules, pair.place)
        if rules.is_ignored(name):
            pair.ignored_labels += count
        elif count and not rules.is_blank(name):
            pair.votes[name] += count
    name = _name(gold, rules, pair.place)
    pair.ignored_labels += rules.is_ignored(name)
    pair.gold = None if name and (rules.is_blank(name) or rules.is_ignored(name)) else name


def _vote_entries(
    row: Row, layout: Layout, cells: list[Any], *, chosen: bool
) -> list[tuple[object, int]]:
    names = [spelling(row.columns[n]) for n in layout.votes]
    if len(names) > 1 and set(names) <= set(NLI_LABELS):  # A column of counts per label.
        return [(name, _count(cell, row.place)) for name, cell in zip(names, cells, strict=False)]
    alone = len(names) == 1 and not layout.votes_then_gold
    entries = [entry for cell in cells for entry in _votes_in(cell, row.place, alone=alone)]
    if names == ["votes"] and not chosen and any(spelling(vote).isdecimal() for vote, _ in entries):
        raise InputError(
            f"{row.place}: the numbers under 'votes' could be labels or counts. If they are "
            'labels, pass --votes votes. Write counts as {"label": count}.'
        )
    return entries


def _optional_text(cell: object) -> str | None:
    return None if cell is None else str(cell).strip() or None


def _pair(row: Row, options: ReadOptions) -> Pair:
    try:
        layout = find_layout(row.columns, options.columns)
    except InputError as error:
        raise InputError(f"{row.place}: {error}") from error
    cells, vote_cells = _cells(row, layout, labelled=options.rules is not None)
    a, b = (
        check_text(cells[role], f"{row.place}, '{row.columns[layout.roles[role]]}'").strip()
        for role in ("text_a", "text_b")
    )
    pair = Pair(
        place=row.place,
        id=_optional_text(cells.get("id")),
        text_a=a,
        text_b=b,
        group=_optional_text(cells.get("group_by")),
        parses={role: str(cell) for role, cell in cells.items() if "parse" in role and cell},
    )
    if options.rules is not None:
        votes = _vote_entries(row, layout, vote_cells, chosen=bool(options.columns.votes))
        _add_labels(pair, cells.get("label"), votes, options.rules)
    return pair


def pairs_of(rows: Iterable[Row], options: ReadOptions) -> Iterator[Pair]:
    return (_pair(row, options) for row in rows)


def read_pairs(source: Source, options: ReadOptions) -> Iterator[Pair]:
    check_header = partial(find_layout, choices=options.columns)
    yield from pairs_of(
        read_rows(source, encoding=options.encoding, check_header=check_header), options
    )


def comparable(text: str) -> str:
    """Return a text's letters and digits, by which its raw and tokenised copies are equal."""
    return re.sub(r"[\W_]+", "", text.casefold()) or text
