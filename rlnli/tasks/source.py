"""What a trained model is run on."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import pandas as pd
import pyarrow as pa
from datasets import Dataset, DatasetDict

from rlnli.corpus.corpus import Corpus, described_task
from rlnli.corpus.storage import open_corpus
from rlnli.data.records import TEXTS
from rlnli.data.rows.columns import ColumnChoices
from rlnli.data.rows.labels import LabelRules
from rlnli.data.rows.options import ReadOptions
from rlnli.data.rows.pairs import count_items, has_single_texts
from rlnli.data.rows.tables import Data, Table, table_of
from rlnli.errors import InputError
from rlnli.metrics.rankings import QuestionRule
from rlnli.support.wording import option
from rlnli.tasks import TASKS, task_named
from rlnli.tasks.base import Task
from rlnli.tasks.pairs import LabelTask

ROWS_PER_CHUNK = 4096
Item = TypeVar("Item")
Inputs: TypeAlias = (
    Data | Table | DatasetDict | str | os.PathLike[str] | Iterable[str | Sequence[str]]
)


@dataclass(frozen=True)
class Source:
    """A table as people wrote it, or a split of a corpus, or else bare texts."""

    name: str
    options: ReadOptions
    table: Table | None = None
    corpus: Corpus | None = None
    split: str = "test"
    texts: Sequence[Any] = ()  # As ``predict`` takes them, and still unchecked.
    question_rule: QuestionRule = "answerable"
    renames: LabelRules | None = None  # For a model's labels, where the data's are not read.
    annotators: Sequence[str | None] | None = None  # Whose answer is asked for on each row.

    @property
    def has_single_texts(self) -> bool:
        if self.corpus is not None:
            return task_named(self.corpus.task).corpus.schema == TEXTS
        if self.table:
            return has_single_texts(self.table, self.options.columns)
        return bool(self.texts) and isinstance(self.texts[0], str)

    def count_rows(self) -> int:
        """Count the rows that get an answer."""
        if self.corpus is not None:
            return len(self.corpus[self.split])
        return count_items(self.table, self.options) if self.table else len(self.texts)

    def read_by(self, task: LabelTask) -> "Source":
        """Return it as a model of that task reads it: a pair or a single text in each row."""
        if self.corpus is not None:
            self.records(task)
        elif task.n_texts == 2 and self.has_single_texts:
            hint = "" if self.table else "Give it a list of pairs, such as [(first, second)]. "
            raise InputError(
                f"{self.name} holds single texts, and the model reads pairs. {hint}"
                f"An inference model sorts single texts with {option('zero_shot')}."
            )
        columns = self.options.columns.for_texts(task.n_texts, "The model")
        return replace(self, options=replace(self.options, columns=columns))

    def records(self, task: Task) -> Dataset:
        """Return the corpus's split, if a model of that task can read it."""
        assert self.corpus is not None
        if not task.corpus.schema.holds((dataset := self.corpus[self.split]).features):
            held, read = (
                ("single texts", "pairs")[one.n_texts - 1]
                if isinstance(one, LabelTask)
                else one.summary
                for one in (task_named(self.corpus.task), task)
            )
            raise InputError(f"{self.name} holds {held}, and the model reads {read}.")
        return dataset


def chunked(items: Iterable[Item]) -> Iterator[list[Item]]:
    waiting = iter(items)
    while chunk := list(islice(waiting, ROWS_PER_CHUNK)):
        yield chunk


def table_chunks(records: Dataset) -> Iterator[pa.Table]:
    return records.with_format("arrow").iter(ROWS_PER_CHUNK)


def _of_corpus(corpus: Corpus, name: str, options: ReadOptions, split: str) -> Source:
    if options.columns != ColumnChoices():
        raise InputError(f"{name} is a corpus, so the options that name columns do not apply.")
    if split not in corpus:
        raise InputError(
            f"{name} has no {split} split. Pass {option('split')} with one of: {', '.join(corpus)}."
        )
    return Source(name, options, corpus=corpus, split=split)


def task_of_records(dataset: object) -> str | None:
    """Tell a corpus's split, which keeps its annotations, from a table."""
    if not isinstance(dataset, Dataset):
        return None
    fitting = [name for name, task in TASKS.items() if task.corpus.schema.holds(dataset.features)]
    return (described_task(dataset) or fitting[0]) if fitting else None


def source_of(
    data: Inputs, options: ReadOptions, split: str | None = None, *, usual_split: str = "test"
) -> Source:
    if isinstance(data, str | os.PathLike):
        data, name = open_corpus(Path(data).expanduser()), str(data)
        return _of_corpus(data, name, options, split or usual_split)
    if isinstance(data, Corpus):
        return _of_corpus(data, str(data.folder or "data"), options, split or usual_split)
    if isinstance(data, DatasetDict):
        if (chosen := split or usual_split) not in data:
            raise InputError(f"Pass {option('split')} with one of: {', '.join(map(str, data))}.")
        return source_of(data[chosen], options)
    name = str(data) if isinstance(data, Table) else "data"
    if split:
        raise InputError(f"{option('split')} chooses a part of a corpus, and {name} is a table.")
    if isinstance(data, Dataset) and (task := task_of_records(data)):
        is_whole = {"id", "group"} <= set(data.column_names)
        if is_whole and options.columns == ColumnChoices():
            return _of_corpus(Corpus({usual_split: data}, task), name, options, usual_split)
    if isinstance(data, Iterable) and not isinstance(data, pd.DataFrame | Dataset | Mapping):
        items: list[Any] = list(data)
        if not (items and isinstance(items[0], Mapping)):
            if options.names_columns_or_labels:
                raise InputError("Bare texts have no columns or labels to name.")
            return Source(name, options, texts=items)
        data = items
    return Source(name, options, table=table_of(data, label=options.columns.label))
