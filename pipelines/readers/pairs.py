"""Pairs of texts, with their labels and votes, from the rows of a table."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from pipelines.readers.candidates import row_per_candidate
from pipelines.readers.columns import ColumnChoices, Layout, find_layout, has_column
from pipelines.readers.labels import NLI_LABELS, NONE, LabelRules
from pipelines.readers.tables import Row, read_rows
from pipelines.readers.votes import Votes, read_votes
from rlnli.data.pair_tasks import PairTask
from rlnli.data.records import check_text
from rlnli.errors import InputError
from rlnli.files import Source


@dataclass(frozen=True)
class ReadOptions:
    columns: ColumnChoices = field(default_factory=ColumnChoices)
    # None leaves labels and votes unread, as prediction does.
    rules: LabelRules | None = None
    encoding: str = "utf-8"
    task: PairTask = "nli"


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
        # If the labels start earlier or later, a field is missing or a text was cut in two.
        if len(tail) > 1 and tail[0] in NLI_LABELS and values[first_vote - 1] not in NLI_LABELS:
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


def _name(value: object, rules: LabelRules, place: str) -> str | None:
    if isinstance(value, list | Mapping):
        raise InputError(f"{place}: a label is expected, not {str(value)[:60]}. See --votes.")
    return rules.name(value)


def _add_labels(pair: Pair, gold: object, votes: Iterable[Votes], rules: LabelRules) -> None:
    for label, count in votes:
        name = _name(label, rules, pair.place)
        if name is None:
            pair.ignored_labels += count
        elif count and name not in ("", NONE):
            pair.votes[name] += count
    name = _name(gold, rules, pair.place)
    pair.ignored_labels += name is None
    pair.gold = None if name == NONE else name


def _text(cell: object, place: str) -> str:
    """Null is an empty text, as it would be had the same table been saved as CSV."""
    return "" if cell is None else check_text(cell, place).strip()


def _optional_text(cell: object) -> str | None:
    return None if cell is None else str(cell).strip() or None


def _layout(row: Row, options: ReadOptions) -> Layout:
    try:
        return find_layout(row.columns, options.columns, options.task)
    except InputError as error:
        raise type(error)(f"{row.place}: {error}") from error


def _pair(row: Row, options: ReadOptions) -> Pair:
    layout = _layout(row, options)
    cells, vote_cells = _cells(row, layout, labelled=options.rules is not None)
    a, b = (
        _text(cells[role], f"{row.place}, '{row.columns[layout.roles[role]]}'")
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
        columns = [row.columns[n] for n in layout.votes]
        chosen = bool(options.columns.votes)
        votes = read_votes(columns, vote_cells, options.rules, row.place, chosen=chosen)
        _add_labels(pair, cells.get("label"), votes, options.rules)
    return pair


def pairs_of(rows: Iterable[Row], options: ReadOptions) -> Iterator[Pair]:
    """A JSON row may leave out the key of a label or an annotator, so long as some row has it."""
    optional = [*options.columns.votes, *filter(None, [options.columns.label])]
    never_seen, first = set(optional), None
    for row in row_per_candidate(rows, options.columns, labelled=options.rules is not None):
        first = first or row
        absent = [name for name in optional if not has_column(row.columns, name)]
        never_seen.intersection_update(absent)
        values = [*row.values, *[None] * len(absent)]
        yield _pair(Row(row.place, (*row.columns, *absent), values), options)
    if first and never_seen:
        _layout(first, options)  # Raises, naming the column.


def read_pairs(source: Source, options: ReadOptions) -> Iterator[Pair]:
    check_header = partial(find_layout, choices=options.columns)
    rows = read_rows(source, encoding=options.encoding, check_header=check_header, of_pairs=True)
    yield from pairs_of(rows, options)


def comparable(text: str) -> str:
    """Return a text's letters and digits, by which its raw and tokenised copies are equal."""
    return re.sub(r"[\W_]+", "", text.casefold()) or text
