"""Writing a corpus again with more columns, in place or as a copy."""

import hashlib
import logging
import os
import re
import shutil
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from datasets import DatasetDict, Features
from filelock import FileLock, Timeout

from rlnli.corpus.arrow_files import Rows, lay_out, spill
from rlnli.corpus.corpus import Corpus, Describer, describe_task
from rlnli.corpus.storage import close_corpus, corpus_record, is_corpus, save_record
from rlnli.data.tagging import Provenance, describe_provenance
from rlnli.errors import InputError
from rlnli.saved.cards import CARD
from rlnli.saved.corpus_record import CorpusRecord
from rlnli.saved.seen import Seen, read_seen, write_seen
from rlnli.support.cache import cache_folder
from rlnli.support.checksums import file_checksum
from rlnli.support.outputs import new_folder, replacing_folder
from rlnli.support.scratch import recover_folder
from rlnli.support.wording import option

Row = dict[str, Any]
_ROWS_PER_READ = 2000
_SHARD = re.compile(r"(data-\d+-of-\d+|cache-\w+)\.arrow")  # As datasets names its own.

logger = logging.getLogger(__name__)


@contextmanager
def alone_with(corpus: Path) -> Iterator[None]:
    """Two processes that each wrote the corpus back would lose one's columns."""
    if is_corpus(corpus) and os.path.ismount(corpus.resolve()):
        raise InputError(
            f"{corpus} is a mount point, which cannot be replaced. Name an {option('out')}."
        )
    name = hashlib.sha256(bytes(corpus.resolve())).hexdigest()[:16]
    cache_folder().mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(cache_folder() / f"{name}.lock", timeout=0):
            recover_folder(corpus)
            yield
    except Timeout as error:
        raise InputError(f"Another process is annotating {corpus}.") from error


def rows_of(corpus: DatasetDict, names: list[str] | None = None) -> Iterator[tuple[str, Row]]:
    for split, dataset in corpus.items():
        kept = [name for name in dataset.column_names if not names or name in names]
        for batch in dataset.data.table.select(kept).to_batches(_ROWS_PER_READ):
            yield from ((split, row) for row in batch.to_pylist())


def rewrite_corpus(
    corpus: Corpus,
    out: Path,
    describer: Describer,
    features: Features,
    rows: Rows,
    additions: Callable[[], Mapping[str, Any]],
    *seen: Seen,
) -> None:
    """Write ``rows`` as ``out``, which is new or else is the corpus's folder.

    The corpus is closed here, so keep no split or table of it. ``additions`` gives new fields of
    its record, once ``rows`` has ended. ``seen`` holds the pairs that new teachers have seen.
    """
    source = corpus.folder
    assert source is not None
    before, in_place = corpus_record(source), out.resolve() == source.resolve()
    with replacing_folder(out.resolve()) if in_place else new_folder(out) as folder:
        spilled = spill(rows, features, folder)
        record = CorpusRecord.model_validate(dict(before) | dict(additions()))
        close_corpus(corpus)
        lay_out(folder, spilled, _description(record))
        write_seen(folder, [read_seen(source), *seen])
        save_record(folder, record, describer)
        if in_place:
            _keep_edited_card(source, before, folder)
            _keep_strays(source, folder)


def _description(record: CorpusRecord) -> str:
    records = {
        column: Provenance(made.annotator, made.checksum, made.path)
        for column, made in record.annotations.items()
    }
    task = describe_task(record.task)
    return task + describe_provenance(records) if records else task


def _keep_edited_card(source: Path, record: CorpusRecord, new: Path) -> None:
    """Without a checksum, no one can tell that a card is as rlnli wrote it."""
    card = source / CARD
    if card.is_file() and file_checksum(card) != record.card_sha256:
        name = f"README.{zlib.crc32(card.read_bytes()):08x}.md"
        shutil.copy2(card, new / name, follow_symlinks=False)
        logger.warning(
            "The card is written anew. The old one may be edited, and is kept as %s.", name
        )


def _keep_strays(old: Path, new: Path) -> None:
    """Carry over whatever else the user keeps in the corpus's folder."""
    for entry in old.iterdir():
        target = new / entry.name
        if entry.is_symlink() or entry.is_file():
            if not target.exists() and not _SHARD.fullmatch(entry.name):
                shutil.copy2(entry, target, follow_symlinks=False)
        elif target.is_dir():
            _keep_strays(entry, target)
        else:
            shutil.copytree(entry, target, symlinks=True)
