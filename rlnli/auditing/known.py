"""The items whose true label the user has."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rlnli.auditing.textless import ITEM_IDS, plain_id
from rlnli.auditing.votes import Votes
from rlnli.corpus.exclusion import Exclusion
from rlnli.corpus.request import Input
from rlnli.corpus.survey import kept_items
from rlnli.data.label_space import LabelSpace, spelling
from rlnli.data.records import NO_LABEL
from rlnli.data.rows.columns import MissingColumn, listed, named_position
from rlnli.data.rows.labels import NONE, LabelRules
from rlnli.data.rows.row_reader import cell_at
from rlnli.data.rows.tables import Table
from rlnli.data.rows.votes import optional_text
from rlnli.errors import InputError
from rlnli.support.wording import option
from rlnli.tasks.pairs.matching import label_task

logger = logging.getLogger(__name__)

_ANSWERS = "known truth groundtruth truelabel goldlabel gold expert label answer"


class Answer(NamedTuple):
    place: str
    item: str
    label: str


def answers_in(table: Table, id_column: str | None, rules: LabelRules) -> Iterator[Answer]:
    """Read a table of ids and labels. A row with no label says nothing."""

    def positions(columns: tuple[str, ...]) -> tuple[int, int]:
        item = named_position(columns, id_column if id_column in columns else None, "id", ITEM_IDS)
        label = named_position(columns, None, "", _ANSWERS)
        if item is not None and label is None and len(columns) == 2:
            label = 1 - item
        if item is None or label is None:
            raise MissingColumn(
                f"known answers need the columns item and truth, and have: {listed(columns)}."
            )
        return item, label

    for row in table.rows("table", positions):
        try:
            item, label = (cell_at(row, at) for at in positions(row.columns))
        except InputError as error:
            raise InputError(f"{row.place}: {error}") from error
        if (name := rules.name(label)) and name != NONE:
            yield Answer(row.place, optional_text(item) or "", name)


def known_labels(answers: Iterable[Answer], ids: Sequence[str], space: LabelSpace) -> np.ndarray:
    """Return each item's known label, or NO_LABEL."""
    exact, alike = defaultdict(list), defaultdict(list)
    for row, item in enumerate(ids):
        exact[item].append(row)
        alike[spelling(plain_id(item))].append(row)
    known, strays = np.full(len(ids), NO_LABEL), []
    for answer in answers:
        place, item = answer.place, answer.item
        label = space.index(answer.label, place)
        rows = exact.get(item) or alike[spelling(plain_id(item))]
        if not rows:
            strays.append(answer)
        elif len(rows) > 1:
            raise InputError(f"{place}: {len(rows)} items have the id '{item}'. Give each its own.")
        elif known[rows[0]] not in (NO_LABEL, label):
            raise InputError(f"{place}: the item '{item}' has another known answer above.")
        else:
            known[rows[0]] = label
    first = f" The first is '{strays[0].item}' ({strays[0].place})." if strays else ""
    if (known == NO_LABEL).all():
        raise InputError(
            f"No known answer is for an item of the votes, whose ids are like '{ids[0]}'.{first} "
            f"See {option('id')}."
        )
    if strays:
        logger.warning(f"Skipped: {len(strays):,} known answers whose id no item has.{first}")
    return known


def gold_answers(votes: Votes) -> tuple[np.ndarray, np.ndarray]:
    """Return the gold labels that the tables state, and which rows have such a label and no vote.

    The tables are read again, since a record does not say whether its votes elected its label.
    """
    flag = option("trust_gold", True)
    if not votes.tables:
        raise InputError(
            f"A corpus's gold labels may be its majorities, so it takes no {flag}. Audit its file, "
            f"or pass {option('known')}."
        )
    columns = votes.options.columns.for_texts(label_task(votes.corpus.task).n_texts, "The audit")
    options = replace(votes.options, columns=columns)
    if options.rules:
        options.rules.declare(votes.space.names)
    inputs = [Input("train", table) for table in votes.tables]
    nothing = Exclusion([], columns, either_order=False)
    kept = kept_items(inputs, nothing, options, defaultdict(Counter), quietly=True)
    is_stated, has_votes = np.array([(bool(p.gold), bool(p.votes)) for _, p in kept]).T
    if not (is_stated & has_votes).any():
        raise InputError(
            f"{flag} needs gold labels beside the votes. Name their column with {option('label')}, "
            f"and the votes' with {option('votes')}."
        )
    return np.where(is_stated, votes.records["label"].to_numpy(), NO_LABEL), is_stated & ~has_votes
