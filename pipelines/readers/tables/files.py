"""Rows of a CSV, TSV, JSON, Parquet or Excel file. Text is never converted to another type."""

import json
from collections.abc import Iterable, Iterator
from itertools import chain, filterfalse, islice
from typing import Any

from datasets import Features

from pipelines.readers.tables import workbooks
from pipelines.readers.tables.cells import (
    SEPARATORS,
    csv_cells,
    is_blank,
    next_lines,
    quotes_every_cell,
    split_line,
    tab_cells,
)
from pipelines.readers.tables.headerless import Shape, find_shape
from pipelines.readers.tables.headers import (
    LINES_SEARCHED,
    Candidate,
    CheckHeader,
    find_header,
    repeats_header,
)
from pipelines.readers.tables.parquet import open_parquet
from rlnli.data.rows.row import Row, check_width, mapping_row, typed_rows
from rlnli.errors import InputError
from rlnli.support.files import (
    PARQUET_SUFFIXES,
    UNPACK,
    WORKBOOK_SUFFIXES,
    Source,
    format_suffix,
    read_lines,
    read_text,
    stored_size,
)
from rlnli.support.limits import VALUES
from rlnli.support.notices import say_once
from rlnli.support.table_files import Numeral

_JSON = json.JSONDecoder(parse_int=Numeral, parse_float=Numeral, parse_constant=lambda _: None)


def _decode_json(text: str, source: Source, first_line: int) -> Any:
    if len(text) > VALUES.floor:  # Each value takes a hundred bytes or so, however short it is.
        values = sum(map(text.count, "[{,:"))
        VALUES.check(f"{source}, line {first_line}", values, stored_size(source), UNPACK)
    try:
        return _JSON.decode(text.rstrip())
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise InputError(
            f"{source}, line {line}: not valid JSON ({error.msg}). The file must hold an object a "
            "line, or one array of objects."
        ) from error
    except RecursionError as error:
        raise InputError(f"{source}, line {first_line}: the JSON is nested too deeply.") from error


def _json_rows(source: Source, encoding: str, *, is_array: bool) -> Iterator[Row]:
    if is_array:
        for number, item in enumerate(
            _decode_json(read_text(source, encoding), source, 1), start=1
        ):
            yield mapping_row(f"{source}, item {number}", item)
        return
    for number, line in enumerate(read_lines(source, encoding), start=1):
        if line.strip():
            yield mapping_row(f"{source}, line {number}", _decode_json(line, source, number))


def wrapped_items(source: Source, encoding: str, key: str) -> list[Any] | None:
    """Return the list under ``key``, if the file is one JSON object that has such a list."""
    if format_suffix(source) not in (".json", ".jsonl", ".txt", ""):
        return None
    lines = (line for line in read_lines(source, encoding) if line.strip())
    first, second = next(lines, "").strip(), next(lines, "").lstrip()
    if not first.startswith("{") or (first.endswith("}") and second.startswith("{")):
        return None  # An array, a table, or an object a line.
    content = _decode_json(read_text(source, encoding), source, 1)
    return content[key] if isinstance(content.get(key), list) else None


def _parquet_rows(source: Source) -> Iterator[Row]:
    with open_parquet(source) as (schema, items):
        yield from typed_rows(source, items, Features.from_arrow_schema(schema))


def column_types(source: Source) -> dict[str, Any]:
    """Only Parquet states them."""
    if format_suffix(source) not in PARQUET_SUFFIXES:
        return {}
    with open_parquet(source) as (schema, _):
        return dict(zip(schema.names, schema.types, strict=True))


def _without_headers(source: Source, rows: Iterable[Row]) -> Iterator[Row]:
    """Tables that were joined and then converted keep their headers as rows."""
    headers = 0
    for number, row in enumerate(rows, start=1):
        if len(row.columns) > 1 and repeats_header(row.place, row.values, row.columns):
            headers += 1
        else:
            yield row._replace(number=number) if headers else row
    if headers:
        say_once(f"{source}: passed over {headers} repeated headers.")


def _header_candidates(source: Source, head: list[str]) -> Iterator[Candidate]:
    for number, line in enumerate(head, start=1):
        split = {mark: tuple(map(str.strip, split_line(line, mark))) for mark in SEPARATORS}
        # Left whole, the ",text" that pandas writes would pass for a column named text.
        several = {mark: names for mark, names in split.items() if len(names) > 1}
        for mark, names in (several or split).items():
            yield Candidate(f"{source}, line {number}", number, names, mark)


def _delimited_rows(
    source: Source,
    lines: Iterator[str],
    check: CheckHeader,
    *,
    of_pairs: bool,
    raw: Iterator[str] | None,
) -> Iterator[Row]:
    head = next_lines(lines, LINES_SEARCHED)
    header = find_header(_header_candidates(source, head), check)
    header_line = header.number if isinstance(header, Candidate) else None
    shape = find_shape(source, head, header_line, check) if of_pairs else None
    if shape:
        index, separator, columns = -1, shape.separator, shape.columns
        say_once(f"{source} has no header. Its columns are read as: {shape}.")
        always_quoted = quotes_every_cell(next(filterfalse(is_blank, head)))
    elif isinstance(header, InputError):
        raise header
    else:
        index, separator, columns = header.number - 1, header.separator, header.names
        always_quoted = head[index].startswith('"')
    if not shape and not all(map(is_blank, head[:index])):
        say_once(f"{source}: the header is on line {index + 1}; what is above it is not read.")
    body: Iterator[str] = chain(head[index + 1 :], lines)
    if len(columns) == 1 and format_suffix(source) == ".csv":
        separator = "\x1f"  # CSV's quotes count, and no comma divides the only column.
    if separator == "\t":
        numbered = tab_cells(body, always_quoted=always_quoted, width=len(columns))
    else:
        body = islice(raw, index + 1, None) if raw else body
        padded = not raw or f"{separator} " in head[index]
        numbered = csv_cells(source, body, separator, index + 1, padded=padded)
    placed = ((f"{source}, line {index + 1 + number}", cells) for number, cells in numbered)
    yield from _body_rows(source, placed, columns, check, shape)


def _body_rows(
    source: Source,
    placed: Iterable[tuple[str, list[str]]],
    columns: tuple[str, ...],
    check: CheckHeader,
    shape: Shape | None = None,
) -> Iterator[Row]:
    number = headers = empty_rows = 0
    for place, cells in placed:
        check_width(place, len(cells))
        is_empty = not any(map(str.strip, cells))
        number += len(cells) > 1 or not is_empty
        if is_empty:
            empty_rows += len(cells) > 1
        elif repeats_header(place, cells, columns, check):
            headers += 1
        elif shape and not shape.has_width(cells):
            raise InputError(
                f"{place}: {len(cells)} fields, and the first row has {len(columns)} ({shape})."
            )
        else:
            yield Row(place, columns, cells, number)
    if headers or empty_rows:
        say_once(f"{source}: passed over {empty_rows} empty rows and {headers} repeated headers.")


def _sheet_header(sheet: workbooks.Sheet, check: CheckHeader) -> Candidate | InputError:
    candidates = [
        Candidate(f"{sheet.place}, row {number}", number, tuple(map(str.strip, cells)))
        for number, cells in enumerate(islice(sheet.rows(), LINES_SEARCHED), start=1)
    ]
    return find_header(candidates, check) if candidates else InputError(f"{sheet.place} is empty.")


def _workbook_rows(source: Source, name: str | None, check: CheckHeader) -> Iterator[Row]:
    sheets = workbooks.open_sheets(source, name)
    headers = {title: _sheet_header(sheet, check) for title, sheet in sheets.items()}
    fitting = {title: found for title, found in headers.items() if isinstance(found, Candidate)}
    if len(fitting) > 1:
        raise InputError(
            f"{source}: the sheets {', '.join(fitting)} all fit. Keep one, or name it with --sheet."
        )
    if not fitting:
        if len(sheets) == 1:  # Its header may be made of formulas.
            next(iter(sheets.values())).require_saved_values(1)
        faults = (found for found in headers.values() if isinstance(found, InputError))
        raise next(faults, InputError(f"{source} has no visible sheet."))
    title, (_, above, columns, _) = fitting.popitem()
    sheet = sheets[title]
    sheet.require_saved_values(above)
    if len(sheets) > 1:
        say_once(f"{source}: only the sheet '{title}' has the columns, so the others are not read.")
    named = {position for position, column in enumerate(columns) if column}
    body = islice(enumerate(sheet.rows(named), start=1), above, None)
    # A row ends at its last cell with a value.
    placed = (
        (f"{sheet.place}, row {n}", cells + [""] * (len(columns) - len(cells))) for n, cells in body
    )
    yield from _body_rows(source, placed, columns, check)


def read_rows(
    source: Source,
    *,
    encoding: str,
    check_header: CheckHeader,
    of_pairs: bool = False,
    raw: bool = False,
    sheet: str | None = None,
) -> Iterator[Row]:
    """Only a file ``of_pairs`` may lack a header. ``raw`` keeps white space, for offsets."""
    suffix = format_suffix(source)
    if suffix in PARQUET_SUFFIXES:
        yield from _without_headers(source, _parquet_rows(source))
        return
    if suffix in WORKBOOK_SUFFIXES:
        yield from _workbook_rows(source, sheet, check_header)
        return
    if suffix in (".xls", ".ods"):
        raise InputError(f"{source} is a kind of workbook that is not read. Save it as .xlsx.")
    start = next((line.strip() for line in read_lines(source, encoding) if line.strip()), "")
    if not start:
        raise InputError(f"{source} is empty.")
    if suffix in (".json", ".jsonl", ".ndjson") or (start[0] == "{" and suffix != ".csv"):
        yield from _without_headers(source, _json_rows(source, encoding, is_array=start[0] == "["))
    else:
        lines = read_lines(source, encoding)
        exact = read_lines(source, encoding, newline="") if raw else None
        yield from _delimited_rows(source, lines, check_header, of_pairs=of_pairs, raw=exact)
