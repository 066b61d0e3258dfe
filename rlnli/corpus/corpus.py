"""A corpus: splits of records, and the task that they are for."""

from collections.abc import Mapping
from pathlib import Path

from datasets import Dataset, DatasetDict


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
        features = next(iter(self.values())).features
        return list(getattr(features.get("label"), "names", ()))
