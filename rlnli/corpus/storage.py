"""A corpus on disk: a ``datasets.DatasetDict``, a card and a record."""

import gc
from pathlib import Path

from datasets import DatasetDict

from rlnli.corpus.arrow_files import require_valid_arrow
from rlnli.corpus.corpus import Corpus, Describer
from rlnli.errors import InputError, brief
from rlnli.saved.cards import CARD, render
from rlnli.saved.corpus_record import CorpusRecord
from rlnli.support.checksums import checksums_of, file_checksum, verify_files
from rlnli.support.outputs import write_text
from rlnli.support.scratch import standing_folder
from rlnli.support.wording import command

_TEMPLATE = Path(__file__).with_name("card.md.jinja")


def save_record(folder: Path, record: CorpusRecord, describer: Describer) -> None:
    """Write the card and the record, for a folder that holds the rows and nothing else."""
    digests = checksums_of(folder, filter(Path.is_file, folder.rglob("*")))
    skipped = [
        (split, reason, f"{count:,}")
        for split, counts in record.notes.items()
        for reason, count in counts.items()
    ]
    card = render(_TEMPLATE, record=record, sections=describer.sections(record), skipped=skipped)
    write_text(folder / CARD, card)
    checksums = {"sha256": digests, "card_sha256": file_checksum(folder / CARD)}
    record.model_copy(update=checksums).write(folder)


def close_corpus(corpus: DatasetDict) -> None:
    """Unmap its files. Windows, NFS and FUSE cannot move or delete a file that is mapped."""
    corpus.clear()
    gc.collect()


def is_corpus(path: Path) -> bool:
    return (standing_folder(path) / CorpusRecord.FILE).is_file()


def corpus_record(path: Path) -> CorpusRecord:
    if is_corpus(path):
        return CorpusRecord.read(standing_folder(path))
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    raise InputError(f"{path} is not a corpus. Make one with {command('prepare')} or 'rlnli mine'.")


def open_corpus(path: Path) -> Corpus:
    record, folder = corpus_record(path), standing_folder(path)
    if record.sha256 is not None:
        verify_files(folder, record.sha256)
    else:
        for split in record.splits:
            for shard in (folder / split).glob("data-*-of-*.arrow"):
                require_valid_arrow(shard)
    try:
        splits = DatasetDict.load_from_disk(str(folder.absolute()))
    except Exception as error:  # datasets passes on whatever its JSON and Arrow layers raise.
        raise InputError(f"{path} is damaged: {brief(error)}") from error
    written = {split: figures.rows for split, figures in record.splits.items()}
    if splits.num_rows != written:  # Arrow reads a file that was cut between two batches.
        raise InputError(
            f"{path} is damaged: it has the rows {splits.num_rows}, and {record.FILE} says "
            f"{written}. To change a corpus's rows, make a new one with {command('prepare')}."
        )
    return Corpus(splits, record.task, path)
