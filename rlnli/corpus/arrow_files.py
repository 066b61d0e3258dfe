"""A corpus's Arrow files. None is mapped or open here when it is moved or deleted."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from secrets import token_hex
from typing import IO, Any

import pyarrow as pa
from datasets import Dataset, DatasetDict, DatasetInfo, Features

from rlnli.errors import InputError, brief
from rlnli.support.checksums import file_checksum

_ROWS_PER_WRITE = 2000
_SPLIT_ORDER = {"train": 0, "dev": 1, "test": 2}
Rows = Iterable[tuple[str, dict[str, Any]]]  # Each with its split.


def _batches(rows: Rows, schema: pa.Schema) -> Iterator[tuple[str, pa.Table]]:
    waiting: dict[str, list[dict[str, Any]]] = defaultdict(list)
    split = None
    for split, row in rows:
        waiting[split].append(row)
        if len(waiting[split]) == _ROWS_PER_WRITE:
            yield split, pa.Table.from_pylist(waiting.pop(split), schema)
    if split is None:
        raise InputError("No rows are left to write.")
    yield from ((split, pa.Table.from_pylist(rest, schema)) for split, rest in waiting.items())


def _in_order(splits: Iterable[str]) -> list[str]:
    return sorted(splits, key=lambda split: (_SPLIT_ORDER.get(split, len(_SPLIT_ORDER)), split))


def in_memory(rows: Rows, features: Features, description: str) -> dict[str, Dataset]:
    tables = defaultdict(list)
    for split, table in _batches(rows, features.arrow_schema):
        tables[split].append(table)
    return {
        split: Dataset(
            pa.concat_tables(tables[split]), DatasetInfo(description), fingerprint=token_hex(8)
        )
        for split in _in_order(tables)
    }


def spill(rows: Rows, features: Features, folder: Path) -> dict[str, Path]:
    """Write a file for each split as rows come, so that memory does not grow with the corpus."""
    files: dict[str, IO[bytes]] = {}
    writers: dict[str, Any] = {}
    with ExitStack() as stack:
        for split, table in _batches(rows, features.arrow_schema):
            if split not in writers:
                files[split] = stack.enter_context((folder / f".rows-{len(files)}").open("xb"))
                writers[split] = pa.ipc.new_stream(files[split], table.schema)
            writers[split].write_table(table)
        for split, file in files.items():
            writers[split].close()
            file.flush()
            os.fsync(file.fileno())
    return {split: Path(files[split].name) for split in _in_order(files)}


def _first_row(file: Path, description: str) -> Dataset:
    with pa.OSFile(str(file)) as stream:
        table = pa.Table.from_batches([pa.ipc.open_stream(stream).read_next_batch()[:1]])
    # datasets names its caches by the fingerprint, so that has to stand for all the rows.
    return Dataset(table, DatasetInfo(description), fingerprint=file_checksum(file)[:16])


def lay_out(folder: Path, spilled: Mapping[str, Path], description: str) -> None:
    """Move the files of ``spill`` into place. Saving them whole would read them into memory."""
    firsts = {split: _first_row(file, description) for split, file in spilled.items()}
    DatasetDict(firsts).save_to_disk(str(folder))
    for split, file in spilled.items():
        (shard,) = (folder / split).glob("*.arrow")
        file.replace(shard)


def require_valid_arrow(file: Path) -> None:
    """Arrow trusts a file's offsets, and reading by a damaged one would end the process."""
    try:
        with pa.memory_map(str(file)) as stream:
            reader = pa.ipc.open_stream(stream)
            Features.from_arrow_schema(reader.schema)
            for batch in reader:
                batch.validate(full=True)
    except PermissionError:
        raise
    except Exception as error:  # datasets passes on whatever its JSON and Arrow layers raise.
        raise InputError(f"{file} is damaged: {brief(error)}") from error
