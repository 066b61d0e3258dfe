"""Records of the one schema, from pairs as they were read."""

import logging
from collections import Counter
from typing import Any

from rlnli.data.label_space import LabelSpace
from rlnli.data.records import MASS, NO_LABEL, SIDES, text_columns
from rlnli.data.rows.items import Pair
from rlnli.data.rows.labels import middle_plurality, plurality
from rlnli.data.rows.parses import UnusableParse, binary_tree, pos_tags

logger = logging.getLogger(__name__)

PARSE_ANNOTATIONS = ("pos", "tree")
_UNUSABLE = "supplied parses not used, because they do not fit their text"


def _mass(pair: Pair, scale: LabelSpace) -> list[float]:
    mass = [0.0] * len(scale.names)
    for name, count in (pair.votes or ({pair.gold: 1} if pair.gold else {})).items():
        for index, share in scale.mass(name, pair.place).items():
            mass[index] += count * share
    return mass


def label_columns(pair: Pair, labels: LabelSpace) -> dict[str, Any]:
    """A label with no votes is one vote; votes with no label elect one, unless they tie."""
    gold = labels.index(pair.gold, pair.place) if pair.gold else None
    votes = [0] * len(labels.names)
    for name, count in pair.votes.items():
        votes[labels.index(name, pair.place)] += count
    if gold is not None and not any(votes):
        votes[gold] = 1
    if pair.gold == "":
        gold = middle_plurality(votes, labels.points) if labels.is_ordered else plurality(votes)
    columns = {"label": NO_LABEL if gold is None else gold, "votes": votes}
    return columns | {MASS: _mass(pair, labels)} if labels.is_ordered else columns


def text_record(pair: Pair, *, default_id: str, notes: Counter[str]) -> dict[str, Any]:
    """Tokenise a pair and read its parses. ``notes`` counts the parses that cannot be used."""
    record: dict[str, Any] = {"id": pair.id or default_id, "group": pair.group}
    for side, text in zip(SIDES, pair.sides, strict=False):
        suffix = "" if pair.text_b is None else f"_{side}"
        record |= text_columns(text, suffix.lstrip("_"))
        tokens = record[f"tokens{suffix}"]
        full, binary = pair.parses.get(f"parse_{side}"), pair.parses.get(f"binary_parse_{side}")
        try:
            if tokens and full:
                record[f"pos{suffix}"] = pos_tags(tokens, full)
            if tokens and (parse := binary or full):
                record[f"tree{suffix}"] = binary_tree(tokens, parse, labelled=not binary)
        except UnusableParse as error:
            if not notes[_UNUSABLE]:
                logger.warning("%s: a parse is not used, because %s.", pair.place, error)
            notes[_UNUSABLE] += 1
    return record
