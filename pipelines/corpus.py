"""A corpus on disk: a ``datasets.DatasetDict``, a card and a format version."""

import logging
import shutil
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pyarrow as pa
from datasets import Dataset, DatasetDict, Features

from pipelines.corpus_card import corpus_card, split_statistics
from pipelines.readers.labels import list_labels
from pipelines.role_card import role_statistics
from pipelines.span_card import span_statistics
from rlnli.data.pair_tasks import PairTask, describe_task
from rlnli.errors import InputError, brief
from rlnli.files import read_versioned
from rlnli.outputs import new_folder, recover_folder, write_json, write_text

logger = logging.getLogger(__name__)

FORMAT_VERSION = 4
_RECORD = "corpus.json"
_ROWS_PER_WRITE = 2000
_SPLIT_ORDER = {"train": 0, "dev": 1, "test": 2}


def spill(
    records: Iterable[tuple[str, dict[str, Any]]], features: Features, folder: Path
) -> DatasetDict:
    """Write records to disk as they come, so that memory does not grow with the corpus."""
    schema = features.arrow_schema
    waiting: dict[str, list[dict[str, Any]]] = defaultdict(list)
    writers: dict[str, Any] = {}
    with ExitStack() as stack:

        def write(split: str) -> None:
            if split not in writers:
                writers[split] = stack.enter_context(pa.ipc.new_stream(folder / split, schema))
            writers[split].write_table(pa.Table.from_pylist(waiting.pop(split), schema))

        for split, record in records:
            waiting[split].append(record)
            if len(waiting[split]) == _ROWS_PER_WRITE:
                write(split)
        for split in list(waiting):
            write(split)
    splits = sorted(writers, key=lambda split: (_SPLIT_ORDER.get(split, len(_SPLIT_ORDER)), split))
    return DatasetDict({split: Dataset.from_file(str(folder / split)) for split in splits})


def _statistics(corpus: DatasetDict, features: Features, task: PairTask) -> dict[str, Any]:
    if "label" in features:
        return split_statistics(corpus, task)
    return span_statistics(corpus) if "questions" in features else role_statistics(corpus)


def write_corpus(
    out: Path,
    records: Iterable[tuple[str, dict[str, Any]]],
    *,
    features: Features,
    sources: Sequence[str],
    notes: Mapping[str, Counter[str]],
    task: PairTask = "nli",
) -> dict[str, Any]:
    """Save ``(split, record)`` items and return the figures of the card.

    ``notes`` counts by split what was skipped and why. It is read after ``records`` has ended.
    """
    with new_folder(out) as folder, tempfile.TemporaryDirectory(dir=folder) as scratch:
        corpus = spill(records, features, Path(scratch))
        if not corpus:
            raise InputError("No rows are left to write.")
        for dataset in corpus.values():
            dataset.info.description = describe_task(task)
        record = {
            "sources": list(sources),
            "notes": {split: dict(+counts) for split, counts in notes.items() if +counts},
            **_statistics(corpus, features, task),
        }
        save_corpus(folder, corpus, record)
        return record


def save_corpus(folder: Path, corpus: DatasetDict, record: Mapping[str, Any]) -> None:
    """Copy the files of ``spill`` into place. Saving them whole would read them into memory."""
    DatasetDict({split: own.take(1) for split, own in corpus.items()}).save_to_disk(str(folder))
    for split, dataset in corpus.items():
        (shard,) = (folder / split).glob("*.arrow")
        shutil.copyfile(dataset.cache_files[0]["filename"], shard)
    write_json(folder / _RECORD, {**record, "format_version": FORMAT_VERSION})
    write_text(folder / "README.md", corpus_card(record))


def describe_corpus(out: Path, record: Mapping[str, Any]) -> Iterator[str]:
    for split, counts in record["notes"].items():
        for reason, count in counts.items():
            yield f"Skipped in {split}: {count:,} {reason}."
    if "labels" in record:
        yield f"Labels: {list_labels(record['labels'])}"
    for split, figures in record["splits"].items():
        if "predicates" in figures:
            yield f"{split}: {figures['rows']:,} sentences, {figures['predicates']:,} predicates"
        elif record.get("task") == "span":
            yield f"{split}: {figures['questions']:,} questions on {figures['rows']:,} passages"
        else:
            yield (
                f"{split}: {figures['rows']:,} rows, "
                f"{figures['rows'] - figures['rows_with_gold']:,} "
                f"without a gold label, {figures['rows_with_several_votes']:,} with several votes"
            ) + (
                "" if figures["alpha"] is None else f"; Krippendorff's alpha {figures['alpha']:.3f}"
            )
        if "questions_without_right" in figures:
            yield (
                f"{split}: {figures['questions']:,} questions, "
                f"{figures['questions_without_right']:,} without a right answer, "
                f"{figures['questions_without_wrong']:,} without a wrong one"
            )
    yield f"Wrote {out}. Its card is {out / 'README.md'}"


def is_corpus(path: Path) -> bool:
    recover_folder(path)
    return (path / _RECORD).is_file()


def corpus_record(path: Path) -> dict[str, Any]:
    if not is_corpus(path):
        if not path.exists():
            raise InputError(f"{path} does not exist.")
        raise InputError(f"{path} is not a corpus. Make one with 'rlnli prepare' or 'rlnli mine'.")
    return read_versioned(path / _RECORD, FORMAT_VERSION)


def open_corpus(path: Path) -> DatasetDict:
    written = {split: own["rows"] for split, own in corpus_record(path)["splits"].items()}
    try:
        corpus = DatasetDict.load_from_disk(str(path))
    except Exception as error:  # datasets passes on whatever its JSON and Arrow layers raise.
        raise InputError(f"{path} is damaged: {brief(error)}") from error
    if corpus.num_rows != written:  # Arrow reads a file that was cut between two batches.
        logger.warning(f"Warning: {path} has the rows {corpus.num_rows}, and once had {written}.")
    return corpus
