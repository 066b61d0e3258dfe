"""A new corpus from records, in memory or in a folder."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatch
from pathlib import Path

from datasets import DatasetDict

from rlnli.corpus.arrow_files import in_memory, lay_out, spill
from rlnli.corpus.corpus import Corpus, Describer, describe_task
from rlnli.corpus.request import Records
from rlnli.corpus.rewriting import alone_with
from rlnli.corpus.storage import close_corpus, corpus_record, is_corpus, save_record
from rlnli.errors import InputError
from rlnli.saved.cards import CARD
from rlnli.saved.corpus_record import CorpusRecord
from rlnli.saved.seen import SEEN_FILE
from rlnli.support.checksums import file_checksum
from rlnli.support.outputs import new_folder, replacing_folder, require_vacant
from rlnli.support.wording import option

_IN_A_SPLIT = ("dataset_info.json", "state.json", "data-*-of-*.arrow", "cache-*.arrow")


def _others_files(folder: Path) -> list[str]:
    """Name what a corpus's folder holds that neither rlnli nor ``datasets`` wrote."""
    record = corpus_record(folder)
    ours = [record.FILE, "dataset_dict.json", SEEN_FILE, *record.splits]
    ours += [f"{split}/{name}" for split in record.splits for name in _IN_A_SPLIT]
    if (folder / CARD).is_file() and record.card_sha256 == file_checksum(folder / CARD):
        ours.append(CARD)
    found = (path.relative_to(folder).as_posix() for path in folder.rglob("*"))
    return sorted(name for name in found if not any(fnmatch(name, kind) for kind in ours))


def require_room(out: Path, *, overwrite: bool) -> None:
    """``overwrite`` only ever replaces a corpus, and only one that holds nothing of the user's."""
    advice = f"Choose another {option('out')}, or remove it."
    if not is_corpus(out):
        require_vacant(out, f"It is no corpus, so it stays. {advice}" if overwrite else advice)
    elif not overwrite:
        require_vacant(out, f"{advice} {option('overwrite', True)} replaces it.")
    elif others := _others_files(out):
        raise InputError(
            f"{out} is not replaced, since its {others[0]} may be your work. Move that away, or "
            f"choose another {option('out')}."
        )
    elif os.path.ismount(out.resolve()) or Path.cwd().is_relative_to(out.resolve()):
        raise InputError(f"{out} is a mount point or the working folder. {advice}")


@contextmanager
def _folder_for(out: Path, *, overwrite: bool) -> Iterator[Path]:
    if overwrite and is_corpus(out):
        with alone_with(out), replacing_folder(out.resolve()) as folder:
            yield folder
            require_room(out, overwrite=True)  # Again, since the work took time.
    else:
        with new_folder(out) as folder:
            yield folder


def _record(corpus: Corpus, records: Records, describer: Describer) -> CorpusRecord:
    return CorpusRecord(
        task=corpus.task,
        labels=corpus.labels,
        sources=list(records.sources),
        notes={split: dict(+counts) for split, counts in records.notes.items() if +counts},
        **describer.figures(corpus),
    )


def hold_corpus(records: Records, task: str, describer: Describer) -> tuple[Corpus, CorpusRecord]:
    corpus = Corpus(in_memory(records.rows, records.features, describe_task(task)), task)
    return corpus, _record(corpus, records, describer)


def write_corpus(
    out: Path, records: Records, task: str, describer: Describer, *, overwrite: bool = False
) -> CorpusRecord:
    with _folder_for(out, overwrite=overwrite) as folder:
        lay_out(folder, spill(records.rows, records.features, folder), describe_task(task))
        corpus = Corpus(DatasetDict.load_from_disk(str(folder)), task)
        record = _record(corpus, records, describer)
        close_corpus(corpus)
        save_record(folder, record, describer)
    return record
