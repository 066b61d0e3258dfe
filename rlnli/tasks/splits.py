"""The train and dev tables of a run."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import pyarrow as pa
from datasets import Dataset

from rlnli.data.languages import describe_language
from rlnli.data.records import BALLOTS, SIDES
from rlnli.data.tagging import Provenance
from rlnli.tasks.reward_function import RewardFunction

_ROWS_SAMPLED = 500


@dataclass(frozen=True)
class Splits:
    task: str
    train: pa.Table
    dev: pa.Table
    labels: list[str]
    annotators: dict[str, Provenance] = field(default_factory=dict)  # By column.
    label_shares: list[float] | None = None  # The mean vote shares of train.
    corpora: Sequence[Path] = ()  # The folders that train was read from.
    meaning: bytes = b""  # What else decides the scores, beside the labels and the rows.
    reward: RewardFunction | None = None  # The user's judge of answers to these rows.

    @cached_property
    def language(self) -> str:
        """Describe a sample of train, for the card."""
        step = len(self.train) // _ROWS_SAMPLED + 1
        names = [name for name in self.train.column_names if name.startswith("tokens")]
        cells = (self.train[name][row] for name in names for row in range(0, len(self.train), step))
        return describe_language([" ".join(cell.as_py() or ()) for cell in cells])

    def with_bare_labels(self) -> "Splits":
        """Leave a row's only vote to its label, as runs of format 1 did with raw rows."""

        def bare(table: pa.Table) -> pa.Table:
            votes = [[0] * len(row) if sum(row) == 1 else row for row in table["votes"].to_pylist()]
            return table.drop_columns("votes").append_column("votes", [votes])

        return replace(self, train=bare(self.train), dev=bare(self.dev))

    def fingerprint(self, annotations: Collection[str] = (), *, raw: bool = False) -> str:
        """Digest the data, however Arrow has chunked it. Trees, roles and text count if read."""
        unread = {f"{n}_{side}" for n in ("tree", "srl") if n not in annotations for side in SIDES}
        unread |= set() if raw else {f"text_{side}" for side in SIDES}
        unread |= {"id"} if "votes" in self.train.column_names else set()  # Pairs never had it.
        digest = hashlib.sha256(repr(self.labels).encode() + self.meaning)
        for table in (self.train, self.dev):
            for name in sorted(set(table.column_names) - {"group", BALLOTS, *unread}):
                for start in range(0, len(table), 10_000):
                    digest.update(repr(table[name].slice(start, 10_000).to_pylist()).encode())
        return digest.hexdigest()

    def fingerprint_of_ballots(self) -> str:
        """Digest who cast which vote."""
        digest = hashlib.sha256()
        for table in (self.train, self.dev):
            for start in range(0, len(table) if BALLOTS in table.column_names else 0, 10_000):
                digest.update(repr(table[BALLOTS].slice(start, 10_000).to_pylist()).encode())
        return digest.hexdigest()


def table_of(dataset: Dataset, names: Sequence[str]) -> pa.Table:
    """Return those of the columns that it has, in the order of rows that the data set shows."""
    dataset = dataset.select_columns([name for name in names if name in dataset.column_names])
    # A shuffled data set comes as one Arrow chunk per row, which costs far more than the row.
    pieces = dataset.with_format("arrow").iter(10_000)
    return pa.concat_tables(
        piece.combine_chunks() if piece.column(0).num_chunks > 20 else piece for piece in pieces
    )
