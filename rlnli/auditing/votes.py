"""The items of an audit, under the ids that their file gives them."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

import pyarrow as pa

from rlnli.auditing.textless import ID_COLUMN, TEXT_COLUMN, with_ids_for_texts
from rlnli.corpus.corpus import Corpus
from rlnli.data.label_space import LabelSpace
from rlnli.data.records import BALLOTS
from rlnli.data.rows.columns import ColumnChoices, named_position
from rlnli.data.rows.options import ReadOptions
from rlnli.data.rows.pairs import first_with_texts
from rlnli.data.rows.tables import Table
from rlnli.support.wording import option
from rlnli.tasks.pairs.matching import label_task
from rlnli.tasks.splits import table_of

logger = logging.getLogger(__name__)


class Votes(NamedTuple):
    corpus: Corpus
    records: pa.Table  # Of all its splits.
    space: LabelSpace
    ids: list[str]
    splits: list[str] | None  # Of each row, if there are several.
    has_texts: bool
    tables: Sequence[Table]  # What the corpus was just made of, if it was.
    options: ReadOptions


def with_items_named(
    tables: list[Table], choices: ColumnChoices
) -> tuple[list[Table], dict[str, str], bool]:
    """Return what ``prepare`` can read, further keywords for it, and whether there are texts."""
    found = first_with_texts(tables[0], choices, single=choices.single)
    found = found or first_with_texts(tables[0], choices, single=True)
    if found:
        columns, layout = found
        # Elsewhere `item` is an id only beside an annotator. Here nothing else could name the row.
        position = named_position(columns, None, "", "item")
        has_id = choices.id or "id" in layout.roles
        if has_id or position is None or position in layout.roles.values():
            return tables, {}, True
        return tables, {"id": columns[position]}, True
    if choices.text_a or choices.text_b:
        return tables, {}, True
    logger.info(
        "No text or pair of texts has usual names, so the votes are read alone. If there are "
        f"texts, name them with {option('text')}, or with {option('text_a')} and "
        f"{option('text_b')}."
    )
    stand_ins = [with_ids_for_texts(table, choices) for table in tables]
    return stand_ins, {"text": TEXT_COLUMN, "id": ID_COLUMN}, False


def votes_of(
    corpus: Corpus,
    tables: Sequence[Table] = (),
    options: ReadOptions | None = None,
    *,
    has_texts: bool = True,
) -> Votes:
    task = label_task(corpus.task)
    texts = [name for kind in ("text", "tokens") for name in task.corpus.schema.named(kind)]
    columns = ["id", "label", "votes", BALLOTS, *texts]
    parts = [table_of(dataset, columns) for dataset in corpus.values()]
    records = pa.concat_tables(parts, promote_options="default")
    ids = records["id"].to_pylist()
    if len(tables) == 1:  # A row's number needs no file's name before it.
        ids = [item.removeprefix(f"{tables[0].name}:") for item in ids]
    splits = [split for split, dataset in corpus.items() for _ in range(len(dataset))]
    return Votes(
        corpus,
        records,
        task.label_space(corpus.labels),
        ids,
        splits if len(corpus) > 1 else None,
        has_texts,
        tables,
        options or ReadOptions(),
    )
