"""Making a corpus. The command line and recipes come through here too."""

import logging
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias, Unpack

import pandas as pd
from datasets import Dataset

from rlnli.corpus.building import hold_corpus, require_room, write_corpus
from rlnli.corpus.corpus import Corpus
from rlnli.corpus.request import Input, Request
from rlnli.corpus.splitting import check_split, our_split
from rlnli.corpus.storage import open_corpus
from rlnli.data.label_space import list_labels
from rlnli.data.overlap import describe_overlap
from rlnli.data.reading import Reading
from rlnli.data.records import class_names
from rlnli.data.rows.options import ReadOptions
from rlnli.data.rows.pairs import has_single_texts
from rlnli.data.rows.tables import Data, Table, table_of
from rlnli.errors import InputError
from rlnli.saved.cards import CARD
from rlnli.saved.corpus_record import CorpusRecord
from rlnli.support.notices import say_once
from rlnli.support.wording import option
from rlnli.tasks import task_named
from rlnli.tasks.pairs import CLASSIFICATION, with_scale
from rlnli.tasks.source import task_of_records

logger = logging.getLogger(__name__)

DEFAULT_TASK = "nli"
Tables: TypeAlias = Data | Sequence[Data | Table] | None  # One table, or a list of them.
Folder = str | os.PathLike[str]


def _tables(data: Any, name: str, label: str | None) -> list[Table]:
    kinds = Table | pd.DataFrame | Dataset | list
    if isinstance(data, list | tuple) and data and all(isinstance(one, kinds) for one in data):
        return [table_of(one, f"{name} {n}", label=label) for n, one in enumerate(data, start=1)]
    return [] if data is None else [table_of(data, name, label=label)]


def _by_split(data: Any, **others: Any) -> dict[str, Any]:
    splits = {"train": data}
    if isinstance(data, Mapping):
        splits = {our_split(name): rows for name, rows in data.items()}
        if len(splits) < len(data):
            raise InputError(f"Two of the splits {', '.join(data)} would both be dev. Keep one.")
    for split, rows in others.items():
        if rows is not None and splits.setdefault(split, rows) is not rows:
            raise InputError(f"The data has a {split} split, so it takes no {option(split)}.")
    return {split: rows for split, rows in splits.items() if rows is not None}


def checked_request(
    splits: Mapping[str, Tables], *, task: str | None, split: str | None, seed: int, **keywords: Any
) -> Request:
    """Take the arguments of ``prepare``, and find every fault that shows before a row is read."""
    given = [name for name, value in keywords.items() if value is not None]
    labels, exclude, unlabelled = map(keywords.pop, ("labels", "exclude", "unlabelled"))
    options = ReadOptions.from_keywords(keywords)
    tables = partial(_tables, label=options.columns.label)
    inputs = [Input(name, table) for name, rows in splits.items() for table in tables(rows, name)]
    if not inputs:
        raise InputError("There are no rows to prepare.")
    check_split(split, splits)
    inputs += [Input("train", table, labelled=False) for table in tables(unlabelled, "unlabelled")]
    names = labels.split(",") if isinstance(labels, str) else () if labels is None else labels
    stated = [str(name).strip() for name in names]
    task = task or (CLASSIFICATION.name if options.columns.single else DEFAULT_TASK)
    task = with_scale(task_named(task).name, keywords.get("scale"))
    request = Request(task, inputs, options, split, seed, tables(exclude, "exclude"), stated, given)
    task_named(task).corpus.check(request)
    return request


def summary(record: CorpusRecord, out: Path | None) -> Iterator[str]:
    for split, counts in record.notes.items():
        for reason, count in counts.items():
            yield f"Skipped in {split}: {count:,} {reason}."
    if record.labels:
        yield f"Labels: {list_labels(record.labels)}"
    for split, figures in record.splits.items():
        yield from (f"{split}: {line}" for line in task_named(record.task).corpus.summary(figures))
    if out:
        yield f"Wrote {out}. Its card is {out / CARD}"


def _log(line: str) -> None:
    logger.log(logging.WARNING if line.startswith(("Skipped", "Warning")) else logging.INFO, line)


def prepare(
    data: Tables | Mapping[str, Tables] = None,
    *,
    dev: Tables = None,
    test: Tables = None,
    out: Folder | None = None,
    overwrite: bool = False,
    task: str | None = None,
    split: str | None = None,
    seed: int = 0,
    exclude: Tables = None,
    labels: Sequence[object] | None = None,
    unlabelled: Tables = None,
    report: Callable[[str], object] = _log,
    **reading: Unpack[Reading],
) -> Corpus:
    """Make a corpus, as ``rlnli prepare`` does of the same rows in a file.

    Args:
        data: the rows of train: a DataFrame, a ``Dataset`` or a list of dicts, or a list of
            several of those. A ``DatasetDict`` or a dict gives the rows of each split.
        dev: rows to choose the weights on.
        test: rows for the final score.
        out: a folder to write. Without it, the corpus is held in memory and no file is written.
        overwrite: replace the corpus at ``out``. Nothing else is ever replaced.
        task: ``"paraphrase"``, ``"ranking"``, ``"span"`` or ``"srl"``. By default it is ``"nli"``
            for pairs, and ``"classification"`` for a lone column ``text`` or with ``text=``.
        split: such as ``"80/10/10"``, to divide ``data`` into train, dev and test.
        seed: of that division.
        exclude: rows whose pairs are dropped.
        labels: the labels and their order. By default a ``ClassLabel``'s, or else inferred.
        unlabelled: more pairs for train, which ``rlnli teach`` will label.
        report: takes each line that says what was made and skipped. By default they are logged.
        reading: the flags for columns and labels, such as ``votes=["ann", "bo"]``, or
            ``scale="ordinal"`` for ratings.
    """
    splits = _by_split(data, dev=dev, test=test)
    further = {"labels": labels, "exclude": exclude, "unlabelled": unlabelled}
    request = checked_request(splits, task=task, split=split, seed=seed, **further, **reading)
    folder = Path(out).expanduser() if out else None
    if folder:
        require_room(folder, overwrite=overwrite)
    if request.options.columns.group_by and not split:
        logger.info(
            f"Without {option('split')}, {option('group_by')} only fills the corpus's group column."
        )
    say_once.cache_clear()  # A cell that is run again warns again.
    if not task and has_single_texts(request.inputs[0].table, request.options.columns):
        request = request._replace(task=with_scale(CLASSIFICATION.name, reading.get("scale")))
    task, side = request.task, task_named(request.task).corpus
    records = side.records(request)
    if folder:
        record = write_corpus(folder, records, task, side, overwrite=overwrite)
        corpus = open_corpus(folder)
    else:
        corpus, record = hold_corpus(records, task, side)
    for line in [*describe_overlap(corpus.tables, side.keys), *summary(record, folder)]:
        report(line)
    return corpus


def as_corpus(data: Any, *, dev: Any = None, task: str | None = None, **keywords: Any) -> Corpus:
    """Open a folder, keep records as they are, and prepare any other rows in memory.

    Records keep their task, and rows beside them are read with that task and their labels.
    """
    keywords = {name: value for name, value in keywords.items() if value is not None}
    if isinstance(data, str | os.PathLike):
        data = open_corpus(Path(data).expanduser())
    splits = _by_split(data, dev=dev)
    tasks = {name: found for name, rows in splits.items() if (found := task_of_records(rows))}
    if not tasks:
        return prepare(splits, task=task, **keywords)
    task = data.task if isinstance(data, Corpus) else next(iter(tasks.values()))
    if raw := {name: rows for name, rows in splits.items() if name not in tasks}:
        keywords.setdefault("labels", class_names(splits[next(iter(tasks))].features) or None)
        splits |= prepare(raw, task=task, **keywords)
    elif keywords:
        raise InputError(f"The data is a corpus already, so it takes no {option(min(keywords))}.")
    return Corpus(splits, task, data.folder if isinstance(data, Corpus) else None)
