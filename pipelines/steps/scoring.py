"""The rows that ``evaluate`` and ``predict`` run a model on, a chunk at a time."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import pyarrow as pa
from datasets import Dataset

from pipelines.corpus import open_corpus
from pipelines.readers.columns import ColumnChoices
from pipelines.readers.labels import LabelSet
from pipelines.readers.pairs import ReadOptions, read_pairs
from pipelines.readers.records import PARSE_ANNOTATIONS, label_columns, text_record
from rlnli.data.records import pair_features
from rlnli.errors import InputError

ROWS_PER_CHUNK = 4096


def corpus_split(path: Path, split: str | None, options: ReadOptions) -> Dataset:
    if options.columns != ColumnChoices():
        raise InputError(f"{path} is a corpus, so the flags that name columns do not apply.")
    corpus = open_corpus(path)
    if (split or "test") not in corpus:
        raise InputError(
            f"{path} has no {split or 'test'} split. Pass --split with one of: {', '.join(corpus)}."
        )
    return corpus[split or "test"]


def corpus_chunks(dataset: Dataset) -> Iterator[pa.Table]:
    return dataset.with_format("arrow").iter(ROWS_PER_CHUNK)


def file_chunks(
    path: Path, options: ReadOptions, labels: LabelSet, *, split: str | None
) -> Iterator[pa.Table]:
    """Yield records, but only after the whole file has been read once without a fault."""
    if split:
        raise InputError(f"--split chooses a part of a corpus, and {path} is a file.")
    for pair in read_pairs(path, options):
        label_columns(pair, labels)
    schema = pair_features(labels.names, PARSE_ANNOTATIONS).arrow_schema
    notes: Counter[str] = Counter()
    records = (
        text_record(pair, default_id=str(number), notes=notes) | label_columns(pair, labels)
        for number, pair in enumerate(read_pairs(path, options), start=1)
    )
    while chunk := list(islice(records, ROWS_PER_CHUNK)):
        yield pa.Table.from_pylist(chunk, schema)
