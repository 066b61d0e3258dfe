"""The protocol by which a model gets tags for raw text, without importing its annotators.

An annotator is an entry point in the group ``rlnli.annotators``, named after the column that it
fills. Calling it with no arguments returns a ``Tagger``.
"""

from collections.abc import Sequence
from functools import cache
from importlib.metadata import entry_points
from typing import Protocol

import pyarrow as pa

from rlnli.data.records import SIDES
from rlnli.errors import InputError

_GROUP = "rlnli.annotators"


class Tagger(Protocol):
    def __call__(self, texts: Sequence[Sequence[str]]) -> list[list[str]]:
        """Return one tag per token of each text."""


def has_annotator(tag: str) -> bool:
    return bool(entry_points(group=_GROUP, name=tag))


@cache
def _tagger(tag: str) -> Tagger:
    if not has_annotator(tag):
        raise InputError(f"This model reads {tag} tags, and no annotator for them is installed.")
    return entry_points(group=_GROUP)[tag].load()()


def all_rows_have(table: pa.Table, tag: str) -> bool:
    columns = [f"{tag}_{side}" for side in SIDES]
    return all(name in table.column_names and table[name].null_count == 0 for name in columns)


def with_tags(table: pa.Table, tag: str) -> pa.Table:
    """Fill in the rows that lack a tag, keeping the tags that were supplied."""
    if all_rows_have(table, tag):
        return table
    for side in SIDES:
        name = f"{tag}_{side}"
        tags = [None] * len(table)
        if name in table.column_names:
            tags = table[name].to_pylist()
            table = table.drop_columns(name)
        tokens = table[f"tokens_{side}"].to_pylist()
        missing = [text for text, given in zip(tokens, tags, strict=True) if given is None]
        made = iter(_tagger(tag)(missing))
        filled = [next(made) if given is None else given for given in tags]
        table = table.append_column(name, pa.array(filled, pa.list_(pa.string())))
    return table
