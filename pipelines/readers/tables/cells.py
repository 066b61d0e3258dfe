"""The cells of delimited lines, each row with the number of its first line."""

import csv
from collections import deque
from collections.abc import Iterable, Iterator

from rlnli.data.rows.row import check_width
from rlnli.errors import InputError
from rlnli.support.files import Source
from rlnli.support.limits import MAX_CELL_CHARACTERS, MAX_COLUMNS, VALUES

csv.field_size_limit(MAX_CELL_CHARACTERS)

SEPARATORS = "\t,;|"
_MOST_CHARACTERS_AHEAD = 1_000_000
_MOST_LINES_IN_A_TAB_ROW = 50


def is_blank(line: str) -> bool:
    return not line.strip(f" \n{SEPARATORS}")


def next_lines(lines: Iterator[str], most: int, held: int = 0) -> list[str]:
    """Take lines to look ahead at, and fewer if they and the characters ``held`` are many."""
    taken: list[str] = []
    while len(taken) < most and held < _MOST_CHARACTERS_AHEAD and (line := next(lines, "")):
        taken.append(line)
        held += len(line)
    return taken


def _opens_quote(cell: str) -> bool:
    return cell[:1] == '"' and '"' not in cell[1:].replace('""', "")


def _is_quoted(cell: str) -> bool:
    return cell[-1:] == '"' and _opens_quote(cell[:-1])


def quotes_every_cell(line: str) -> bool:
    return all(map(_is_quoted, line.rstrip("\n").split("\t", MAX_COLUMNS)))


def split_line(line: str, separator: str) -> list[str]:
    """Split one line on its own, for a look at a file whose layout is not known yet."""
    if line.count(separator) > VALUES.floor or len(line) > MAX_CELL_CHARACTERS:
        return line.split(separator, MAX_COLUMNS)
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True))[: MAX_COLUMNS + 1]


def _spanning_row(cells: list[str], later: Iterable[str], width: int) -> tuple[list[str], int]:
    """Join a row whose quoted text holds line breaks, as some of Quora's do.

    Return its cells and how many later lines it took. It takes none unless the quotes close and
    the row then has just the header's width, so a stray quote never swallows a row.
    """
    joined = cells
    for taken, line in enumerate(later, start=1):
        first, *rest = line.rstrip("\n").split("\t", MAX_COLUMNS)
        cell = f"{joined[-1]}\n{first}"
        is_closed = _is_quoted(cell)
        if not is_closed and (rest or not _opens_quote(cell)):
            break
        joined = [*joined[:-1], cell, *rest]
        if not _opens_quote(joined[-1]) or (is_closed and len(joined) > width):
            return (joined, taken) if len(joined) == width else (cells, 0)
    return cells, 0


def tab_cells(
    lines: Iterator[str], *, always_quoted: bool, width: int
) -> Iterator[tuple[int, list[str]]]:
    """Split at tabs. A quote is text, as in SNLI and MNLI, unless a spreadsheet added it."""

    def unquote(cell: str) -> str:
        added = cell[:1] == '"' and (always_quoted or '""' in cell[1:-1] or "\n" in cell)
        return cell[1:-1].replace('""', '"') if added and _is_quoted(cell) else cell

    number, ahead = 1, deque[str]()
    while line := (ahead.popleft() if ahead else next(lines, "")):
        cells, taken = line.rstrip("\n").split("\t", MAX_COLUMNS), 0
        if width > 1 and _opens_quote(cells[-1]):
            ahead.extend(
                next_lines(lines, _MOST_LINES_IN_A_TAB_ROW - len(ahead), sum(map(len, ahead)))
            )
            cells, taken = _spanning_row(cells, ahead, width)
        yield number, [unquote(cell) for cell in cells]
        for _ in range(taken):
            ahead.popleft()
        number += 1 + taken


def csv_cells(
    source: Source, lines: Iterable[str], separator: str, lines_before: int, *, padded: bool
) -> Iterator[tuple[int, list[str]]]:
    """If ``padded``, spaces after a separator are not part of the cell."""
    number, separators = 1, 0  # Of the row that is being read.

    def bounded() -> Iterator[str]:
        """The reader would build a row of any width. Some separators may be inside quotes."""
        nonlocal separators
        for line in lines:
            separators += line.count(separator)
            if separators > VALUES.floor:
                check_width(f"{source}, line {lines_before + number}", separators)
            yield line

    reader = csv.reader(bounded(), delimiter=separator, strict=True, skipinitialspace=padded)
    try:
        for cells in reader:
            yield number, cells
            number, separators = reader.line_num + 1, 0
    except csv.Error as error:
        raise InputError(
            f"{source}, line {lines_before + number}: a quote is not closed properly ({error}). "
            "Put the whole field in quotes, and double each quote inside it."
        ) from error
