"""Rows of a CSV, TSV, JSON, Parquet or Excel file. Text is never converted to another type."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain, filterfalse, islice
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq
from datasets import ClassLabel, Features

from pipelines.readers import workbooks
from pipelines.readers.cells import (
    SEPARATORS,
    csv_cells,
    is_blank,
    quotes_every_cell,
    split_line,
    tab_cells,
)
from pipelines.readers.headerless import Shape, find_shape
from pipelines.readers.notices import say_once
from rlnli.errors import InputError
from rlnli.files import Source, open_bytes, plain_name, read_lines, unzipped

_LINES_SEARCHED_FOR_HEADER = 30
_JSON = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)


class Row(NamedTuple):
    place: str  # "train.csv, line 7"
    columns: tuple[str, ...]
    values: list[Any]  # In a delimited file, there may be more or fewer than columns.
    number: int = 0  # Below a header, from 1. Rows that are passed over count; blank lines do not.


# Raises InputError unless the names include the columns that the caller needs.
CheckHeader = Callable[[tuple[str, ...]], object]


def mapping_row(place: str, item: object) -> Row:
    if not isinstance(item, Mapping):
        raise InputError(f"{place}: expected a JSON object.")
    if isinstance(item.get("example"), Mapping):  # ChaosNLI nests its texts.
        item = {**item["example"], **item}
    return Row(place, tuple(item), list(item.values()))


def _decode_json(text: str, source: Source, first_line: int) -> Any:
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


def _json_rows(source: Source, lines: Iterator[str], *, is_array: bool) -> Iterator[Row]:
    if is_array:
        for number, item in enumerate(_decode_json("".join(lines), source, 1), start=1):
            yield mapping_row(f"{source}, item {number}", item)
        return
    for number, line in enumerate(lines, start=1):
        if line.strip():
            yield mapping_row(f"{source}, line {number}", _decode_json(line, source, number))


def wrapped_items(source: Source, encoding: str, key: str) -> list[Any] | None:
    """Return the list under ``key``, if the file is one JSON object that has such a list."""
    if plain_name(unzipped(source)).suffix.lower() not in (".json", ".jsonl", ".txt", ""):
        return None
    lines = (line for line in read_lines(source, encoding) if line.strip())
    first, second = next(lines, "").strip(), next(lines, "").lstrip()
    if not first.startswith("{") or (first.endswith("}") and second.startswith("{")):
        return None  # An array, a table, or an object a line.
    content = _decode_json("".join(read_lines(source, encoding)), source, 1)
    return content[key] if isinstance(content.get(key), list) else None


def typed_rows(name: object, items: Iterable[dict[str, Any]], features: Features) -> Iterator[Row]:
    """Yield the rows of a ``datasets`` table, with its class indices turned into their names."""
    kinds = {column: getattr(feature, "feature", feature) for column, feature in features.items()}
    classes = {
        column: dict(enumerate(kind.names)) | {-1: "-"}
        for column, kind in kinds.items()
        if isinstance(kind, ClassLabel)
    }
    for number, item in enumerate(items, start=1):
        for column, names in classes.items():
            cell = item[column]
            is_list = isinstance(cell, list)
            item[column] = [names.get(n, n) for n in cell] if is_list else names.get(cell, cell)
        votes = item.get("votes")
        is_ours = "label" in classes and "tokens_a" in item
        if is_ours and isinstance(votes, list) and len(votes) == len(kinds["label"].names):
            item["votes"] = dict(zip(kinds["label"].names, votes, strict=True))
        yield mapping_row(f"{name}, row {number}", item)


def _parquet_rows(source: Source) -> Iterator[Row]:
    with open_bytes(source) as stream:
        try:
            file = pq.ParquetFile(stream)
            items = chain.from_iterable(batch.to_pylist() for batch in file.iter_batches(1000))
            yield from typed_rows(source, items, Features.from_arrow_schema(file.schema_arrow))
        except pa.ArrowException as error:
            raise InputError(f"{source} is not a readable Parquet file: {error}") from error


def _find_header(
    source: Source, head: list[str], check: CheckHeader
) -> tuple[int, str, tuple[str, ...]]:
    """Return the header's index among the lines, its separator and its names."""
    faults = []
    for index, line in enumerate(head):
        for separator in SEPARATORS:
            names = tuple(cell.strip() for cell in split_line(line, separator))
            try:
                check(names)
            except InputError as error:
                faults.append((sum(map(bool, names)), index, separator, error))
            else:
                return index, separator, names
    # Blame the likeliest header: the first line with several cells, split the way that gives most.
    _, index, _, fault = min(faults, key=lambda f: (f[0] < 2, f[1], -f[0]))
    raise type(fault)(f"{source}, line {index + 1}: {fault}")


def _shape_without_header(source: Source, head: list[str], check: CheckHeader) -> Shape | None:
    try:
        header_line = _find_header(source, head, check)[0] + 1
    except InputError:
        header_line = None
    return find_shape(source, head, header_line, check)


def _delimited_rows(
    source: Source,
    lines: Iterator[str],
    check: CheckHeader,
    *,
    of_pairs: bool,
    raw: Iterator[str] | None,
) -> Iterator[Row]:
    head = list(islice(lines, _LINES_SEARCHED_FOR_HEADER))
    shape = _shape_without_header(source, head, check) if of_pairs else None
    if shape:
        index, separator, columns = -1, shape.separator, shape.columns
        say_once(f"{source} has no header. Its columns are read as: {shape}.")
        always_quoted = quotes_every_cell(next(filterfalse(is_blank, head)))
    else:
        index, separator, columns = _find_header(source, head, check)
        always_quoted = head[index].startswith('"')
    if not shape and not all(map(is_blank, head[:index])):
        say_once(f"{source}: the header is on line {index + 1}; what is above it is not read.")
    body: Iterator[str] = chain(head[index + 1 :], lines)
    if separator == "\t":
        numbered = tab_cells(body, always_quoted=always_quoted, width=len(columns))
    else:
        body = islice(raw, index + 1, None) if raw else body
        padded = not raw or f"{separator} " in head[index]
        numbered = csv_cells(source, body, separator, index + 1, padded=padded)
    placed = ((f"{source}, line {index + 1 + number}", cells) for number, cells in numbered)
    yield from _body_rows(source, placed, columns, shape)


def _body_rows(
    source: Source,
    placed: Iterable[tuple[str, list[str]]],
    columns: tuple[str, ...],
    shape: Shape | None = None,
) -> Iterator[Row]:
    number = headers = empty_rows = 0
    for place, cells in placed:
        number += len(cells) > 1 or any(cell.strip() for cell in cells)
        if tuple(cell.strip("\ufeff ") for cell in cells) == columns:
            headers += 1
        elif any(cell.strip() for cell in cells):
            if shape and not shape.has_width(cells):
                raise InputError(
                    f"{place}: {len(cells)} fields, and the first row has {len(columns)} ({shape})."
                )
            yield Row(place, columns, cells, number)
        else:
            empty_rows += len(cells) > 1
    if headers or empty_rows:
        say_once(f"{source}: passed over {empty_rows} empty rows and {headers} repeated headers.")


def _sheet_header(
    place: str, sheet: workbooks.Sheet, check: CheckHeader
) -> tuple[int, tuple[str, ...]] | InputError:
    """Return the header's row and names, or else the fault of the likeliest one."""
    faults = []
    for number, cells in enumerate(islice(sheet(), _LINES_SEARCHED_FOR_HEADER), start=1):
        names = tuple(cell.strip() for cell in cells)
        try:
            check(names)
        except InputError as error:
            faults.append(
                (-sum(map(bool, names)), number, type(error)(f"{place}, row {number}: {error}"))
            )
        else:
            return number, names
    return min(faults)[2] if faults else InputError(f"{place} is empty.")


def _workbook_rows(source: Source, name: str | None, check: CheckHeader) -> Iterator[Row]:
    sheets = workbooks.open_sheets(source, name)
    places = {title: f"{source}, sheet '{title}'" for title in sheets}
    headers = {title: _sheet_header(places[title], sheets[title], check) for title in sheets}
    fitting = {title: own for title, own in headers.items() if isinstance(own, tuple)}
    if len(fitting) > 1:
        raise InputError(
            f"{source}: the sheets {', '.join(fitting)} all fit. Keep one, or name it with "
            "--sheet where the command has that flag."
        )
    if not fitting:
        faults = (own for own in headers.values() if isinstance(own, InputError))
        raise next(faults, InputError(f"{source} has no visible sheet."))
    title, (above, columns) = fitting.popitem()
    if len(sheets) > 1:
        say_once(f"{source}: only the sheet '{title}' has the columns, so the others are not read.")
    body = islice(enumerate(sheets[title](), start=1), above, None)
    # A row ends at its last cell with a value.
    placed = (
        (f"{places[title]}, row {n}", own + [""] * (len(columns) - len(own))) for n, own in body
    )
    yield from _body_rows(source, placed, columns)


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
    suffix = plain_name(unzipped(source)).suffix.lower()
    if suffix in (".parquet", ".pq"):
        yield from _parquet_rows(source)
        return
    if suffix in workbooks.SUFFIXES:
        yield from _workbook_rows(source, sheet, check_header)
        return
    if suffix in (".xls", ".ods"):
        raise InputError(f"{source} is a kind of workbook that is not read. Save it as .xlsx.")
    start = next((line.strip() for line in read_lines(source, encoding) if line.strip()), "")
    if not start:
        raise InputError(f"{source} is empty.")
    lines = read_lines(source, encoding)
    if suffix in (".json", ".jsonl", ".ndjson") or (start[0] == "{" and suffix != ".csv"):
        yield from _json_rows(source, lines, is_array=start[0] == "[")
    else:
        exact = read_lines(source, encoding, newline="") if raw else None
        yield from _delimited_rows(source, lines, check_header, of_pairs=of_pairs, raw=exact)
