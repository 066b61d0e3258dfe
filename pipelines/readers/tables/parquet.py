"""A Parquet file's rows, once it is known that they do not unpack to too much."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from rlnli.data.rows.row import check_width
from rlnli.errors import InputError
from rlnli.support.files import Source, open_bytes, stored_size
from rlnli.support.limits import BYTES, LINES, VALUES

_CELLS_PER_BATCH = 200_000
_REMEDY = "save it as JSON Lines"


def _expanded_bytes(array: Any) -> int:
    """Return an array's size if each index into a dictionary were its text."""
    if isinstance(array, pa.DictionaryArray) and array.dictionary.type in (
        pa.string(),
        pa.binary(),
    ):
        return pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0
    if isinstance(array, pa.StructArray):
        return sum(map(_expanded_bytes, array.flatten()))
    return _expanded_bytes(array.values) if hasattr(array, "values") else array.nbytes


def _measure(source: Source, stream: IO[bytes], metadata: Any) -> None:
    stored = stored_size(source)
    check_width(source, metadata.num_columns)
    groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
    chunks = [group.column(index) for group in groups for index in range(group.num_columns)]
    LINES.check(source, sum(group.num_rows for group in groups), stored, _REMEDY)
    in_lists = {column.path for column in metadata.schema if column.max_repetition_level}
    listed = sum(chunk.num_values for chunk in chunks if chunk.path_in_schema in in_lists)
    VALUES.check(source, listed, stored, _REMEDY)
    BYTES.check(source, sum(chunk.num_values for chunk in chunks), stored, _REMEDY)
    BYTES.check(source, sum(chunk.total_uncompressed_size for chunk in chunks), stored, _REMEDY)
    # A text is stored once however many rows have it, or as its difference from the one before.
    texts = [chunk for chunk in chunks if chunk.physical_type == "BYTE_ARRAY"]
    deltas = {chunk.path_in_schema for chunk in texts if "BYTE_ARRAY" in str(chunk.encodings)}
    indexed = {chunk.path_in_schema for chunk in texts if chunk.has_dictionary_page} - deltas
    file, size = pq.ParquetFile(stream, metadata=metadata, read_dictionary=list(indexed)), 0
    rows = _CELLS_PER_BATCH // max(metadata.num_columns, 1)
    for index in range(len(groups)):
        for batch in file.iter_batches(8 if deltas else rows, [index], use_threads=False):
            size += sum(map(_expanded_bytes, batch.columns))
            BYTES.check(source, size, stored, _REMEDY)


@contextmanager
def open_parquet(source: Source) -> Iterator[tuple[pa.Schema, Iterator[dict[str, Any]]]]:
    with open_bytes(source) as stream:
        try:
            file = pq.ParquetFile(stream)
            _measure(source, stream, file.metadata)
            rows = min(1000, _CELLS_PER_BATCH // max(file.metadata.num_columns, 1))
            batches = (batch.to_pylist() for batch in file.iter_batches(rows))
            yield file.schema_arrow, chain.from_iterable(batches)
        except pa.ArrowException as error:
            raise InputError(f"{source} is not a readable Parquet file: {error}") from error
