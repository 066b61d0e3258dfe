"""Questions on passages, from a table with a row for each question."""

import ast
import json
from collections.abc import Iterator, Mapping
from functools import cache, partial
from typing import Any

from rlnli.data.passages import Question, question_of
from rlnli.data.rows.columns import ColumnChoices, named_position
from rlnli.data.rows.options import ReadOptions
from rlnli.data.rows.row import is_spreadsheet_error
from rlnli.data.rows.tables import Table
from rlnli.errors import InputError
from rlnli.support.wording import option

# By the hub's name: the keyword that can name its column, and other usual names.
_COLUMNS = {
    "context": ("text_a", "passage paragraph"),
    "question": ("text_b", ""),
    "answers": ("label", "answer answer_text"),
    "id": ("id", "question_id qid"),
    "title": ("group_by", ""),
    "answer_start": ("", ""),
    "is_impossible": ("", ""),
}


def _positions(
    columns: tuple[str, ...], choices: ColumnChoices, labelled: bool | None
) -> dict[str, int]:
    found = {
        name: named_position(columns, getattr(choices, role, None), role, f"{name} {others}")
        for name, (role, others) in _COLUMNS.items()
    }
    for name in ("context", "question", "answers")[: 2 + bool(labelled)]:
        if found[name] is None:
            raise InputError(
                f"no column '{name}' among {', '.join(columns):.200}. Name it with "
                f"{option(_COLUMNS[name][0])}."
            )
    return {name: at for name, at in found.items() if at is not None}


def _parsed(cell: str, place: str) -> Any:
    """Read a list or a mapping of answers that was written into a cell as JSON or Python."""
    if not cell.lstrip().startswith(("{", "[{", "['", '["', "[]")):
        return cell
    try:
        return json.loads(cell) if cell.lstrip("[{ ").startswith('"') else ast.literal_eval(cell)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError) as error:
        raise InputError(
            f"{place}: the answers {cell!r:.60} are neither JSON nor plain lists. Save the data "
            "as JSON Lines or Parquet."
        ) from error


def questions_in(
    table: Table, options: ReadOptions, *, labelled: bool | None
) -> Iterator[Question]:
    """Read answers if ``labelled``, or with None, if there are any."""
    choices, rules = options.columns, options.rules
    if choices.votes or choices.annotator or choices.vote_count or (rules and rules.unused):
        raise InputError("Questions on passages have no votes or label names to choose.")
    positions = cache(partial(_positions, choices=choices, labelled=labelled))
    number = 0
    for number, row in enumerate(table.rows("passages", positions), start=1):
        place = row.place
        if len(row.values) != len(row.columns):
            raise InputError(f"{place}: {len(row.values)} fields under {len(row.columns)} names.")
        try:
            cells = {name: row.values[at] for name, at in positions(row.columns).items()}
        except InputError as error:
            raise InputError(f"{place}: {error}") from error
        cells |= {name: None for name, cell in cells.items() if is_spreadsheet_error(cell)}
        given = cells.get("answers") if labelled is not False else None
        if given and "answer_start" in cells and not isinstance(given, Mapping):
            given = {"text": given, "answer_start": cells["answer_start"]}
        elif isinstance(given, str) and given not in str(cells["context"]):
            given = _parsed(given, place)
        yield question_of(cells | {"answers": given}, place, row.number or number)
    if not number:
        raise InputError(f"{table} has no questions.")
