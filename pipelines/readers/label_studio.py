"""Label Studio's JSON export: a task holds its texts in "data", and its answers apart."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from pipelines.readers.notices import say_once
from pipelines.readers.tables import Row
from rlnli.errors import InputError


def _answers(annotation: Any) -> dict[str, list[Any]]:
    """Return what was chosen under each question's name. Comments and spans are no votes."""
    if annotation.get("was_cancelled"):
        return {}
    answers: dict[str, list[Any]] = {}
    for result in annotation.get("result") or ():
        if result.get("type") in ("choices", "rating"):
            chosen = result["value"][result["type"]]
            own = answers.setdefault(str(result["from_name"]), [])
            own += chosen if isinstance(chosen, list) else [chosen]
    return answers


def _annotator(annotation: Any) -> object:
    user = annotation.get("completed_by")
    return user.get("email") or user.get("id") if isinstance(user, Mapping) else user


def _votes(annotations: Iterable[Any], question: str, place: str) -> Iterator[dict[str, Any]]:
    for annotation in annotations:
        chosen = _answers(annotation).get(question, [])
        if len(chosen) > 1:
            raise InputError(f"{place}: an annotation has {len(chosen)} choices for '{question}'.")
        yield from ({"annotator": _annotator(annotation), "label": own} for own in chosen)


def rows_of_tasks(rows: Iterable[Row], chosen: Iterable[str] | None) -> Iterator[Row]:
    """Flatten each task; other rows pass as they are. None for ``chosen`` reads no answers."""
    questions = dict.fromkeys(chosen or ())
    is_chosen, unanswered, first = bool(questions), 0, None
    for row in rows:
        task = dict(zip(row.columns, row.values, strict=False))
        if not (isinstance(task.get("data"), Mapping) and "annotations" in task):
            yield row
            continue
        data = {
            key: own for key, own in task["data"].items() if not is_chosen or key not in questions
        }
        cells, first = {"id": task.get("id"), **data}, first or row.place
        try:
            annotations = (task["annotations"] or []) if chosen is not None else []
            answers = [_answers(annotation) for annotation in annotations]
            asked = dict.fromkeys(name for own in answers for name in own)
            questions |= {} if is_chosen else asked
            unanswered += sum(not own.keys() & questions for own in answers)
            for name in questions.keys() & asked:
                cells[name if is_chosen else "annotator_labels"] = [
                    *_votes(annotations, name, row.place)
                ]
        except (AttributeError, KeyError, TypeError) as error:
            raise InputError(f"{row.place}: its annotations are not Label Studio's.") from error
        if len(questions) > 1 and not is_chosen:
            raise InputError(
                f"{row.place}: the export answers several questions: {', '.join(questions)}. "
                "Name one with --votes."
            )
        yield Row(row.place, tuple(cells), list(cells.values()))
    if unanswered:
        say_once(f"{first} and on: {unanswered:,} annotations were skipped or hold no choice.")
