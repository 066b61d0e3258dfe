"""The columns of a file with no header, told from what its first rows hold."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from pipelines.readers.tables.cells import SEPARATORS, is_blank, quotes_every_cell, split_line
from rlnli.data.label_space import BINARY_SPACES, spelling
from rlnli.errors import InputError
from rlnli.support.limits import MAX_COLUMNS

# The orders of columns in published files.
_ORDERS = (
    "text_a text_b label",  # SciTail, and WikiQA's .txt
    "text_a label text_b",  # TrecQA
    "label text_a text_b id",  # Wang et al.'s Quora
    "id text_a text_b label",  # Not published, but not to be taken for the one above
    "id qid1 qid2 text_a text_b label",  # Quora's own, and GLUE's QQP
    "label id1 id2 text_a text_b",  # MRPC
    "question_id text_a document_id title sentence_id text_b label",  # WikiQA's .tsv
)
_NUMBERED = re.compile(r"\S*\d+")
_NUMBER = re.compile(r"[\d.-]*")
_NO_LABEL = {"-", "-1"}
_INFERENCE = "entailment entails neutral contradiction contradictory not_entailment"
# A column keeps to one of these, so a header that names its 0/1 column 'paraphrase' is no row.
# Of two that fit equally well, the earlier is taken.
_LABEL_SETS = (
    frozenset("01"),
    frozenset("012"),
    frozenset(_INFERENCE.split()),
    *(frozenset(name for name in space.indices if name[0].isalpha()) for space in BINARY_SPACES),
)

Lines = Sequence[tuple[int, list[str]]]  # The number and the cells of each line that is not blank.


@dataclass(frozen=True)
class Shape:
    separator: str
    columns: tuple[str, ...]
    labels: frozenset[str]

    def __str__(self) -> str:
        return ", ".join(self.columns)

    @property
    def has_numeric_labels(self) -> bool:
        return "0" in self.labels

    def has_width(self, cells: Sequence[str]) -> bool:
        width = len(self.columns)
        return len(cells) >= width and not any(cell.strip() for cell in cells[width:])

    def fits(self, cells: Sequence[str]) -> bool:
        if not self.has_width(cells):
            return False
        row = dict(zip(self.columns, map(str.strip, cells), strict=False))
        ids = (cell for name, cell in row.items() if re.search(r"id\d?$", name))
        return (
            spelling(row["label"][:100]) in self.labels | _NO_LABEL
            and all(map(_NUMBERED.fullmatch, ids))
            and not all(_NUMBER.fullmatch(row[name]) for name in ("text_a", "text_b"))
        )

    def texts(self, cells: Sequence[str]) -> list[str]:
        return [cells[self.columns.index(name)].strip() for name in ("text_a", "text_b")]


def _likeliest(source: object, by_separator: Mapping[str, Lines]) -> Shape | None:
    """Return the shape that fits most lines, if one fits at least half of them."""
    fits = {}
    for separator, lines in by_separator.items():
        for order in _ORDERS:
            for rank, labels in enumerate(_LABEL_SETS):
                shape = Shape(separator, tuple(order.split()), labels)
                rows = [shape.texts(cells) for _, cells in lines if shape.fits(cells)]
                numbers = any(
                    all(map(_NUMBER.fullmatch, cells)) for cells in zip(*rows, strict=True)
                )
                if rows and 2 * len(rows) >= len(lines) and not numbers:
                    fits[shape] = (len(rows), -rank)
    best = [shape for shape, fit in fits.items() if fit == max(fits.values())]
    if len(best) > 1:
        raise InputError(
            f"{source}, line {by_separator[best[0].separator][0][0]}: there is no header, and the "
            f"columns could be ({best[0]}) or ({best[1]}). Add a first line that names them."
        )
    return best[0] if best else None


def _split(head: Sequence[str], separator: str) -> Lines:
    def split(line: str) -> list[str]:
        quotes_are_text = separator == "\t" and not quotes_every_cell(line)
        return line.split("\t", MAX_COLUMNS) if quotes_are_text else split_line(line, separator)

    return [(n, split(line)) for n, line in enumerate(head, start=1) if not is_blank(line)]


def _names_columns(shape: Shape, lines: Lines) -> bool:
    """Tell a header such as 'query, passage, relevant' by its single words above longer texts."""
    first, *rest = (shape.texts(cells) for _, cells in lines if shape.fits(cells))
    longer = sum(" " in "".join(texts) for texts in rest)
    return not shape.has_numeric_labels and " " not in "".join(first) and 2 * longer > len(rest)


def find_shape(
    source: object,
    head: Sequence[str],
    header_line: int | None,
    check: Callable[[tuple[str, ...]], object],
) -> Shape | None:
    """Return the shape of a file that has no header, or None if it should have one.

    ``header_line`` is the first line of ``head`` that could be a header. It may yet be a row of
    texts such as 'Question' and 'Answer', and then it and the rows above it must not be lost.
    """
    split = {separator: _split(head[:header_line], separator) for separator in SEPARATORS}
    shape = _likeliest(source, split)
    if shape is None:
        return None
    try:
        check(shape.columns)
    except InputError:  # The user named columns, so the message about those is the one to give.
        return None
    (number, first), (_, last) = split[shape.separator][0], split[shape.separator][-1]
    if header_line == number and not shape.has_numeric_labels:
        return None  # Such as: premise, hypothesis, entailment.
    if header_line is not None and not shape.fits(last):
        if len(split[shape.separator]) == 2:
            return None  # One line above a header is its title.
        raise InputError(
            f"{source}, line {header_line}: a header, with rows of data above it. Move it to the "
            "top, or remove it."
        )
    if not shape.fits(first) or _names_columns(shape, split[shape.separator]):
        raise InputError(
            f"{source}, line {number}: no pair of texts has usual names, and this line is unlike "
            f"the rows below it ({shape}). If it is a header, name its columns with --text-a, "
            "--text-b and --label, or one text with --text. If it is a title, remove it. If it is "
            "a row, mend it."
        )
    return shape
