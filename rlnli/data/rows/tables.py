"""A table that can be read more than once: a file, or what a Python caller holds in memory."""

import os
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, time
from numbers import Number
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
from datasets import ClassLabel, Dataset

from rlnli.data.rows.row import Row, check_width, mapping_row, typed_rows
from rlnli.errors import InputError

Data: TypeAlias = pd.DataFrame | Dataset | Iterable[Mapping[str, Any]]
# Raises InputError unless the names include the columns that the caller needs.
CheckHeader = Callable[[tuple[str, ...]], object]
# What a file may be besides a table under a header: "pairs" may lack the header, "passages" may be
# SQuAD's nested JSON and keep their white space, "sentences" are CoNLL, and "texts" may be lines.
Form = Literal["table", "pairs", "texts", "passages", "sentences"]


@dataclass(frozen=True, eq=False)
class Table:
    name: str  # On cards and in automatic ids.
    rows: Callable[[Form, CheckHeader], Iterator[Row]]
    path: Path | None = None
    origin: Hashable = None  # The same for two tables of one sheet, file or object.
    labels: Sequence[str] = ()  # In their order, where the table's type declares them.
    skipped: Counter[str] = field(default_factory=Counter)  # By its last reading, and why.
    types: Callable[[], Mapping[str, Any]] = dict  # Arrow's, by column, where a file states them.

    def __str__(self) -> str:
        return str(self.path or self.name)


def _plain(cell: Any) -> Any:
    """Turn numpy's arrays and numbers into Python's, and every kind of blank into None."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, np.ndarray | np.generic):
        cell = cell.tolist()
    if isinstance(cell, Mapping):
        return {key: _plain(value) for key, value in cell.items()}
    if isinstance(cell, list | tuple):
        return [_plain(value) for value in cell]
    return None if pd.api.types.is_scalar(cell) and pd.isna(cell) else cell


def _as_written(cell: Any) -> Any:
    """A number in a cell is text, as it is in a file."""
    cell = _plain(cell)
    return str(cell) if isinstance(cell, Number | date | time) else cell


def _column(values: pd.Series | pd.Index) -> list[Any]:
    cells = [_plain(cell) for cell in values.tolist()]
    # One blank makes pandas hold a column of whole numbers as floats.
    if None in cells and all(isinstance(n, float) and n.is_integer() for n in cells if n):
        return [int(cell) if isinstance(cell, float) else cell for cell in cells]
    return cells


def _frame_rows(frame: pd.DataFrame, name: str) -> Iterator[Row]:
    if frame.columns.nlevels > 1:
        raise InputError(f"{name} has several rows of column names. Give each column one name.")
    check_width(name, frame.shape[1])
    names, index = [str(column).strip() for column in frame.columns], frame.index
    columns = [_column(values) for _, values in frame.items()]
    levels = list(index.names)
    if levels == [None] and index.inferred_type == "string" and index.is_unique:
        levels = ["index"]
    for position, level in enumerate(levels):
        if level is not None and str(level) not in names:
            names.append(str(level))
            columns.append(_column(index.get_level_values(position)))
    header = tuple(names)
    for number, cells in enumerate(zip(*columns, strict=True), start=1):
        yield Row(f"{name}, row {number}", header, list(cells), number)


def _item_rows(items: Sequence[object], name: str) -> Iterator[Row]:
    for number, item in enumerate(items, start=1):
        if not isinstance(item, Mapping):
            raise InputError(f"{name}, row {number}: expected a dict, got {item!r:.60}.")
        yield mapping_row(f"{name}, row {number}", {str(key): item[key] for key in item})


def table_of(data: Data | Table, name: str = "data", *, label: str | None = None) -> Table:
    """``label`` names the column whose ``ClassLabel``, if it has one, orders labels and votes."""
    if isinstance(data, Table):
        return data
    if isinstance(data, str | bytes | os.PathLike | Mapping) or not isinstance(data, Iterable):
        raise InputError(
            f"{name} must be a DataFrame, a Dataset or a list of dicts, not "
            f"{type(data).__name__}. Read a file with pandas, or give it to 'rlnli prepare'."
        )
    held = data if isinstance(data, pd.DataFrame | Dataset) else list(data)
    classes = held.features.get(label or "label") if isinstance(held, Dataset) else None
    labels = classes.names if isinstance(classes, ClassLabel) else ()

    def rows(form: Form, check_header: CheckHeader) -> Iterator[Row]:
        if isinstance(held, Dataset):
            found = typed_rows(name, held.with_format(None), held.features, counted=labels)
        else:
            found = _item_rows(held, name) if isinstance(held, list) else _frame_rows(held, name)
        for row in found:
            yield row._replace(values=list(map(_as_written, row.values)))

    return Table(name, rows, origin=id(data), labels=labels)
