"""The sheets of an Excel workbook, with every cell as text."""

import datetime
import io
import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import openpyxl

from pipelines.readers.notices import say_once
from rlnli.errors import InputError, suggest
from rlnli.files import Source, open_bytes

SUFFIXES = (".xlsx", ".xlsm")

Sheet = Callable[[], Iterator[list[str]]]  # Yields the rows from the first, empty ones too.


def _text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return str(value.date())
    return "" if value is None else str(value)


@contextmanager
def _explaining_faults(source: Source) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML layers raise.
        raise InputError(f"{source} is not a readable Excel workbook: {error}.") from error


def _rows(source: Source, sheet: Any, formulas: Any) -> Iterator[list[str]]:
    for own in (sheet, formulas):
        own.reset_dimensions()  # Some programs state too few rows, and the rest would be lost.
    has_warned = False
    with _explaining_faults(source):
        for cells, written in zip(sheet.iter_rows(), formulas.iter_rows(), strict=True):
            for cell, formula in zip(cells, written, strict=True):
                is_unsaved = (formula.data_type, cell.data_type, cell.value) == ("f", "n", None)
                if is_unsaved and not has_warned:
                    has_warned = True
                    say_once(
                        f"{source}, sheet '{sheet.title}', {cell.coordinate}: formulas without a "
                        "saved value are read as empty. Open the workbook and save it again.",
                        logging.WARNING,
                    )
            yield [_text(cell.value) for cell in cells]


def open_sheets(source: Source, name: str | None) -> dict[str, Sheet]:
    """Return the sheet of that name, or else the visible ones. A formula gives its last value."""
    with open_bytes(source) as stream, _explaining_faults(source), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # They concern styles and drop-down lists.
        content = stream.read()
        book, formulas = (
            openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=values)
            for values in (True, False)
        )
    if name is None:
        sheets = [own for own in book.worksheets if own.sheet_state == "visible"]
    elif not (sheets := [own for own in book.worksheets if own.title.lower() == name.lower()]):
        raise InputError(f"{source} has no sheet '{name}'. {suggest(name, book.sheetnames)}")
    return {sheet.title: partial(_rows, source, sheet, formulas[sheet.title]) for sheet in sheets}
