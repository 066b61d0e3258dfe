"""Single texts from the rows of a table."""

from collections.abc import Iterator
from typing import Any

from rlnli.data.records import check_text
from rlnli.data.rows.options import ReadOptions
from rlnli.data.rows.row import is_spreadsheet_error
from rlnli.data.rows.tables import Table
from rlnli.data.tokenizer import tokenize
from rlnli.errors import InputError, suggest
from rlnli.support.notices import say_once


def single_record(identifier: str, text: str, place: str) -> dict[str, Any]:
    tokens, offsets = tokenize(check_text(text, place))
    return {"id": identifier, "text": text, "tokens": tokens, "offsets": offsets}


def _position(columns: tuple[str, ...], name: str) -> int | None:
    if name in columns:
        return columns.index(name)
    spelt = [column.strip().lower() for column in columns]
    return spelt.index(name.lower()) if name.lower() in spelt else None


def _texts(table: Table, options: ReadOptions) -> Iterator[tuple[str, Any, str]]:
    """Yield each text's id, the text and its place."""
    name, id_column = options.columns.text_a or "text", options.columns.id

    def text_position(columns: tuple[str, ...]) -> int:
        position = _position(columns, name)
        if position is None:
            raise InputError(
                f"no column '{name}'. Name the texts' column. {suggest(name, columns)}"
            )
        return position

    errors = 0
    rows = table.rows("table", text_position)
    for number, row in enumerate(rows, start=1):
        if len(row.values) != len(row.columns):
            raise InputError(
                f"{row.place}: {len(row.values)} fields under {len(row.columns)} column names."
            )
        try:
            text = row.values[text_position(row.columns)]
        except InputError as error:
            raise InputError(f"{row.place}: {error}") from error
        at = _position(row.columns, id_column or "id")
        if id_column and at is None:
            raise InputError(
                f"{row.place}: no column '{id_column}'. {suggest(id_column, row.columns)}"
            )
        given = None if at is None else row.values[at]
        if is_spreadsheet_error(text):
            errors, text = errors + 1, ""
        yield str((row.number or number) if given in (None, "") else given), text, row.place
    if errors:
        say_once(f"{table}: {errors:,} spreadsheet errors, such as #N/A, are read as empty texts.")


def text_records(table: Table, options: ReadOptions) -> Iterator[dict[str, Any]]:
    """Yield tokenised records, but only after the whole table has been read without a fault."""
    if not sum(check_text(text, place) is text for _, text, place in _texts(table, options)):
        raise InputError(f"{table} holds no texts.")
    return (single_record(*item) for item in _texts(table, options))
