"""Votes that come without texts. An item's id stands in for its text, so every reader serves."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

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
STAND_IN = "(the item's id)"  # The column's name, as the log shows it.


def with_ids_for_texts(table: Table, choices: ColumnChoices) -> Table:
    """Give each row the text STAND_IN: its item's id, or its number if it is a whole item."""
    choices = replace(choices, text_a=STAND_IN, single=True)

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
        layout = find_layout((STAND_IN, *columns), named, labelled=True)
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
            item = row.number or number if position is None else cell_at(row, position)
            text = optional_id(item)
            yield row._replace(columns=(STAND_IN, *row.columns), values=[text, *row.values])

    return replace(table, rows=rows)
