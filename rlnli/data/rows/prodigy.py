"""Prodigy's rows without its own keys, as ``db-in`` takes them: only the values tell."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice

from rlnli.data.label_space import spelling
from rlnli.data.rows.columns import ColumnChoices, is_prodigy
from rlnli.data.rows.row import Row
from rlnli.data.rows.row_reader import cell_at

_ROWS_SEARCHED = 100


def with_answer_as_status(rows: Iterable[Row], choices: ColumnChoices) -> Iterator[Row]:
    """Beside a label, an ``answer`` that only accepts, rejects or ignores is no text."""
    rest = iter(rows)
    head = list(islice(rest, _ROWS_SEARCHED))
    answers = {
        spelling(cell_at(row, row.columns.index("answer")))
        for row in head
        if "answer" in row.columns
        and (choices.label or "label") in row.columns
        and not is_prodigy(row.columns)
    } - {""}
    is_chosen = "answer" in (choices.text_a, choices.text_b, choices.label, *choices.votes)
    is_status = answers and answers <= {"accept", "reject", "ignore"} and not is_chosen
    for row in chain(head, rest):
        if is_status:
            names = ("answer (status)" if name == "answer" else name for name in row.columns)
            row = row._replace(columns=tuple(names))
        yield row
