"""Pairs of texts, with their labels and votes, from the rows of a table."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import Any

from pipelines.readers.candidates import row_per_candidate
from pipelines.readers.columns import (
    ColumnChoices,
    Layout,
    find_layout,
    has_column,
    usual_annotator,
)
from pipelines.readers.items import Pair, one_per_item, tally
from pipelines.readers.label_studio import rows_of_tasks
from pipelines.readers.labels import NLI_LABELS, spelling
from pipelines.readers.notices import say_once
from pipelines.readers.options import ReadOptions
from pipelines.readers.shares import with_whole_counts
from pipelines.readers.tables import Row, read_rows
from pipelines.readers.votes import MOST_VOTES, annotators_vote, optional_text, read_votes
from rlnli.data.records import check_text
from rlnli.errors import InputError
from rlnli.files import Source

_ROWS_SEARCHED_FOR_ANNOTATOR = 100  # In JSON, a row without a vote may lack the key.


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


def _text(cell: object, place: str) -> str:
    """Null is an empty text, as it would be had the same table been saved as CSV."""
    return "" if cell is None else check_text(cell, place).strip()


def _vote_count(cell: object, place: str) -> int | None:
    count = spelling(cell) or "0"
    if not (count.isdecimal() and len(count) < 10 and int(count) <= MOST_VOTES):
        raise InputError(f"{place}: '{cell}' is not a whole count of votes up to {MOST_VOTES:,}.")
    return int(count) or None


def _layout(row: Row, options: ReadOptions) -> Layout:
    try:
        return find_layout(row.columns, options.columns, options.task)
    except InputError as error:
        raise type(error)(f"{row.place}: {error}") from error


def _pair(row: Row, options: ReadOptions, number: int = 0) -> Pair:
    layout = _layout(row, options)
    cells, vote_cells = _cells(row, layout, labelled=options.rules is not None)
    a, b = (
        _text(cells[role], f"{row.place}, '{row.columns[layout.roles[role]]}'")
        for role in ("text_a", "text_b")
    )
    pair = Pair(
        place=row.place,
        row=number,
        id=optional_text(cells.get("id")),
        text_a=a,
        text_b=b,
        group=optional_text(cells.get("group_by")),
        parses={role: str(cell) for role, cell in cells.items() if "parse" in role and cell},
    )
    if options.rules is None:
        return pair
    pair.written_gold, pair.is_one_vote = cells.get("label"), "annotator" in layout.roles
    if pair.is_one_vote:
        pair.written_votes = annotators_vote(
            vote_cells, cells.get("annotator"), options.rules, row.place
        )
        return pair
    if layout.has_unread_counts:
        say_once(
            "The columns named after the labels are not read. If they hold the votes, pass "
            f"--votes {' '.join(NLI_LABELS)}.",
            logging.WARNING,
        )
    columns, chosen = [row.columns[n] for n in layout.votes], bool(options.columns.votes)
    pair.written_votes = read_votes(columns, vote_cells, options.rules, row.place, chosen=chosen)
    if any(vote.amount for vote in pair.written_votes):
        given = options.columns.vote_count or ""
        count = given if given.isdecimal() else cells.get("vote_count")
        pair.vote_count = _vote_count(count, row.place)
    return pair


def _pair_per_row(rows: Iterable[Row], options: ReadOptions) -> Iterator[Pair]:
    """A JSON row may leave out the key of a label or an annotator, so long as some row has it."""
    choices, labelled = options.columns, options.rules is not None
    optional = [*choices.votes, *filter(None, [choices.label, choices.annotator])]
    never_seen, first = set(optional), None
    rows = rows_of_tasks(rows, choices.votes if labelled else None)
    for number, row in enumerate(row_per_candidate(rows, choices, labelled=labelled), start=1):
        first = first or row
        absent = [name for name in optional if not has_column(row.columns, name)]
        never_seen.intersection_update(absent)
        values = [*row.values, *[None] * len(absent)]
        yield _pair(Row(row.place, (*row.columns, *absent), values), options, number)
    if first and never_seen:
        _layout(first, options)  # Raises, naming the column.


def _are_votes(rows: list[Row], annotator: str, options: ReadOptions) -> bool:
    """Tell a row for each vote from a row for each item that also says who labelled it."""
    columns = ColumnChoices(options.columns.text_a, options.columns.text_b, id=annotator)
    named = [row for row in rows if annotator in row.columns]
    pairs = [_pair(row, ReadOptions(columns)) for row in named]
    voters = {(pair.key, spelling(pair.id)) for pair in pairs if pair.text_a and pair.text_b}
    continuing = sum(not (pair.text_a or pair.text_b) and bool(pair.id) for pair in pairs)
    has_votes = len(options.columns.votes) > 1 or (
        not options.columns.votes and _layout(named[0], options).votes
    )
    return not has_votes and (len(voters) > len(dict(voters)) or continuing >= max(len(voters), 1))


def _with_annotator(rows: Iterable[Row], options: ReadOptions) -> tuple[Iterable[Row], ReadOptions]:
    rest = iter(rows)
    head = list(islice(rest, _ROWS_SEARCHED_FOR_ANNOTATOR))
    annotator = next(filter(None, (usual_annotator(row.columns) for row in head)), None)
    if annotator is None or options.columns.annotator:
        return chain(head, rest), options
    whole = [*head, *rest]
    if not _are_votes(whole, annotator, options):
        return whole, options
    say_once(f"{head[0].place} and on: each row is read as one vote by its '{annotator}'.")
    return whole, replace(options, columns=replace(options.columns, annotator=annotator))


def pairs_of(rows: Iterable[Row], options: ReadOptions) -> Iterator[Pair]:
    """Yield each item once. Where labels are not read, each row is an item."""
    if options.rules is None:
        return _pair_per_row(rows, options)
    strict = bool(options.columns.annotator or options.columns.id)
    pairs = with_whole_counts(_pair_per_row(*_with_annotator(rows, options)))
    return map(partial(tally, rules=options.rules), one_per_item(pairs, strict_ids=strict))


def read_pairs(source: Source, options: ReadOptions) -> Iterator[Pair]:
    check_header = partial(find_layout, choices=options.columns)
    rows = read_rows(
        source,
        encoding=options.encoding,
        check_header=check_header,
        of_pairs=True,
        sheet=options.sheet,
    )
    yield from pairs_of(rows, options)
