"""A corpus on disk: a ``datasets.DatasetDict``, a card and a format version."""

import gc
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from datasets import DatasetDict, Features

from rlnli.corpus.arrow_files import lay_out, require_valid_arrow, spill
from rlnli.corpus.corpus import Corpus
from rlnli.data.pair_tasks import PairTask, describe_task
from rlnli.data.rows.labels import list_labels
from rlnli.errors import InputError, brief
from rlnli.support.checksums import checksums_of, file_checksum, sealed, unsealed, verify_files
from rlnli.support.files import read_versioned
from rlnli.support.outputs import new_folder, standing_folder, write_json, write_text
from rlnli.tasks.pairs.corpus import corpus_card, split_statistics
from rlnli.tasks.roles.corpus import role_statistics
from rlnli.tasks.spans.corpus import span_statistics

FORMAT_VERSION = 5
CARD = "README.md"
_FIRST_WITH_CHECKSUMS = 5
_RECORD = "corpus.json"
_FILES, _CARD = "sha256", "card_sha256"  # Keys of the record.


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
    with new_folder(out) as folder:
        if not (spilled := spill(records, features, folder)):
            raise InputError("No rows are left to write.")
        lay_out(folder, spilled, describe_task(task))
        record = {
            "sources": list(sources),
            "notes": {split: dict(+counts) for split, counts in notes.items() if +counts},
            **_statistics(corpus := DatasetDict.load_from_disk(str(folder)), features, task),
        }
        close_corpus(corpus)
        save_record(folder, record)
    return record


def save_record(folder: Path, record: Mapping[str, Any]) -> None:
    """Write the card and the record, for a folder that holds the rows and nothing else."""
    digests = checksums_of(folder, filter(Path.is_file, folder.rglob("*")))
    write_text(folder / CARD, corpus_card(record))
    checksums = {_FILES: digests, _CARD: file_checksum(folder / CARD)}
    write_json(folder / _RECORD, sealed({**record, "format_version": FORMAT_VERSION, **checksums}))


def close_corpus(corpus: DatasetDict) -> None:
    """Unmap its files. Windows, NFS and FUSE cannot move or delete a file that is mapped."""
    corpus.clear()
    gc.collect()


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
    return (standing_folder(path) / _RECORD).is_file()


def _stored_record(path: Path) -> dict[str, Any]:
    if not is_corpus(path):
        if not path.exists():
            raise InputError(f"{path} does not exist.")
        raise InputError(f"{path} is not a corpus. Make one with 'rlnli prepare' or 'rlnli mine'.")
    file = standing_folder(path) / _RECORD
    record = read_versioned(file, FORMAT_VERSION)
    has_checksums = record["format_version"] >= _FIRST_WITH_CHECKSUMS
    return unsealed(record, file, required=has_checksums)


def corpus_record(path: Path) -> dict[str, Any]:
    """Return what a corpus says of its content, without the checksums of its files."""
    record = _stored_record(path)
    for key in (_FILES, _CARD):
        record.pop(key, None)
    return record


def is_generated_card(path: Path) -> bool:
    """Say whether a corpus's card is as rlnli wrote it. Without a checksum, no one can tell."""
    return file_checksum(path / CARD) == _stored_record(path).get(_CARD)


def open_corpus(path: Path) -> Corpus:
    record, folder = _stored_record(path), standing_folder(path)
    if _FILES in record:
        verify_files(folder, record[_FILES])
    else:
        for split in record["splits"]:
            for shard in (folder / split).glob("data-*-of-*.arrow"):
                require_valid_arrow(shard)
    try:
        corpus = DatasetDict.load_from_disk(str(folder.absolute()))
    except Exception as error:  # datasets passes on whatever its JSON and Arrow layers raise.
        raise InputError(f"{path} is damaged: {brief(error)}") from error
    written = {split: figures["rows"] for split, figures in record["splits"].items()}
    if corpus.num_rows != written:  # Arrow reads a file that was cut between two batches.
        raise InputError(
            f"{path} is damaged: it has the rows {corpus.num_rows}, and {_RECORD} says {written}. "
            "To change a corpus's rows, make a new one with 'rlnli prepare'."
        )
    return Corpus(corpus, record.get("task", "nli"), path)
