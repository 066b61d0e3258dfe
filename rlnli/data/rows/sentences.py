"""Sentences with roles, from the rows of a table."""

from collections.abc import Iterator
from itertools import accumulate
from typing import Any

from rlnli.data.records import check_text
from rlnli.data.roles import Span, frame_fault, predicate_of
from rlnli.data.rows.columns import MissingColumn, listed
from rlnli.data.rows.row import Row
from rlnli.data.rows.tables import Table
from rlnli.data.rows.votes import optional_text
from rlnli.errors import InputError


def _check_header(columns: tuple[str, ...]) -> None:
    if not {"tokens", "srl"} <= set(columns):
        raise MissingColumn(f"no columns 'tokens' and 'srl' among: {listed(columns)}.")


def _is_span(span: Any) -> bool:
    kinds = Span.__annotations__.items()
    is_typed = isinstance(span, dict) and all(type(span.get(key)) is kind for key, kind in kinds)
    return is_typed and bool(span["role"])


def _record(row: Row, default_id: str) -> dict[str, Any]:
    cells = dict(zip(row.columns, row.values, strict=True))
    tokens, frames = cells.get("tokens"), cells.get("srl")
    if not (
        isinstance(tokens, list)
        and isinstance(frames, list)
        and all(isinstance(frame, list) and all(map(_is_span, frame)) for frame in frames)
    ):
        raise InputError(
            f"{row.place}: 'tokens' must be a list of strings, and 'srl' a list of frames, each a "
            "list of spans with a role, a start and an end."
        )
    for frame in frames:
        if fault := frame_fault(frame, len(tokens)):
            raise InputError(f"{row.place}: {fault}.")
    starts = accumulate((len(check_text(token, row.place)) + 1 for token in tokens), initial=0)
    offsets = [(start, start + len(token)) for start, token in zip(starts, tokens, strict=False)]
    return {
        "id": optional_text(cells.get("id")) or default_id,
        "text": " ".join(tokens),
        "tokens": tokens,
        "offsets": offsets,
        "srl": sorted(frames, key=predicate_of),
        "group": optional_text(cells.get("group")),
    }


def sentences_in(table: Table) -> Iterator[dict[str, Any]]:
    """Yield a record of ``ROLE_FEATURES`` for each row."""
    for number, row in enumerate(table.rows("sentences", _check_header), start=1):
        yield _record(row, f"{table.name}:{number}")
