"""A corpus: splits of records, and the task that they are for."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol

import pyarrow as pa
from datasets import Dataset, DatasetDict

from rlnli.data.records import class_names
from rlnli.errors import InputError
from rlnli.saved.cards import Markdown
from rlnli.saved.corpus_record import CorpusRecord

_TASK_LINE = "rlnli task: "


class Corpus(DatasetDict):
    """A ``datasets.DatasetDict`` that names its task. One that is only in memory has no folder."""

    def __init__(
        self, splits: Mapping[str, Dataset], task: str, folder: Path | None = None
    ) -> None:
        super().__init__(splits)
        self.task, self.folder = task, folder

    @property
    def labels(self) -> list[str]:
        """The names of its classes, which not every task has."""
        return class_names(next(iter(self.values())).features)

    @property
    def tables(self) -> dict[str, pa.Table]:
        """The rows as they are stored, before any ``select`` or ``shuffle``."""
        return {split: dataset.data.table for split, dataset in self.items()}


class Describer(Protocol):
    """What storing a corpus asks of its task."""

    def figures(self, corpus: Corpus) -> dict[str, Any]:
        """Return fields of the record, above all ``splits``: figures by split."""

    def sections(self, record: CorpusRecord) -> Markdown:
        """Return the task's part of the card."""


def describe_task(task: str) -> str:
    """Write a line of a data set's description, which stays with it through select and filter."""
    return f"{_TASK_LINE}{task}\n"


def described_task(dataset: Dataset) -> str | None:
    lines = (dataset.info.description or "").split("\n")
    tasks = {line.removeprefix(_TASK_LINE) for line in lines if line.startswith(_TASK_LINE)}
    if len(tasks) > 1:
        raise InputError(f"The data joins corpora for {' and '.join(sorted(tasks))}.")
    return tasks.pop() if tasks else None
