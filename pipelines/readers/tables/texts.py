"""Single texts: a line each of a plain file, or a column of a table."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from pipelines.readers.tables.cells import SEPARATORS, split_line
from pipelines.readers.tables.pairs import file_table
from pipelines.readers.treebanks.conll import FIRST_CONLLU_WORD
from rlnli.data.rows.columns import column_key
from rlnli.data.rows.options import ReadOptions
from rlnli.data.rows.row import Row
from rlnli.data.rows.tables import CheckHeader, Form, Table
from rlnli.data.rows.texts import text_records
from rlnli.errors import InputError
from rlnli.support.files import PARQUET_SUFFIXES, WORKBOOK_SUFFIXES, format_suffix, read_lines

_TEXT_TABLES = (".jsonl", ".ndjson", ".json", ".csv", ".tsv")
_TABLES = (*_TEXT_TABLES, *PARQUET_SUFFIXES, *WORKBOOK_SUFFIXES, ".xls", ".ods")
_JSON_OBJECT = re.compile(r'\s*(?:\[\s*)?\{\s*"[^"]*"\s*:')
_TEXTS_PER_CHUNK = 16_000  # Enough jobs for eight workers.


def _lines(path: Path, encoding: str) -> Iterator[Row]:
    has_begun = False
    for number, line in enumerate(read_lines(path, encoding), start=1):
        place = f"{path}, line {number}"
        if FIRST_CONLLU_WORD.match(line):
            raise InputError(f"{place}: this is CoNLL-U. Give a file with a text on each line.")
        if not has_begun and _JSON_OBJECT.match(line):
            raise InputError(f"{place}: this is JSON. Name the texts' key with --text-column.")
        has_begun = has_begun or line.strip() not in ("", "[")
        yield Row(place, ("text",), [line.removesuffix("\n")], number)


def _starts_as_table(path: Path, encoding: str) -> bool:
    line = next((line.strip() for line in read_lines(path, encoding) if line.strip()), "")
    names = {column_key(cell) for mark in SEPARATORS for cell in split_line(line, mark)}
    return not line or "\t" in line or "text" in names or bool(_JSON_OBJECT.match(line))


def table_or_lines(path: Path, options: ReadOptions) -> Table:
    """Where single texts are asked for, a file that is not named as a table has one a line."""
    table, columns = file_table(path, options), options.columns

    def rows(form: Form, check: CheckHeader) -> Iterator[Row]:
        is_table = columns.text_a or columns.id or format_suffix(path) in _TABLES
        if form == "texts":
            is_table = is_table or columns.label or _starts_as_table(path, options.encoding)
        if is_table or form not in ("table", "texts"):
            return table.rows(form, check)
        return _lines(path, options.encoding)

    return replace(table, rows=rows)


def single_texts(path: Path, options: ReadOptions) -> Iterator[list[dict[str, Any]]]:
    records = text_records(table_or_lines(path, options), options)
    while chunk := list(islice(records, _TEXTS_PER_CHUNK)):
        yield chunk
