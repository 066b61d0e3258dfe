"""What openpyxl does not tell of a sheet that it streams: merged cells, and unsaved formulas."""

from typing import IO, NoReturn
from xml.parsers import expat

from openpyxl.utils import coordinate_to_tuple, range_boundaries

from rlnli.data.rows.row import check_width

_MOST_ROWS = 1_048_576  # Excel's.


def _refuse_doctype(*_: object) -> NoReturn:
    raise ValueError("it declares XML entities")


class SheetScan:
    def __init__(self, place: str, xml: IO[bytes], *, zero_is_unsaved: bool) -> None:
        """XlsxWriter, which pandas uses, computes nothing and saves 0 with every formula."""
        self.merged: list[tuple[int, ...]] = []  # Left, top, right and bottom, from 1.
        self.unsaved: list[tuple[int, int]] = []  # Row and column.
        self._place, self._zero_is_unsaved = place, zero_is_unsaved
        self._row = self._cells = 0
        self._cell: dict[str, str] = {}
        self._value: str | None = None
        self._parser = expat.ParserCreate(namespace_separator=" ")
        self._parser.StartDoctypeDeclHandler = _refuse_doctype
        self._parser.StartElementHandler = self._start
        self._parser.ParseFile(xml)

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        tag = name.rpartition(" ")[2]
        if tag == "c":
            self._cell, self._cells = attributes, self._cells + 1
            check_width(self._place, self._cells)
        elif tag == "row":
            self._row, self._cells = int(float(attributes.get("r", self._row + 1))), 0
            if self._row > _MOST_ROWS:
                raise ValueError(f"it has a row past the {_MOST_ROWS:,} of a sheet")
        elif tag == "f" and name.endswith("spreadsheetml/2006/main f"):
            self._value = None
            self._parser.EndElementHandler = self._end_in_formula_cell
        elif tag == "v" and self._parser.EndElementHandler:
            self._value = ""
            self._parser.CharacterDataHandler = self._add_to_value
        elif tag == "mergeCell":
            self.merged.append(tuple(map(int, range_boundaries(attributes["ref"]))))

    def _add_to_value(self, text: str) -> None:
        self._value = f"{self._value}{text.strip()}"[:2]  # Enough to tell "" and "0" from the rest.

    def _end_in_formula_cell(self, name: str) -> None:
        if not name.endswith(" c"):
            return
        self._parser.EndElementHandler = self._parser.CharacterDataHandler = None
        kind = self._cell.get("t", "n")
        is_saved = self._value or kind == "inlineStr" or (kind == "str" and self._value == "")
        if not is_saved or (self._zero_is_unsaved and (kind, self._value) == ("n", "0")):
            cell = self._cell.get("r")
            self.unsaved.append(coordinate_to_tuple(cell) if cell else (self._row, self._cells))
