"""Whose answer is asked for on each row."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import repeat
from typing import Any

import pandas as pd

from rlnli.data.rows.pairs import annotators_in, usual_annotator_in
from rlnli.data.rows.votes import optional_id
from rlnli.errors import InputError
from rlnli.support.wording import option
from rlnli.tasks.source import Source

logger = logging.getLogger(__name__)


def _name(given: Any) -> str | None:
    """A column of pandas holds a missing name as NaN or NA, and a numbered one as 7.0."""
    if not pd.api.types.is_scalar(given):
        raise InputError(f"annotators= takes one name for each input, and got {given!r:.60}.")
    if pd.isna(given):
        return None
    is_whole = pd.api.types.is_float(given) and given.is_integer()
    return optional_id(str(int(given) if is_whole else given))


def asking(source: Source, column: str | None, names: Iterable[object] | None) -> Source:
    """Return the source with a name, or None, for each of its rows. Without either, as it is."""
    if names is not None:
        if column:
            raise InputError("Give annotator=, which names a column, or annotators=, not both.")
        if isinstance(names, str | bytes | Mapping) or not isinstance(names, Iterable):
            raise InputError("annotators= takes a list, with a name or None for each input.")
        listed = list(map(_name, names))
        if len(listed) != (count := source.count_rows()):
            raise InputError(f"annotators= has {len(listed):,} names for {count:,} inputs.")
        return replace(source, annotators=listed)
    if not column:
        return source
    if not source.table:
        raise InputError(
            f"{option('annotator')} names a column of a table, and {source.name} is not one."
        )
    return replace(source, annotators=list(annotators_in(source.table, source.options, column)))


def names_of(source: Source, *, is_known: bool) -> Iterator[str | None]:
    """``is_known`` says whether the model has learnt any annotator."""
    if source.annotators is not None:
        return iter(source.annotators)
    if is_known and source.table and (column := usual_annotator_in(source.table, source.options)):
        logger.info(
            "These are the crowd's answers. For what each row's annotator would say, pass "
            f"{option('annotator', column)}."
        )
    return repeat(None)
