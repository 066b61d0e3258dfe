"""Writing rows as CSV, Parquet or JSON Lines. Users' cells keep their value, and stay text."""

import base64
import json
import logging
import math
import pickle
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import date, time
from decimal import Decimal
from itertools import count, islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from rlnli.errors import InputError
from rlnli.support.limits import MAX_COLUMNS
from rlnli.support.outputs import new_file, require_new_file
from rlnli.support.wording import option

logger = logging.getLogger(__name__)

# A column's name. With a number beside it, it gives way to an equal name, and becomes NAME_2.
Key: TypeAlias = str | tuple[str, int]
Chunks: TypeAlias = Callable[[], Iterator[list[Mapping[Any, Any]]]]

SUFFIXES = (".csv", ".parquet", ".jsonl")
_ROWS_PER_CHUNK = 4096
# Spreadsheets pass over white space before a formula, and some take its sign in full width.
_FORMULA = re.compile(r"[\t\r]|[\s\0\ufeff]*[=+\-@＝＋－＠]")
_HARMLESS = re.compile(r" *(?:-+|[+-](?:\d+(?:[.,]\d*)?|\.\d+)(?:[eE][+-]?\d+)?%?) *", re.ASCII)
# Some spreadsheets split at semicolons and tabs too, and would find a formula after one.
_NEEDS_QUOTES = re.compile(r'[,;|"\t\r\n]|^ ')
_MISFITS = (pa.ArrowException, ValueError, TypeError, OverflowError)


class Numeral(str):
    """A number of a JSON file, as it was written there."""


def _text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, date | time):
        return cell.isoformat()
    if isinstance(cell, bytes):
        return base64.b64encode(cell).decode()
    if isinstance(cell, Mapping | list | tuple | int | float | np.generic | np.ndarray):
        return _json(cell)
    return str(cell)


def _json(cell: Any) -> str:
    if isinstance(cell, np.generic | np.ndarray):
        cell = cell.tolist()
    if isinstance(cell, Numeral | Decimal):
        return str(cell)
    if isinstance(cell, float):
        return repr(cell) if math.isfinite(cell) else "null"
    if isinstance(cell, Mapping):
        return "{" + ", ".join(f"{_json(str(k))}: {_json(v)}" for k, v in cell.items()) + "}"
    if isinstance(cell, list | tuple):
        return "[" + ", ".join(map(_json, cell)) + "]"
    if cell is None or isinstance(cell, int):
        return json.dumps(cell)
    return json.encoder.encode_basestring(_text(cell))


def without_formula(text: str) -> str:
    """Put an apostrophe before what a spreadsheet would compute. A signed number needs none."""
    return f"'{text}" if _FORMULA.match(text) and not _HARMLESS.fullmatch(text) else text


def as_written(originals: Sequence[str]) -> dict[str | None, str]:
    """Find a text again from its cell in a CSV, which may have gained an apostrophe."""
    marked: dict[str | None, str] = {without_formula(one): one for one in originals}
    return marked | {one: one for one in originals}


def _csv_cell(cell: Any) -> str:
    if isinstance(cell, float | np.floating):
        return "" if math.isnan(cell) else str(cell)
    text = "" if cell is None else without_formula(_text(cell))
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _write_lines(path: Path, names: Mapping[Key, str], chunks: Chunks, *, as_csv: bool) -> None:
    # JSON may hold half of a surrogate pair, which UTF-8 cannot.
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        if as_csv:
            file.write(",".join(map(_csv_cell, names.values())) + "\n")
        for chunk in chunks():
            for row in chunk:
                if as_csv:  # A blank line would be no row.
                    line = ",".join(_csv_cell(row.get(key)) for key in names) or '""'
                else:
                    line = _json({name: row.get(key) for key, name in names.items()})
                file.write(line + "\n")


def _typed(cell: Any) -> Any:
    if isinstance(cell, Numeral):
        return json.loads(cell)
    if isinstance(cell, Mapping):
        return {key: _typed(value) for key, value in cell.items()}
    return list(map(_typed, cell)) if isinstance(cell, list) else cell


def _array(cells: list[Any], kind: pa.DataType | None) -> pa.Array:
    if kind != pa.string():
        return pa.array(_typed(cells), kind)
    texts = (c if c is None else _text(c).encode(errors="backslashreplace") for c in cells)
    return pa.array(texts, kind)


def _joint_type(kind: pa.DataType, cells: list[Any]) -> pa.DataType:
    try:
        schemas = [pa.schema({"": one}) for one in (kind, _array(cells, None).type)]
        return pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except _MISFITS:
        return pa.string()


def _holds(kind: pa.DataType, cells: list[Any]) -> bool:
    try:
        pq.write_table(pa.table({"": _array(cells, kind)}), pa.MockOutputStream())
    except _MISFITS:
        return False
    return True


def _write_parquet(
    path: Path, names: Mapping[Key, str], chunks: Chunks, types: Mapping[Any, pa.DataType]
) -> None:
    """A column that no one type holds, such as one of numbers and words, is written as text."""
    kinds = {key: types.get(key, pa.null()) for key in names}
    for chunk in chunks():
        for key in names.keys() - types.keys():
            kinds[key] = _joint_type(kinds[key], [row.get(key) for row in chunk])
    for chunk in chunks():
        for key, kind in kinds.items():
            if kind == pa.null() or not _holds(kind, [row.get(key) for row in chunk]):
                kinds[key] = pa.string()
    schema = pa.schema([(name, kinds[key]) for key, name in names.items()])
    with pq.ParquetWriter(path, schema) as file:
        for chunk in chunks():
            arrays = [_array([row.get(key) for row in chunk], kinds[key]) for key in names]
            file.write_table(pa.Table.from_arrays(arrays, schema=schema))


def _merge(order: list[Key], known: set[Key], row: Iterable[Key]) -> None:
    """A column that first comes in a later row goes after its neighbour in that row."""
    before = None
    for key in row:
        if key not in known:
            if len(order) == MAX_COLUMNS:
                raise InputError(f"The table would have over {MAX_COLUMNS:,} columns, the limit.")
            order.insert(0 if before is None else order.index(before) + 1, key)
            known.add(key)
        before = key


def _distinct_names(keys: Sequence[Key]) -> dict[Key, str]:
    """Names that differ only in case count as equal, as they do in most databases."""
    taken = {key.casefold() for key in keys if isinstance(key, str)}
    names: dict[Key, str] = {}
    renamed = []
    for key in keys:
        name = wanted = key if isinstance(key, str) else key[0]
        if not isinstance(key, str) and wanted.casefold() in taken:
            numbered = (f"{wanted}_{number}" for number in count(2))
            name = next(one for one in numbered if one.casefold() not in taken)
            renamed.append(name)
        taken.add(name.casefold())
        names[key] = name
    if renamed:
        logger.warning(f"Names were taken, so these columns are numbered: {', '.join(renamed)}.")
    return names


def require_new_table(path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"{option('out')} must end in {', '.join(SUFFIXES)}, and is {path}.")
    require_new_file(path)


def write_table(
    path: Path,
    rows: Iterable[Mapping[Any, Any]],
    *,
    columns: Sequence[str] = (),
    types: Mapping[str, pa.DataType] | None = None,
) -> int:
    """Write a new file in the format of its suffix, whole or not at all, and count its rows.

    The rows wait on disk until all columns are known, so they may be more than memory holds.

    Args:
        rows: cells by their ``Key``. A row may lack some.
        columns: those that it has even if no row does.
        types: for Parquet, of the columns whose type is not to be told from their cells.
    """
    require_new_table(path)
    order: list[Key] = list(columns)
    known, waiting = set(order), iter(rows)
    sizes: list[int] = []
    with new_file(path) as partial, TemporaryFile(dir=partial.parent) as spool:

        def chunks() -> Iterator[list[Mapping[Any, Any]]]:
            spool.seek(0)
            return (pickle.load(spool) for _ in sizes)  # From a file that has no name.

        try:
            while chunk := list(islice(waiting, _ROWS_PER_CHUNK)):
                for row in chunk:
                    _merge(order, known, row)
                pickle.dump(chunk, spool)
                sizes.append(len(chunk))
            names, suffix = _distinct_names(order), path.suffix.lower()
            if suffix == ".parquet":
                _write_parquet(partial, names, chunks, types or {})
            else:
                _write_lines(partial, names, chunks, as_csv=suffix == ".csv")
        except RecursionError as error:
            raise InputError(f"{path} is not written: a cell is nested too deeply.") from error
    return sum(sizes)
