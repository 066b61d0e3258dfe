"""What a corpus is to be made of, and the records that a task makes of that."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from datasets import Features

from rlnli.data.rows.options import ReadOptions
from rlnli.data.rows.tables import Table
from rlnli.errors import InputError
from rlnli.support.wording import option


@dataclass(frozen=True, eq=False)
class Input:
    split: str
    table: Table
    labelled: bool = True

    def __str__(self) -> str:
        return f"{self.split}: {self.table.name}"


class Request(NamedTuple):
    task: str
    inputs: Sequence[Input]
    options: ReadOptions
    split: str | None
    seed: int
    exclude: Sequence[Table]
    labels: Sequence[str]
    given: Collection[str]  # The keywords for columns, labels and further rows that were passed.

    def allow_only(self, *keywords: str) -> None:
        if others := [option(name) for name in self.given if name not in keywords]:
            raise InputError(f"{option('task', self.task)} takes no {' or '.join(others)}.")


class Records(NamedTuple):
    features: Features
    rows: Iterable[tuple[str, dict[str, Any]]]  # Each with its split.
    sources: Sequence[str]  # Lines of the card.
    notes: Mapping[str, Counter[str]]  # What was skipped, by split. Read once ``rows`` has ended.
