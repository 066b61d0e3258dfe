"""How the user asked for files to be read."""

from dataclasses import dataclass, field

from pipelines.readers.columns import (
    ColumnChoices,
)
from pipelines.readers.labels import LabelRules
from rlnli.data.pair_tasks import PairTask


@dataclass(frozen=True)
class ReadOptions:
    columns: ColumnChoices = field(default_factory=ColumnChoices)
    # None leaves labels and votes unread, as prediction does.
    rules: LabelRules | None = None
    encoding: str = "utf-8"
    task: PairTask = "nli"
    sheet: str | None = None

    @property
    def names_columns_or_labels(self) -> bool:
        return self.columns != ColumnChoices() or bool(self.rules and self.rules.unused)
