"""Writing a corpus again with more columns, in place or as a copy."""

import hashlib
import logging
import re
import shutil
import tempfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from datasets import DatasetDict, Features
from filelock import FileLock, Timeout

from pipelines.corpus import corpus_record, save_corpus, spill
from pipelines.corpus_card import corpus_card
from rlnli.cache import cache_folder
from rlnli.data.pair_tasks import describe_task
from rlnli.data.tagging import Provenance, describe_provenance
from rlnli.errors import InputError
from rlnli.outputs import replacing_folder

Row = dict[str, Any]
_ROWS_PER_READ = 2000
_SHARD = re.compile(r"(data-\d+-of-\d+|cache-\w+)\.arrow")  # As datasets names its own.

logger = logging.getLogger(__name__)


@contextmanager
def alone_with(corpus: Path) -> Iterator[None]:
    """Two processes that each wrote the corpus back would lose one's columns."""
    name = hashlib.sha256(bytes(corpus.resolve())).hexdigest()[:16]
    cache_folder().mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(cache_folder() / f"{name}.lock", timeout=0):
            yield
    except Timeout as error:
        raise InputError(f"Another process is annotating {corpus}.") from error


def rows_of(corpus: DatasetDict, names: list[str] | None = None) -> Iterator[tuple[str, Row]]:
    for split, dataset in corpus.items():
        table = dataset.data.table
        table = (
            table.select([name for name in names if name in table.column_names]) if names else table
        )
        for batch in table.to_batches(_ROWS_PER_READ):
            yield from ((split, row) for row in batch.to_pylist())


def rewrite_corpus(
    source: Path,
    out: Path,
    rows: Iterable[tuple[str, Row]],
    features: Features,
    additions: Callable[[], Mapping[str, Any]],
) -> None:
    """``additions`` gives the new keys of the corpus's record, once ``rows`` has ended."""
    before = corpus_record(source)
    with replacing_folder(out.resolve()) as folder:
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            corpus = spill(rows, features, Path(scratch))
            record = {**before, **additions()}
            description = describe_task(record.get("task", "nli"))
            if made := record.get("annotations"):
                description += describe_provenance(
                    {
                        n: Provenance(own["annotator"], own["checksum"], own["path"])
                        for n, own in made.items()
                    }
                )
            for dataset in corpus.values():
                dataset.info.description = description
            save_corpus(folder, corpus, record)
        if out.resolve() == source.resolve():
            _keep_strays(source, folder)
            _keep_edited_card(source / "README.md", before, folder)


def _keep_edited_card(card: Path, record: Mapping[str, Any], new: Path) -> None:
    if card.is_file() and (content := card.read_bytes()) != corpus_card(record).encode():
        name = f"README.{zlib.crc32(content):08x}.md"
        (new / name).write_bytes(content)
        logger.warning("The card is written anew. Your edited one is kept as %s.", name)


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
