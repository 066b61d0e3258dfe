"""The sheets of an Excel workbook, with every cell as text."""

import datetime
import io
import logging
import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Container, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import openpyxl
from openpyxl.utils import get_column_letter

from pipelines.readers.tables.sheet_scan import SheetScan
from rlnli.data.rows.row import check_width
from rlnli.errors import InputError, suggest
from rlnli.support.files import Source, open_bytes, stored_size
from rlnli.support.limits import BYTES, CHARACTERS_AT_ONCE, TAGS
from rlnli.support.notices import say_once

_REMEDY = "save the sheet as CSV"
_NEVER_COMPUTED = re.compile(rb'fullCalcOnLoad="(1|true)"')


def _text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return str(value.date())
    return str(value)


@contextmanager
def _explaining_faults(source: Source) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML layers raise.
        raise InputError(f"{source} is not a readable Excel workbook: {error}.") from error


class Sheet:
    def __init__(self, source: Source, sheet: Any, *, never_computed: bool) -> None:
        self.place = f"{source}, sheet '{sheet.title}'"
        self._source, self._sheet, self._never_computed = source, sheet, never_computed
        sheet.reset_dimensions()  # Some programs state too few rows, and the rest would be lost.

    @cached_property
    def _scan(self) -> SheetScan:
        with _explaining_faults(self._source), self._sheet._get_source() as xml:
            return SheetScan(self.place, xml, zero_is_unsaved=self._never_computed)

    def require_saved_values(self, first_row: int) -> None:
        if unsaved := [cell for cell in self._scan.unsaved if cell[0] >= first_row]:
            row, column = unsaved[0]
            raise InputError(
                f"{self.place}, {get_column_letter(column)}{row}: a formula with no saved value "
                f"(the sheet has {len(unsaved):,}). Open the workbook in a spreadsheet program, "
                "recalculate it and save it again."
            )

    def rows(self, named: Container[int] = ()) -> Iterator[list[str]]:
        """Yield the rows from the first, empty ones too.

        A merged cell gives its value to each row that it covers, and to each of the ``named``
        columns, unless it is all that its row holds: that is a heading.
        """
        starting = defaultdict(list)
        for left, top, right, bottom in self._scan.merged:
            check_width(self.place, right)
            starting[top].append((left - 1, right, bottom))
        merged: dict[int, tuple[str, int]] = {}  # By column: the value, and its last row.
        size, stored = 0, stored_size(self._source)
        with _explaining_faults(self._source):
            for number, values in enumerate(self._sheet.iter_rows(values_only=True), start=1):
                cells = ["" if value is None else _text(value) for value in values]
                merged = {column: cell for column, cell in merged.items() if cell[1] >= number}
                is_heading = not merged and len(cells) - cells.count("") == 1
                for first, end, bottom in starting.get(number, ()):
                    size += end - first
                    value = cells[first] if first < len(cells) else ""
                    beside = () if is_heading else (n for n in range(first, end) if n in named)
                    merged |= dict.fromkeys((first, *beside), (value, bottom))
                    BYTES.check(self.place, size, stored, _REMEDY)
                cells += [""] * (max(merged, default=-1) + 1 - len(cells))
                for column, (value, _) in merged.items():
                    cells[column] = value
                # Cells that are left out, merged or share a text take no room in the file.
                size += len(cells) + sum(map(len, cells))
                BYTES.check(self.place, size, stored, _REMEDY)
                yield cells


def _measure(source: Source, archive: zipfile.ZipFile) -> None:
    stored, tags = stored_size(source), 0
    size = sum(part.file_size for part in archive.infolist())
    CHARACTERS_AT_ONCE.check(source, size, stored, _REMEDY)
    for part in archive.infolist():
        with archive.open(part) as stream:
            while chunk := stream.read(1 << 20):
                tags += chunk.count(b"<")
                TAGS.check(source, tags, stored, _REMEDY)


def open_sheets(source: Source, name: str | None) -> dict[str, Sheet]:
    """Return the sheet of that name, or else the visible ones. A formula gives its last value."""
    with open_bytes(source) as stream, _explaining_faults(source), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # They concern styles and drop-down lists.
        content = io.BytesIO(stream.read())
        with zipfile.ZipFile(content) as archive:
            _measure(source, archive)
            parts = [part for part in archive.namelist() if part.endswith("workbook.xml")]
            never_computed = any(_NEVER_COMPUTED.search(archive.read(part)) for part in parts)
        book = openpyxl.load_workbook(content, read_only=True, data_only=True)
    if name is None:
        sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        if hidden := [sheet.title for sheet in book.worksheets if sheet not in sheets]:
            say_once(
                f"{source}: hidden sheets are read only if --sheet names one: {', '.join(hidden)}.",
                logging.WARNING,
            )
    else:
        sheets = [sheet for sheet in book.worksheets if sheet.title.lower() == name.lower()]
        if not sheets:
            raise InputError(f"{source} has no sheet '{name}'. {suggest(name, book.sheetnames)}")
    return {sheet.title: Sheet(source, sheet, never_computed=never_computed) for sheet in sheets}
