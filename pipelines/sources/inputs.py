"""What ``prepare`` reads: files, a publisher's archive or a hub data set."""

import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from pipelines.readers.tables.pairs import read_pairs
from pipelines.sources.downloads import CORPORA, fetch
from pipelines.sources.hub import hub_splits, is_hub_name
from rlnli.data.rows.columns import ColumnChoices
from rlnli.data.rows.items import Pair
from rlnli.data.rows.options import ReadOptions
from rlnli.data.rows.pairs import pairs_of
from rlnli.data.rows.row import typed_rows
from rlnli.support.files import Source, plain_name


def file_name(source: Source, options: ReadOptions) -> str:
    """Name a file on cards and in automatic ids, which must differ between a workbook's sheets."""
    sheets = {file.sheet for files in options.per_file.values() for file in files} - {None}
    name = plain_name(source).name
    return f"{name}:{options.sheet}" if options.sheet and len(sheets) > 1 else name


class Input(NamedTuple):
    split: str
    name: str
    read: Callable[[], Iterator[Pair]]
    path: Path | None = None
    labelled: bool = True
    sheet: str | None = None


def _of_file(split: str, source: Source, options: ReadOptions) -> Input:
    path = source.resolve() if isinstance(source, Path) else None
    return Input(
        split,
        file_name(source, options),
        partial(read_pairs, source, options),
        path,
        sheet=options.sheet,
    )


def find_inputs(
    named: str | None, files: Mapping[str, Sequence[Path]], options: ReadOptions
) -> list[Input]:
    def of_hub(split: str, name: str, rows: Any) -> Input:
        return Input(split, name, lambda: pairs_of(typed_rows(name, rows, rows.features), options))

    if named is None:
        return [
            _of_file(split, path, options.of(split, index))
            for split, paths in files.items()
            for index, path in enumerate(paths)
        ]
    if is_hub_name(named):
        return [of_hub(*item) for item in hub_splits(named, files)]
    archive = CORPORA[named]
    path = fetch(archive)
    return [
        _of_file(split, zipfile.Path(path, name), options)
        for split, name in archive.members.items()
    ]


def unlabelled_input(path: Path, options: ReadOptions) -> Input:
    given = options.columns
    columns = ColumnChoices(given.text_a, given.text_b, group_by=given.group_by)
    source = _of_file("train", path, replace(options, columns=columns, rules=None))
    return source._replace(labelled=False)
