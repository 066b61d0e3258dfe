"""A file as a table, and the pairs of texts that it holds."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from pipelines.readers.tables.files import column_types, read_rows, wrapped_items
from pipelines.readers.tables.questions import squad_rows
from pipelines.readers.treebanks.sentences import sentence_rows
from rlnli.data.rows.items import Pair
from rlnli.data.rows.options import ReadOptions
from rlnli.data.rows.pairs import pairs_in
from rlnli.data.rows.row import Row
from rlnli.data.rows.tables import CheckHeader, Form, Table
from rlnli.support.files import Source, plain_name


def file_table(source: Source, options: ReadOptions) -> Table:
    """``options`` are those of this file. Nothing is read yet."""
    encoding, sheet, skipped = options.encoding, options.sheet, Counter[str]()

    def rows(form: Form, check: CheckHeader) -> Iterator[Row]:
        skipped.clear()
        if form == "sentences":
            return sentence_rows(source, encoding, skipped)
        is_passages = form == "passages"
        if is_passages and (articles := wrapped_items(source, encoding, "data")) is not None:
            return squad_rows(source, articles)
        read = partial(read_rows, source, encoding=encoding, check_header=check, sheet=sheet)
        return read(of_pairs=form == "pairs", raw=is_passages)

    name = plain_name(source).name
    sheets = {file.sheet for files in options.per_file.values() for file in files} - {None}
    if sheet and len(sheets) > 1:  # Automatic ids must differ between a workbook's sheets.
        name = f"{name}:{sheet}"
    path = source if isinstance(source, Path) else None
    origin = (path.resolve(), sheet) if path else None
    return Table(name, rows, path, origin, skipped=skipped, types=partial(column_types, source))


def read_pairs(source: Source, options: ReadOptions) -> Iterator[Pair]:
    return pairs_in(file_table(source, options), options)
