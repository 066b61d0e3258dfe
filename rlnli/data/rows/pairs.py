"""Pairs of texts or single texts, with their labels and votes, from the rows of a table."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain

from rlnli.data.rows.argilla import with_whole_responses
from rlnli.data.rows.candidates import row_per_candidate
from rlnli.data.rows.columns import (
    ColumnChoices,
    Layout,
    MissingColumn,
    find_layout,
    named_position,
    usual_annotator,
)
from rlnli.data.rows.items import Pair, one_per_item, tally
from rlnli.data.rows.label_studio import rows_of_tasks
from rlnli.data.rows.mturk import numbered_items, row_per_item
from rlnli.data.rows.options import ReadOptions
from rlnli.data.rows.prodigy import with_answer_as_status
from rlnli.data.rows.row import Row
from rlnli.data.rows.row_reader import RowReader, cell_at
from rlnli.data.rows.shares import with_whole_counts
from rlnli.data.rows.tables import Table
from rlnli.data.rows.vote_rows import with_annotator
from rlnli.data.rows.votes import optional_id
from rlnli.errors import InputError


def _marked_if_single_votes(pairs: Iterator[Pair]) -> Iterator[Pair]:
    """Under one column of votes, rows that all hold one nameless vote are joined by their texts."""
    single = []
    for pair in pairs:
        single.append(pair)
        votes = pair.written_votes
        if len(votes) > 1 or any(vote.amount or vote.annotator for vote in votes):
            return chain(single, pairs)
    for pair in single:
        pair.is_one_vote = True
    return iter(single)


def item_rows(rows: Iterable[Row], options: ReadOptions, *, labelled: bool) -> Iterator[Row]:
    """Spread rows that hold several items, or hold one nested, into a plain row for each."""
    choices = options.columns
    rows = rows_of_tasks(row_per_item(rows, choices), choices.votes if options.rules else None)
    return row_per_candidate(rows, choices, labelled=labelled)


def _flattened(rows: Iterable[Row], options: ReadOptions) -> Iterator[Row]:
    rows = item_rows(rows, options, labelled=options.rules is not None)
    return with_answer_as_status(rows, options.columns)


def pairs_of(rows: Iterable[Row], options: ReadOptions) -> Iterator[Pair]:
    """Yield each item once, whatever the rows came from. Without labels, each row is an item."""
    choices, rules, rows = options.columns, options.rules, _flattened(rows, options)
    if rules is None:
        return RowReader(options).pairs(rows)
    rows, options = with_annotator(with_whole_responses(rows), options)
    pairs = with_whole_counts(RowReader(options).pairs(rows))
    if len(choices.votes) == 1:
        pairs = _marked_if_single_votes(pairs)
    items = one_per_item(pairs, strict_ids=bool(choices.annotator or choices.id))
    return map(partial(tally, rules=rules), items)


def _rows(table: Table, choices: ColumnChoices) -> Iterator[Row]:
    def check_header(columns: tuple[str, ...]) -> None:
        if not numbered_items(columns, choices.of_texts):
            find_layout(columns, choices)

    return table.rows("texts" if choices.single else "pairs", check_header)


def pairs_in(table: Table, options: ReadOptions) -> Iterator[Pair]:
    yield from pairs_of(_rows(table, options.columns), options)


def count_items(table: Table, options: ReadOptions) -> int:
    """Count what ``pairs_in`` yields when it reads no labels."""
    return sum(1 for _ in _flattened(_rows(table, options.columns), options))


def annotators_in(table: Table, options: ReadOptions, column: str) -> Iterator[str | None]:
    """Yield a name or None for each of those. A JSON row may lack the key, if another has it."""
    positions: dict[tuple[str, ...], int | None] = {}
    fault = None
    for row in _flattened(_rows(table, options.columns), options):
        if row.columns not in positions:
            try:
                positions[row.columns] = named_position(row.columns, column, "annotator", "")
            except MissingColumn as error:
                positions[row.columns], fault = None, fault or f"{row.place}: {error}"
        yield optional_id(cell_at(row, positions[row.columns]))
    if fault and set(positions.values()) == {None}:
        raise InputError(fault)


def usual_annotator_in(table: Table, options: ReadOptions) -> str | None:
    row = next(_flattened(_rows(table, options.columns), options), None)
    with suppress(InputError):  # Two columns of that name do no harm while neither is read.
        return None if row is None else usual_annotator(row.columns)
    return None


def first_with_texts(
    table: Table, choices: ColumnChoices, *, single: bool
) -> tuple[tuple[str, ...], Layout] | None:
    """Return the columns and roles of a table's first row, if it has a single text or a pair."""
    # A column that is named as the label or a vote is no text.
    named = replace(choices.of_texts, label=choices.label, votes=choices.votes, single=single)
    options = ReadOptions(named)
    try:
        row = next(_flattened(_rows(table, named), options), None)
        return None if row is None else (row.columns, RowReader(options).layout(row))
    except InputError:
        return None


def has_single_texts(table: Table, choices: ColumnChoices) -> bool:
    """Say whether a table's first row cannot be read as a pair, and can as a single text."""
    if choices.text_a or choices.text_b:
        return choices.single
    is_pair = first_with_texts(table, choices, single=False)
    return not is_pair and bool(first_with_texts(table, choices, single=True))
