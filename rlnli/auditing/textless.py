"""Votes that come without texts. An item's id stands in for its text, so every reader serves."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from rlnli.data.label_space import spelling
from rlnli.data.rows.columns import (
    ColumnChoices,
    MissingColumn,
    find_layout,
    listed,
    named_position,
    usual_annotator,
)
from rlnli.data.rows.label_studio import rows_of_tasks
from rlnli.data.rows.row import Row
from rlnli.data.rows.row_reader import cell_at
from rlnli.data.rows.tables import CheckHeader, Form, Table
from rlnli.data.rows.votes import optional_id
from rlnli.errors import InputError
from rlnli.support.wording import option

ITEM_IDS = "itemid hitid taskid unitid item id pairid uid idx index task"
TEXT_COLUMN, ID_COLUMN = "(none)", "(the item's id)"  # As the log shows them.


def plain_id(identifier: str) -> str:
    """Take 007 and 7.0 for 7. With no text to check it by, any other difference is another item."""
    number = spelling(identifier)
    return (number.lstrip("0") or "0") if number.isdecimal() else identifier


def with_ids_for_texts(table: Table, choices: ColumnChoices) -> Table:
    """Give each row a text made of its item's id, or of its number if it is a whole item."""
    choices = replace(choices, text_a=TEXT_COLUMN, single=True)

    @lru_cache(maxsize=256)
    def id_position(columns: tuple[str, ...]) -> int | None:
        position = named_position(columns, choices.id, "id", ITEM_IDS)
        if position is None and (choices.annotator or usual_annotator(columns)):
            raise MissingColumn(
                f"no column for the item's id or its text among: {listed(columns)}. Name one with "
                f"{option('id')} or {option('text')}."
            )
        return position

    def check_header(columns: tuple[str, ...]) -> None:
        annotator = choices.annotator or usual_annotator(columns)
        named = replace(choices, annotator=annotator)
        layout = find_layout((TEXT_COLUMN, *columns), named, labelled=True)
        if not (layout.votes or "label" in layout.roles):
            raise MissingColumn(
                f"no column for the votes among: {listed(columns)}. Pass {option('votes')}."
            )
        id_position(columns)

    def rows(form: Form, check: CheckHeader) -> Iterator[Row]:
        found = rows_of_tasks(table.rows("table", check_header), choices.votes)
        for number, row in enumerate(found, start=1):
            try:
                position = id_position(row.columns)
            except InputError as error:
                raise InputError(f"{row.place}: {error}") from error
            item = optional_id(cell_at(row, position))
            name = str(row.number or number) if position is None else plain_id(item or "")
            text = name.encode(errors="replace").hex()  # Texts are compared without their case.
            yield row._replace(
                columns=(TEXT_COLUMN, ID_COLUMN, *row.columns), values=[text, item, *row.values]
            )

    return replace(table, rows=rows)
