"""How a model gets annotations for raw text, without importing its annotators.

Annotators are entry points in the group ``rlnli.annotators``. A corpus and a model record, for each
column, which one filled it and with what models; that entry point is a ``Reopen``.
"""

import json
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import asdict, dataclass
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, Protocol

import pyarrow as pa
from pydantic import TypeAdapter

from rlnli.data.records import ANNOTATIONS, per_text
from rlnli.errors import InputError

_GROUP = "rlnli.annotators"
_DESCRIPTION_PREFIX = "rlnli annotators: "

Texts = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Provenance:
    annotator: str  # The entry point.
    checksum: str  # Of its models.
    path: str  # Where they were last seen.


class Annotator(Protocol):
    def annotate(self, texts: Texts, columns: Collection[str]) -> dict[str, list[Any]]:
        """Return, by column, one value for each text."""


# Takes the records of its columns, then the folder of stanza models and the device, if named.
Reopen = Callable[[Mapping[str, Provenance], Path | None, str | None], Annotator]


def describe_provenance(records: Mapping[str, Provenance]) -> str:
    """Write records as a data set's description, which stays with it through select and filter."""
    return _DESCRIPTION_PREFIX + json.dumps(
        {name: asdict(records[name]) for name in sorted(records)}
    )


def read_provenance(description: str | None) -> dict[str, Provenance]:
    lines = {
        line for line in (description or "").split("\n") if line.startswith(_DESCRIPTION_PREFIX)
    }
    if len(lines) > 1:
        raise InputError("The data joins corpora that different annotators annotated.")
    try:
        text = lines.pop().removeprefix(_DESCRIPTION_PREFIX) if lines else "{}"
        return TypeAdapter(dict[str, Provenance]).validate_json(text)
    except ValueError as error:
        raise InputError("The data's record of its annotators is damaged.") from error


def all_rows_have(table: pa.Table, column: str) -> bool:
    names = per_text(table, column)
    return all(name in table.column_names and table[name].null_count == 0 for name in names)


def texts_lacking(table: pa.Table, column: str) -> dict[tuple[str, ...], None]:
    """Return the distinct texts of the rows that lack a column, in order."""
    texts: dict[tuple[str, ...], None] = {}
    for tokens_name, name in zip(per_text(table, "tokens"), per_text(table, column), strict=True):
        tokens = table[tokens_name]
        if name in table.column_names:
            tokens = tokens.filter(table[name].is_null())
        texts |= dict.fromkeys(map(tuple, tokens.to_pylist()))
    return texts


def filled(table: pa.Table, column: str, values: Mapping[tuple[str, ...], Any]) -> pa.Table:
    """Give the rows that lack a column their text's value, keeping what was supplied."""
    for tokens, name in zip(per_text(table, "tokens"), per_text(table, column), strict=True):
        given = [None] * len(table)
        if name in table.column_names:
            given = table[name].to_pylist()
            table = table.drop_columns(name)
        rows = zip(table[tokens].to_pylist(), given, strict=True)
        cells = [values[tuple(text)] if cell is None else cell for text, cell in rows]
        table = table.append_column(name, pa.array(cells, ANNOTATIONS[column]))
    return table


class Annotators:
    """A model's annotators, each opened when first needed. With no device, they take a GPU."""

    def __init__(
        self,
        records: Mapping[str, Provenance],
        stanza: Path | None = None,
        device: str | None = None,
    ) -> None:
        self._records, self._stanza, self._device = records, stanza, device
        self._opened: dict[str, Annotator] = {}

    def _open(self, name: str) -> Annotator:
        if name not in self._opened:
            if not entry_points(group=_GROUP, name=name):
                raise InputError(f"This model needs the annotator '{name}'. Install rlnli again.")
            reopen: Reopen = entry_points(group=_GROUP)[name].load()
            records = {key: one for key, one in self._records.items() if one.annotator == name}
            self._opened[name] = reopen(records, self._stanza, self._device)
        return self._opened[name]

    def fill(self, table: pa.Table, columns: Collection[str]) -> pa.Table:
        """Annotate the rows that lack any of these columns. Trees may stay missing."""
        by_annotator: dict[str, list[str]] = {}
        for column in columns:
            if all_rows_have(table, column):
                continue
            if column in self._records:
                by_annotator.setdefault(self._records[column].annotator, []).append(column)
            elif column != "tree":
                raise InputError(
                    f"This model reads {column} tags, and has no record of an annotator for them."
                )
        for name, lacking in by_annotator.items():
            texts = list(
                {text: None for column in lacking for text in texts_lacking(table, column)}
            )
            for column, values in self._open(name).annotate(texts, lacking).items():
                table = filled(table, column, dict(zip(texts, values, strict=True)))
        return table
