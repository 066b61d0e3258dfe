"""Questions on passages: SQuAD's nested JSON, or a table with a row for each question."""

import ast
import json
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from pipelines.readers.columns import ColumnChoices, named_position
from pipelines.readers.pairs import ReadOptions
from pipelines.readers.tables import Row, mapping_row, read_rows, wrapped_items
from rlnli.data.passages import Question, answers_of
from rlnli.data.records import check_text
from rlnli.errors import InputError

# By role: the flag that names its column, and its usual names.
_COLUMNS = {
    "text_a": ("--text-a", "context passage paragraph"),
    "text_b": ("--text-b", "question"),
    "label": ("--label", "answers answer answer_text"),
    "id": ("--id", "id question_id qid"),
    "group_by": ("--group-by", "title"),
    "start": ("", "answer_start"),
    "impossible": ("", "is_impossible"),
}


def _positions(
    columns: tuple[str, ...], choices: ColumnChoices, labelled: bool | None
) -> dict[str, int]:
    found = {
        role: named_position(columns, getattr(choices, role, None), flag, names)
        for role, (flag, names) in _COLUMNS.items()
    }
    for role in ("text_a", "text_b", "label")[: 2 + bool(labelled)]:
        if found[role] is None:
            flag, names = _COLUMNS[role]
            raise InputError(
                f"no column '{names.split()[0]}' among {', '.join(columns):.200}. Name it with "
                f"{flag}."
            )
    return {role: at for role, at in found.items() if at is not None}


def _parsed(cell: Any, place: str) -> Any:
    """Read a list or a mapping of answers that was written into a cell as JSON or Python."""
    if not isinstance(cell, str) or not cell.lstrip().startswith(("{", "[{", "['", '["', "[]")):
        return cell
    try:
        return json.loads(cell) if cell.lstrip("[{ ").startswith('"') else ast.literal_eval(cell)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError) as error:
        raise InputError(
            f"{place}: the answers {cell!r:.60} are neither JSON nor plain lists. Save the data "
            "as JSON Lines or Parquet."
        ) from error


def questions_of(
    rows: Iterable[Row], choices: ColumnChoices, *, labelled: bool | None
) -> Iterator[Question]:
    """Read answers if ``labelled``, or with None, if there are any."""
    layouts: dict[tuple[str, ...], dict[str, int]] = {}
    for number, row in enumerate(rows, start=1):
        place = row.place
        if len(row.values) != len(row.columns):
            raise InputError(f"{place}: {len(row.values)} fields under {len(row.columns)} names.")
        if row.columns not in layouts:
            try:
                layouts[row.columns] = _positions(row.columns, choices, labelled)
            except InputError as error:
                raise InputError(f"{place}: {error}") from error
        cells = {role: row.values[at] for role, at in layouts[row.columns].items()}
        context, text = (check_text(cells[role], place) for role in ("text_a", "text_b"))
        answers = []
        is_impossible = str(cells.get("impossible")).strip().lower() in ("true", "1", "yes")
        if labelled is not False and not is_impossible:
            given = cells.get("label")
            if "start" in cells:
                given = {"text": given, "answer_start": cells["start"]} if given else None
            answers = answers_of(_parsed(given, place), place)
        identifier, group = (str(cells.get(role) or "").strip() for role in ("id", "group_by"))
        yield Question(place, identifier or str(number), group or None, context, text, answers)


def _within(item: object, key: str, place: str) -> Iterator[tuple[int, Mapping[str, Any]]]:
    parts = item.get(key) if isinstance(item, Mapping) else None
    if not isinstance(parts, list) or not all(isinstance(own, Mapping) for own in parts):
        raise InputError(f"{place}: expected '{key}', a list of objects.")
    return enumerate(parts, start=1)


def _nested_rows(path: Path, articles: list[Any]) -> Iterator[Row]:
    for number, article in enumerate(articles, start=1):
        if isinstance(article, Mapping) and "question" in article:  # Flat rows, only wrapped.
            yield mapping_row(f"{path}, item {number}", article)
            continue
        for count, paragraph in _within(article, "paragraphs", f"{path}, article {number}"):
            place = f"{path}, article {number}, paragraph {count}"
            shared = {"title": article.get("title"), "context": paragraph.get("context")}
            for asked, question in _within(paragraph, "qas", place):
                yield mapping_row(
                    f"{place}, question {asked}", {"answers": [], **shared, **question}
                )


def read_questions(
    path: Path, options: ReadOptions, *, labelled: bool | None
) -> Iterator[Question]:
    choices = options.columns
    if (
        choices.votes
        or choices.annotator
        or choices.vote_count
        or (options.rules and options.rules.unused)
    ):
        raise InputError("Questions on passages take no flag for votes or label names.")
    articles = wrapped_items(path, options.encoding, "data")
    if articles is None:
        check = partial(_positions, choices=choices, labelled=labelled)
        rows = read_rows(
            path, encoding=options.encoding, check_header=check, raw=True, sheet=options.sheet
        )
    else:
        rows = _nested_rows(path, articles)
    is_empty = True
    for question in questions_of(rows, choices, labelled=labelled):
        is_empty = False
        yield question
    if is_empty:
        raise InputError(f"{path} has no questions.")
