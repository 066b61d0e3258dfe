"""Label Studio's JSON export: a task holds its texts in "data", and its answers apart."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from rlnli.data.rows.columns import ANNOTATIONS
from rlnli.data.rows.labels import one_label_only
from rlnli.data.rows.row import Row
from rlnli.data.rows.votes import withdrawal
from rlnli.errors import InputError
from rlnli.support.notices import say_once
from rlnli.support.wording import option

# The last actions after which an earlier review's rejection no longer holds.
_MENDED = ("updated", "accepted", "fixed_and_accepted", "deleted_review")


def _answers(annotation: Any) -> dict[str, list[Any]]:
    """Return what was chosen under each question's name. Comments and spans are no votes."""
    answers: dict[str, list[Any]] = {}
    for result in annotation.get("result") or ():
        if result.get("type") in ("choices", "rating"):
            chosen = result["value"][result["type"]]
            choices = answers.setdefault(str(result["from_name"]), [])
            choices += chosen if isinstance(chosen, list) else [chosen]
    return answers


def _withdrawal(annotation: Any) -> str | None:
    if annotation.get("was_cancelled"):
        return "skipped"
    action = annotation.get("last_action")
    reviews = sorted(annotation.get("reviews") or (), key=lambda item: item.get("created_at") or "")
    if reviews and reviews[-1].get("accepted") is False and action not in _MENDED:
        return "rejected"
    return withdrawal(action)


def _annotator(annotation: Any) -> object:
    user = annotation.get("completed_by")
    return user.get("email") or user.get("id") if isinstance(user, Mapping) else user


def _votes(annotations: Iterable[Any], question: str, place: str) -> Iterator[dict[str, Any]]:
    for annotation in annotations:
        chosen = _answers(annotation).get(question, [])
        if len(chosen) > 1:
            raise one_label_only(f"{place}, '{question}'", chosen)
        yield from ({"annotator": _annotator(annotation), "label": label} for label in chosen)


def rows_of_tasks(rows: Iterable[Row], chosen: Iterable[str] | None) -> Iterator[Row]:
    """Flatten each task; other rows pass as they are. None for ``chosen`` reads no answers."""
    named = list(chosen or ())
    asked: dict[str, None] = {}
    unanswered, first = 0, None
    for row in rows:
        task = dict(zip(row.columns, row.values, strict=False)) if "data" in row.columns else {}
        if not (isinstance(task.get("data"), Mapping) and "annotations" in task):
            yield row
            continue
        cells, first = {"id": task.get("id"), **task["data"]}, first or row.place
        try:
            annotations = (task["annotations"] or []) if chosen is not None else []
            statuses = [*map(_withdrawal, annotations), *["draft"] * len(task.get("drafts") or ())]
            standing = [annotation for annotation in annotations if not _withdrawal(annotation)]
            answers = [_answers(annotation) for annotation in standing]
            asked |= dict.fromkeys(name for answer in answers for name in answer)
            unanswered += sum(not answer.keys() & (named or asked) for answer in answers)
            for name in named:
                cells[name] = [*_votes(standing, name, row.place)]
            if not named:
                cells[ANNOTATIONS] = [*_votes(standing, next(iter(asked), ""), row.place)]
        except (AttributeError, KeyError, TypeError) as error:
            raise InputError(f"{row.place}: its annotations are not Label Studio's.") from error
        if len(asked) > 1 and not named:
            raise InputError(
                f"{row.place}: the export answers several questions: {', '.join(asked)}. "
                f"Name one with {option('votes')}."
            )
        cells[named[0] if named else ANNOTATIONS] += [
            {"annotator": None, "label": None, "status": status} for status in statuses if status
        ]
        yield row._replace(columns=tuple(cells), values=list(cells.values()))
    if first and (lacking := [name for name in named if name not in asked]):
        raise InputError(
            f"{first} and on: no annotation answers '{lacking[0]}' for {option('votes')}. The "
            f"questions are: {', '.join(asked) or 'none'}."
        )
    if unanswered:
        say_once(f"{first} and on: {unanswered:,} annotations hold no choice.")
