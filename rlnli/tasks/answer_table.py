"""A model's answers in a table file, each beside the cells of the row that it is for."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Any

import pyarrow as pa

from rlnli.data.records import class_names
from rlnli.data.rows.columns import column_key, is_id
from rlnli.data.rows.pairs import item_rows
from rlnli.data.rows.row import Row
from rlnli.data.rows.tables import CheckHeader, Form
from rlnli.support.table_files import Key, write_table
from rlnli.tasks.predicting import Model
from rlnli.tasks.source import Source

Cells = dict[Key, Any]
_TEXTS = ("text", "text_a", "text_b")
_ADDED = -1  # In a key, where a repeated name of the user's has its position.


def _cells(row: Row) -> Cells:
    """Names may repeat in a header, and a row may go on past it."""
    cells: Cells = {}
    for position, value in enumerate(row.values):
        is_named = position < len(row.columns)
        if is_named or value:
            name = row.columns[position] if is_named else ""
            cells[(name, position) if name in cells or not is_named else name] = value
    return cells | {name: None for name in row.columns if name not in cells}


def _of_table(model: Model[Any], source: Source) -> Iterator[tuple[Cells, Any]]:
    """Read the table once more, in the way that the model has asked for it."""
    table, asked = source.table, []
    assert table

    def noted(form: Form, check: CheckHeader) -> Iterator[Row]:
        asked.append((form, check))
        return table.rows(form, check)

    answers = model.answers(replace(source, table=replace(table, rows=noted)))
    first = list(islice(answers, 1))
    form, check = asked[-1]
    rows = table.rows(form, check)
    if form in ("pairs", "texts"):
        columns = replace(source.options.columns, single=form == "texts")
        rows = item_rows(rows, replace(source.options, columns=columns), labelled=True)
    return zip(map(_cells, rows), chain(first, answers), strict=True)


def _of_corpus(source: Source) -> Iterator[Cells]:
    """A corpus's tokens and annotations are ours, and are left out."""
    assert source.corpus is not None
    records = source.corpus[source.split]
    labels = dict(enumerate(class_names(records.features)))
    if not labels:  # Then a record may have several answers, and their ids must do.
        yield from repeat({})
    names = [name for name in ("id", "group", *_TEXTS, "label") if name in records.features]
    for record in records.select_columns(names).with_format(None):
        yield record | {"label": labels.get(record["label"])}


def _with_own_cells(model: Model[Any], source: Source) -> Iterator[tuple[Cells, Any]]:
    if source.table:
        return _of_table(model, source)
    if source.corpus is not None:
        return zip(_of_corpus(source), model.answers(source), strict=False)
    given: Iterator[Cells] = (
        {"text": item} if isinstance(item, str) else {"text_a": item[0], "text_b": item[1]}
        for item in source.texts
    )
    return zip(given, model.answers(source), strict=True)


def _joined(model: Model[Any], source: Source) -> Iterator[Cells]:
    chosen, has_ids = column_key(source.options.columns.id or "id"), None
    for own, answer in _with_own_cells(model, source):
        if has_ids is None:
            names = [key for key in own if isinstance(key, str)]
            has_ids = any(is_id(name) or column_key(name) == chosen for name in names)
        added = model.cells(answer)
        identifier = added.pop("id")
        if "text" in own and own["text"] == added.get("text"):
            added.pop("text", None)
        row: Cells = {} if has_ids else {("id", _ADDED): identifier}
        yield row | own | {(name, _ADDED): value for name, value in added.items()}


def write_answers(path: Path, model: Model[Any], source: Source) -> int:
    """Write a row for each answer, and count them. A name of ours gives way to the user's."""
    types: dict[Any, pa.DataType] = {("reason", _ADDED): pa.string()}
    if source.table:
        types |= source.table.types()
    return write_table(path, _joined(model, source), types=types)
