"""Questions on passages: SQuAD's nested JSON, or a table with a row for each question."""

import ast
import json
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from pipelines.readers.tables.files import read_rows, wrapped_items
from rlnli.data.passages import Question, question_of
from rlnli.data.records import check_text
from rlnli.data.rows.columns import ColumnChoices, named_position
from rlnli.data.rows.options import ReadOptions
from rlnli.data.rows.row import Row, is_spreadsheet_error, mapping_row
from rlnli.errors import InputError

# By the hub's name: the choice that can name its column, that choice's flag, and other usual names.
_COLUMNS = {
    "context": ("text_a", "--text-a", "passage paragraph"),
    "question": ("text_b", "--text-b", ""),
    "answers": ("label", "--label", "answer answer_text"),
    "id": ("id", "--id", "question_id qid"),
    "title": ("group_by", "--group-by", ""),
    "answer_start": ("", "", ""),
    "is_impossible": ("", "", ""),
}


def _positions(
    columns: tuple[str, ...], choices: ColumnChoices, labelled: bool | None
) -> dict[str, int]:
    found = {
        name: named_position(columns, getattr(choices, choice, None), flag, f"{name} {others}")
        for name, (choice, flag, others) in _COLUMNS.items()
    }
    for name in ("context", "question", "answers")[: 2 + bool(labelled)]:
        if found[name] is None:
            raise InputError(
                f"no column '{name}' among {', '.join(columns):.200}. Name it with "
                f"{_COLUMNS[name][1]}."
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
        cells = {name: row.values[at] for name, at in layouts[row.columns].items()}
        cells |= {name: None for name, cell in cells.items() if is_spreadsheet_error(cell)}
        given = cells.get("answers") if labelled is not False else None
        if given and "answer_start" in cells and not isinstance(given, Mapping):
            given = {"text": given, "answer_start": cells["answer_start"]}
        elif isinstance(given, str) and given not in str(cells["context"]):
            given = _parsed(given, place)
        yield question_of(cells | {"answers": given}, place, row.number or number)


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
            context = check_text(paragraph.get("context"), f"{place}, context")
            shared = {"title": article.get("title"), "context": context}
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
