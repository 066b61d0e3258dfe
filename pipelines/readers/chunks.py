"""The rows that ``evaluate`` and ``predict`` run a model on, a chunk at a time."""

import logging
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import pyarrow as pa
from datasets import Dataset

from pipelines.readers.tables.pairs import read_pairs
from pipelines.readers.treebanks.roles import read_roles
from rlnli.corpus.storage import open_corpus
from rlnli.data.records import ROLE_FEATURES, pair_features
from rlnli.data.rows.columns import ColumnChoices
from rlnli.data.rows.labels import LabelSet
from rlnli.data.rows.options import ReadOptions
from rlnli.data.rows.records import PARSE_ANNOTATIONS, label_columns, text_record
from rlnli.errors import InputError
from rlnli.tasks.pairs.predictor import Predictor, without_foreign_annotations

logger = logging.getLogger(__name__)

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


def corpus_chunks(dataset: Dataset, predictor: Predictor | None) -> Iterator[pa.Table]:
    """Yield pairs, without the annotations that came from other annotators than the model's."""
    if "text_a" not in dataset.column_names:
        held = "sentences with roles" if "srl" in dataset.column_names else "questions on passages"
        raise InputError(f"This corpus holds {held}, and the model reads pairs.")
    dataset = without_foreign_annotations(predictor, dataset) if predictor else dataset
    return dataset.with_format("arrow").iter(ROWS_PER_CHUNK)


def role_records(path: Path, split: str | None, options: ReadOptions) -> pa.Table:
    """Return the sentences of a corpus or a file with roles."""
    if options.names_columns_or_labels:
        raise InputError("Sentences with roles take no flag for columns or labels.")
    if path.is_dir():
        dataset = corpus_split(path, split, options)
        if "questions" in dataset.column_names:
            raise InputError(f"{path} holds questions on passages, and the model labels roles.")
        if "srl" not in dataset.column_names:
            raise InputError(f"{path} holds pairs. Give them roles with 'rlnli annotate'.")
        return dataset.data.table
    refuse_split(path, split)
    notes: Counter[str] = Counter()
    sentences = enumerate(read_roles(path, options.encoding, notes), start=1)
    records = [sentence.record(str(number)) for number, sentence in sentences]
    for reason, count in notes.items():
        logger.warning("Skipped: %d %s.", count, reason)
    return pa.Table.from_pylist(records, ROLE_FEATURES.arrow_schema)


def require_one_input(data: Path | None, first: str | None, second: str | None) -> None:
    if (first is not None) + (second is not None) != (0 if data else 2):
        raise InputError(
            "Give a file or a corpus, or else both --premise and --hypothesis (for dcn, --context "
            "and --question)."
        )


def refuse_split(path: Path, split: str | None) -> None:
    if split:
        raise InputError(f"--split chooses a part of a corpus, and {path} is a file.")


def file_chunks(
    path: Path, options: ReadOptions, labels: LabelSet, *, split: str | None
) -> Iterator[pa.Table]:
    """Yield records, but only after the whole file has been read once without a fault."""
    refuse_split(path, split)
    left_out: Counter[str] = Counter()
    for pair in read_pairs(path, options):
        label_columns(pair, labels)
        left_out += pair.left_out
    for reason, count in left_out.items():
        logger.info("Skipped: %d %s.", count, reason)
    schema = pair_features(labels.names, PARSE_ANNOTATIONS).arrow_schema
    notes: Counter[str] = Counter()
    records = (
        text_record(pair, default_id=str(pair.row), notes=notes) | label_columns(pair, labels)
        for pair in read_pairs(path, options)
    )
    while chunk := list(islice(records, ROWS_PER_CHUNK)):
        yield pa.Table.from_pylist(chunk, schema)
