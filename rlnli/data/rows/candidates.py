"""SelQA's layout: one object holds a question, its candidates and the right ones' positions."""

from collections.abc import Iterable, Iterator
from functools import lru_cache

from rlnli.data.label_space import spelling
from rlnli.data.rows.columns import ColumnChoices, MissingColumn, column_key, find_layout
from rlnli.data.rows.row import Row
from rlnli.errors import InputError


def _labels(answers: object, count: int, place: str) -> list[str | None]:
    if answers is None:
        return [None] * count
    positions = [str(position) for position in range(count)]
    right = set(map(spelling, answers)) if isinstance(answers, list) else None
    if right is None or not right <= set(positions):
        raise InputError(
            f"{place}: 'answers' must list positions in 'candidates', from 0 to {count - 1}, and "
            f"is {str(answers)[:60]}."
        )
    return ["1" if position in right else "0" for position in positions]


@lru_cache(maxsize=64)
def _has_candidates(columns: tuple[str, ...]) -> bool:
    return "candidates" in map(column_key, columns)


def _is_a_pair(row: Row, choices: ColumnChoices) -> bool:
    try:
        find_layout(row.columns, choices.of_texts)
    except MissingColumn:
        return False
    return True


def row_per_candidate(
    rows: Iterable[Row], choices: ColumnChoices, *, labelled: bool
) -> Iterator[Row]:
    """Spread each such object over a row per candidate. Other rows pass as they are."""
    for number, row in enumerate(rows, start=1):
        if choices.single or not _has_candidates(row.columns):
            yield row
            continue
        cells = dict(zip(map(column_key, row.columns), row.values, strict=False))
        candidates = cells.get("candidates")
        if not isinstance(candidates, list) or _is_a_pair(row, choices):
            yield row
            continue
        if not candidates:
            raise InputError(f"{row.place}: the question has no candidates.")
        labels = _labels(cells.get("answers") if labelled else None, len(candidates), row.place)
        # Two objects are two questions, even if they are worded alike.
        shared = {} if "questionid" in cells else {"question_id": number}
        shared |= {
            name: value
            for name, value in zip(row.columns, row.values, strict=True)
            if column_key(name) not in ("candidates", "answers")
        }
        for position, (candidate, label) in enumerate(zip(candidates, labels, strict=True)):
            pair = shared | {"text_b": candidate, "label": label}
            yield Row(f"{row.place}, candidate {position}", tuple(pair), list(pair.values()))
