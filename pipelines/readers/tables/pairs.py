"""Pairs of texts from a file."""

from collections.abc import Iterator
from functools import partial

from pipelines.readers.tables.files import read_rows
from rlnli.data.rows.columns import ColumnChoices, find_layout
from rlnli.data.rows.items import Pair
from rlnli.data.rows.mturk import numbered_items
from rlnli.data.rows.options import ReadOptions
from rlnli.data.rows.pairs import pairs_of
from rlnli.support.files import Source


def _check_header(columns: tuple[str, ...], choices: ColumnChoices) -> None:
    if not numbered_items(columns, ColumnChoices(choices.text_a, choices.text_b)):
        find_layout(columns, choices)


def read_pairs(source: Source, options: ReadOptions) -> Iterator[Pair]:
    rows = read_rows(
        source,
        encoding=options.encoding,
        check_header=partial(_check_header, choices=options.columns),
        of_pairs=True,
        sheet=options.sheet,
    )
    yield from pairs_of(rows, options)
