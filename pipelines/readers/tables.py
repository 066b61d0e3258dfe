"""Rows of a CSV, TSV, JSON or Parquet file. Text is never converted to another type."""

import csv
import json
import logging
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import chain, islice
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq
from datasets import ClassLabel, Features

from pipelines.readers.headerless import Lines, Shape, find_shape
from rlnli.errors import InputError
from rlnli.files import MAX_LINE_CHARACTERS, Source, open_bytes, plain_name, read_lines, unzipped

logger = logging.getLogger(__name__)
csv.field_size_limit(MAX_LINE_CHARACTERS)

_SEPARATORS = "\t,;|"
_LINES_SEARCHED_FOR_HEADER = 30
_WHOLLY_QUOTED = re.compile(r'"(?:[^"]|"")*"')
_OPENS_QUOTE = re.compile(r'"(?:[^"]|"")*')
_MOST_LINES_IN_A_TAB_ROW = 50
_JSON = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)


class Row(NamedTuple):
    place: str  # "train.csv, line 7"
    columns: tuple[str, ...]
    values: list[Any]  # In a delimited file, there may be more or fewer than columns.


# Raises InputError unless the names include the columns that the caller needs.
CheckHeader = Callable[[tuple[str, ...]], object]


@lru_cache(maxsize=64)
def _say_once(message: str) -> None:
    """Steps read a file twice, and need not repeat themselves."""
    logger.info(message)


def _mapping_row(place: str, item: object) -> Row:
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
            yield _mapping_row(f"{source}, item {number}", item)
        return
    for number, line in enumerate(lines, start=1):
        if line.strip():
            yield _mapping_row(f"{source}, line {number}", _decode_json(line, source, number))


def typed_rows(name: object, items: Iterable[dict[str, Any]], features: Features) -> Iterator[Row]:
    """Yield the rows of a ``datasets`` table, with its class indices turned into their names."""
    kinds = {column: getattr(feature, "feature", feature) for column, feature in features.items()}
    classes = {
        column: dict(enumerate(kind.names))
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
        if is_ours and isinstance(votes, list) and len(votes) == len(classes["label"]):
            item["votes"] = dict(zip(classes["label"].values(), votes, strict=True))
        yield _mapping_row(f"{name}, row {number}", item)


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
        for separator in _SEPARATORS:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            names = tuple(cell.strip() for cell in cells)
            try:
                check(names)
            except InputError as error:
                faults.append((sum(map(bool, names)), index, separator, error))
            else:
                return index, separator, names
    # Blame the likeliest header: the first line with several cells, split the way that gives most.
    _, index, _, fault = min(faults, key=lambda f: (f[0] < 2, f[1], -f[0]))
    raise type(fault)(f"{source}, line {index + 1}: {fault}")


def _spanning_row(cells: list[str], later: Iterable[str], width: int) -> tuple[list[str], int]:
    """Join a row whose quoted text holds line breaks, as some of Quora's do.

    Return its cells and how many later lines it took. It takes none unless the quotes close and
    the row then has just the header's width, so a stray quote never swallows a row.
    """
    joined = cells
    for taken, line in enumerate(later, start=1):
        first, *rest = line.rstrip("\n").split("\t")
        cell = f"{joined[-1]}\n{first}"
        is_closed = _WHOLLY_QUOTED.fullmatch(cell)
        if not is_closed and (rest or not _OPENS_QUOTE.fullmatch(cell)):
            break
        joined = [*joined[:-1], cell, *rest]
        if not _OPENS_QUOTE.fullmatch(joined[-1]) or (is_closed and len(joined) > width):
            return (joined, taken) if len(joined) == width else (cells, 0)
    return cells, 0


def _tab_cells(
    lines: Iterator[str], *, always_quoted: bool, width: int
) -> Iterator[tuple[int, list[str]]]:
    """Split at tabs. A quote is text, as in SNLI and MNLI, unless a spreadsheet added it."""

    def unquote(cell: str) -> str:
        added = cell[:1] == '"' and (always_quoted or '""' in cell[1:-1] or "\n" in cell)
        return cell[1:-1].replace('""', '"') if added and _WHOLLY_QUOTED.fullmatch(cell) else cell

    number, ahead = 1, deque[str]()
    while line := (ahead.popleft() if ahead else next(lines, "")):
        cells, taken = line.rstrip("\n").split("\t"), 0
        if width > 1 and _OPENS_QUOTE.fullmatch(cells[-1]):
            ahead.extend(islice(lines, _MOST_LINES_IN_A_TAB_ROW - len(ahead)))
            cells, taken = _spanning_row(cells, ahead, width)
        yield number, [unquote(cell) for cell in cells]
        for _ in range(taken):
            ahead.popleft()
        number += 1 + taken


def _csv_cells(
    source: Source, lines: Iterable[str], separator: str, lines_before: int
) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(lines, delimiter=separator, strict=True, skipinitialspace=True)
    number = 1
    try:
        for cells in reader:
            yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{source}, line {lines_before + number}: a quote is not closed properly ({error}). "
            "Put the whole field in quotes, and double each quote inside it."
        ) from error


def _split_head(head: list[str], separator: str) -> Lines:
    def split(line: str) -> list[str]:
        if separator == "\t":
            return line.split("\t")
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))

    numbered = enumerate(head, start=1)
    return [(n, split(line)) for n, line in numbered if line.strip(f" \n{_SEPARATORS}")]


def _shape_without_header(source: Source, head: list[str], check: CheckHeader) -> Shape | None:
    """Return the shape of a file of pairs that has no header, or None to look for a header."""
    try:
        header_line = _find_header(source, head, check)[0] + 1
    except InputError:
        header_line = None
    split = {separator: _split_head(head, separator) for separator in _SEPARATORS}
    if header_line is not None:
        # A row of texts may happen to read like a header. What lies above must not be lost.
        split = {key: [own for own in split[key] if own[0] <= header_line] for key in split}
    shape = find_shape(source, split)
    if shape is None:
        return None
    try:
        check(shape.columns)
    except InputError:  # The user named columns, so the message about those is the one to give.
        return None
    (number, first), (_, last) = split[shape.separator][0], split[shape.separator][-1]
    if header_line is None and not shape.fits(first):
        raise InputError(
            f"{source}, line {number}: no column has a usual name, and this line is unlike the "
            f"rows below it ({shape}). If it is a header, name its columns with --text-a, "
            "--text-b and --label. If it is a title, remove it."
        )
    if header_line == number and not shape.has_numeric_labels:
        return None
    if header_line is not None and not shape.fits(last):
        raise InputError(
            f"{source}, line {header_line}: a header, with rows of data above it. Move it to the "
            "top, or remove it."
        )
    return shape


def _delimited_rows(
    source: Source, lines: Iterator[str], check: CheckHeader, *, of_pairs: bool
) -> Iterator[Row]:
    head = list(islice(lines, _LINES_SEARCHED_FOR_HEADER))
    shape = _shape_without_header(source, head, check) if of_pairs else None
    if shape:
        index, separator, columns = -1, shape.separator, shape.columns
        _say_once(f"{source} has no header. Its columns are read as: {shape}.")
    else:
        index, separator, columns = _find_header(source, head, check)
    if any(line.strip(f" \n{_SEPARATORS}") for line in head[: max(index, 0)]):
        _say_once(f"{source}: the header is on line {index + 1}; what is above it is not read.")
    always_quoted = not shape and head[index].startswith('"')
    body = chain(head[index + 1 :], lines)
    if separator == "\t":
        numbered = _tab_cells(body, always_quoted=always_quoted, width=len(columns))
    else:
        numbered = _csv_cells(source, body, separator, index + 1)
    headers = empty_rows = 0
    for number, cells in numbered:
        place = f"{source}, line {index + 1 + number}"
        if tuple(cell.strip("\ufeff ") for cell in cells) == columns:
            headers += 1
        elif any(cell.strip() for cell in cells):
            if shape and not shape.has_width(cells):
                raise InputError(
                    f"{place}: {len(cells)} fields, and the first row has {len(columns)} ({shape})."
                )
            yield Row(place, columns, cells)
        else:
            empty_rows += len(cells) > 1
    if headers or empty_rows:
        _say_once(f"{source}: passed over {empty_rows} empty rows and {headers} repeated headers.")


def read_rows(
    source: Source, *, encoding: str, check_header: CheckHeader, of_pairs: bool = False
) -> Iterator[Row]:
    """Only a file ``of_pairs`` may lack a header."""
    suffix = plain_name(unzipped(source)).suffix.lower()
    if suffix in (".parquet", ".pq"):
        yield from _parquet_rows(source)
        return
    if suffix in (".xlsx", ".xls", ".ods"):
        raise InputError(f"{source} is a workbook. Save the sheet as CSV (UTF-8).")
    start = next((line.strip() for line in read_lines(source, encoding) if line.strip()), "")
    if not start:
        raise InputError(f"{source} is empty.")
    lines = read_lines(source, encoding)
    if suffix in (".json", ".jsonl", ".ndjson") or (start[0] == "{" and suffix != ".csv"):
        yield from _json_rows(source, lines, is_array=start[0] == "[")
    else:
        yield from _delimited_rows(source, lines, check_header, of_pairs=of_pairs)
