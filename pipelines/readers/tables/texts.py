"""Single texts: a line each of a plain file, or a column of a table."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from pipelines.readers.tables.files import read_rows
from pipelines.readers.treebanks.conll import FIRST_CONLLU_WORD
from rlnli.data.records import check_text
from rlnli.data.rows.options import ReadOptions
from rlnli.data.rows.row import is_spreadsheet_error
from rlnli.data.tokenizer import tokenize
from rlnli.errors import InputError, suggest
from rlnli.support.files import PARQUET_SUFFIXES, WORKBOOK_SUFFIXES, format_suffix, read_lines
from rlnli.support.notices import say_once

_TEXT_TABLES = (".jsonl", ".ndjson", ".json", ".csv", ".tsv")
_TABLES = (*_TEXT_TABLES, *PARQUET_SUFFIXES, *WORKBOOK_SUFFIXES, ".xls", ".ods")
_JSON_OBJECT = re.compile(r'\s*(?:\[\s*)?\{\s*"[^"]*"\s*:')
_TEXTS_PER_CHUNK = 16_000  # Enough jobs for eight workers.


def single_record(identifier: str, text: str, place: str) -> dict[str, Any]:
    tokens, offsets = tokenize(check_text(text, place))
    return {"id": identifier, "text": text, "tokens": tokens, "offsets": offsets}


def _position(columns: tuple[str, ...], name: str) -> int | None:
    if name in columns:
        return columns.index(name)
    spelt = [column.strip().lower() for column in columns]
    return spelt.index(name.lower()) if name.lower() in spelt else None


def _texts(path: Path, options: ReadOptions) -> Iterator[tuple[str, Any, str]]:
    """Yield each text's id, the text and its place."""
    column, encoding, id_column = options.columns.text_a, options.encoding, options.columns.id
    if column is None and id_column is None and format_suffix(path) not in _TABLES:
        has_begun = False
        for number, line in enumerate(read_lines(path, encoding), start=1):
            place = f"{path}, line {number}"
            if FIRST_CONLLU_WORD.match(line):
                raise InputError(f"{place}: this is CoNLL-U. Give a file with a text on each line.")
            if not has_begun and _JSON_OBJECT.match(line):
                raise InputError(f"{place}: this is JSON. Name the texts' key with --text-column.")
            has_begun = has_begun or line.strip() not in ("", "[")
            yield str(number), line.removesuffix("\n"), place
        return
    name = column or "text"

    def text_position(columns: tuple[str, ...]) -> int:
        position = _position(columns, name)
        if position is None:
            raise InputError(
                f"no column '{name}'. Name the texts' column. {suggest(name, columns)}"
            )
        return position

    errors = 0
    rows = read_rows(path, encoding=encoding, check_header=text_position, sheet=options.sheet)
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
        say_once(f"{path}: {errors:,} spreadsheet errors, such as #N/A, are read as empty texts.")


def single_texts(path: Path, options: ReadOptions) -> Iterator[list[dict[str, Any]]]:
    """Yield tokenised records, but only after the whole file has been read once without a fault."""
    if not sum(check_text(text, place) is text for _, text, place in _texts(path, options)):
        raise InputError(f"{path} holds no texts.")
    records = (single_record(*item) for item in _texts(path, options))
    while chunk := list(islice(records, _TEXTS_PER_CHUNK)):
        yield chunk
