"""Argilla's flat export: a question's responses, their users and their statuses are three lists."""

from collections.abc import Iterable, Iterator
from functools import lru_cache

from rlnli.data.rows.columns import RESPONSES
from rlnli.data.rows.row import Row
from rlnli.data.rows.votes import collection
from rlnli.errors import InputError


@lru_cache(maxsize=64)
def _questions(columns: tuple[str, ...]) -> list[str]:
    return [
        name
        for name in columns
        if name.endswith(RESPONSES) and {f"{name}.users", f"{name}.status"} & set(columns)
    ]


def with_whole_responses(rows: Iterable[Row]) -> Iterator[Row]:
    """Put each response's user and status beside its value. Other rows pass as they are."""
    for row in rows:
        questions = _questions(row.columns)
        if not questions:
            yield row
            continue
        cells, values = dict(zip(row.columns, row.values, strict=False)), list(row.values)
        for name in questions:
            if not (answers := collection(cells.get(name), row.place)):
                continue
            lists = [answers] + [
                collection(cells.get(f"{name}.{part}"), row.place) or [None] * len(answers)
                for part in ("users", "status")
            ]
            if any(not isinstance(part, list) or len(part) != len(answers) for part in lists):
                raise InputError(
                    f"{row.place}: '{name}', its users and its status are not lists of one length."
                )
            values[row.columns.index(name)] = [
                {"value": value, "user_id": user, "status": status}
                for value, user, status in zip(*lists, strict=True)
            ]
        yield row._replace(values=values)
