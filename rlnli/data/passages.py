"""Passages with their questions: the records of a span corpus, and the windows that are read."""

import logging
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from datasets import Features, List, Value

from rlnli.data.records import check_text, is_blank_text
from rlnli.data.tokenizer import tokenize
from rlnli.errors import InputError

logger = logging.getLogger(__name__)

NOWHERE = -1  # The start of an answer that can be scored, but not trained on.
_UNANSWERABLE = "unanswerable questions"
_EMPTY = "questions with an empty context or no text"
_MISPLACED = "offsets that do not match their answer, whose text is kept for scoring"
_UNPLACED = "places of answers that have no offset and do not occur exactly once"
_MOVED = "offsets that do not match their answer, which is placed where it alone occurs"
_MOST_NAMED = 10

_STRING = Value("string")
_ANSWERS = List({"text": _STRING, "start": Value("int32")})
PASSAGE_FEATURES = Features(
    id=_STRING,
    group=_STRING,
    text=_STRING,
    tokens=List(_STRING),
    offsets=List(List(Value("int32"))),
    questions=List({"id": _STRING, "text": _STRING, "answers": _ANSWERS}),
)


class Question(NamedTuple):
    place: str
    id: str
    group: str | None
    context: str
    text: str
    answers: list[tuple[str, int | None]]  # Each one's text, and its offset if one was given.


def _offset(value: object, place: str) -> int | None:
    if value in (None, ""):
        return None
    with suppress(ValueError):
        if (number := float(str(value))).is_integer() and abs(number) < 1e9:  # 12.0 or 1.2E+01
            return int(number)
    raise InputError(f"{place}: answer_start must be a whole number, not {value!r:.60}.")


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _answers(cell: object, place: str) -> list[tuple[str, int | None]]:
    """Read SQuAD's list of answers, the hub's two parallel lists, or bare texts."""
    if isinstance(cell, Mapping) and "text" in cell:
        texts, starts = _listed(cell["text"]), _listed(cell.get("answer_start"))
        if starts and len(starts) != len(texts):
            raise InputError(f"{place}: {len(texts)} answers, and {len(starts)} answer_start.")
        given = list(zip(texts, starts or [None] * len(texts), strict=True))
    else:
        given = [
            (one.get("text"), one.get("answer_start")) if isinstance(one, Mapping) else (one, None)
            for one in _listed(cell)
        ]
    checked = [(check_text(text, f"{place}, answer"), _offset(at, place)) for text, at in given]
    return [(text, at) for text, at in checked if text.strip()]


def question_of(cells: Mapping[str, Any], place: str, number: int) -> Question:
    """Read a row that has the hub's names. Its number stands in for a missing id."""
    names = ("context", "question", "id", "title", "is_impossible")
    context, text, *rest = ("" if cells.get(name) is None else cells[name] for name in names)
    identifier, group, impossible = (str(cell).strip() for cell in rest)
    has_none = impossible.lower() in ("true", "1", "yes")
    return Question(
        place,
        identifier or str(number),
        group or None,
        check_text(context, place),
        check_text(text, place),
        [] if has_none else _answers(cells.get("answers"), place),
    )


def located_answers(question: Question, notes: Counter[str]) -> Iterable[dict[str, Any]]:
    context = question.context
    for text, start in question.answers:
        if start is not None and start >= 0 and context.startswith(text, start):
            yield {"text": text, "start": start}
            continue
        # Tools that count in UTF-16 units or bytes, or that change line ends, shift their offsets.
        found = context.find(text)
        is_single = found >= 0 and found == context.rfind(text)
        if start is not None or not is_single:
            fault = _UNPLACED if start is None else _MOVED if is_single else _MISPLACED
            notes[fault] += 1
            if notes[fault] <= _MOST_NAMED:
                why = "has no one place" if start is None else f"is not at {start}"
                where = f" It is placed at {found}." if is_single else ""
                logger.warning(
                    f"{question.place}: the answer {text!r:.60} {why} in its context.{where}"
                )
        yield {"text": text, "start": found if is_single else NOWHERE}


def _passage(first: Question) -> dict[str, Any]:
    tokens, offsets = tokenize(first.context)
    record = {"id": first.id, "group": first.group, "text": first.context}
    return record | {"tokens": tokens, "offsets": offsets, "questions": []}


def answered_passages(questions: Iterable[Question], notes: Counter[str]) -> list[dict[str, Any]]:
    """Gather questions under their context, and count in ``notes`` what is left out."""
    passages: dict[str, dict[str, Any]] = {}
    for question in questions:
        if is_blank_text(question.context) or is_blank_text(question.text):
            notes[_EMPTY] += 1
        elif not question.answers:
            notes[_UNANSWERABLE] += 1
        else:
            if question.context not in passages:
                passages[question.context] = _passage(question)
            answers = list(located_answers(question, notes))
            asked = {"id": question.id, "text": question.text, "answers": answers}
            passages[question.context]["questions"].append(asked)
    return list(passages.values())


def token_span(offsets: Sequence[Sequence[int]], start: int, end: int) -> tuple[int, int] | None:
    """Return the first and the last token that overlap the characters ``[start, end)``."""
    first = bisect_right(offsets, start, key=lambda token: token[1])
    last = bisect_left(offsets, end, key=lambda token: token[0]) - 1
    return (first, last) if first <= last else None
