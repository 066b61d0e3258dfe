"""An item with its votes: as one row holds it, or joined from a row for each vote."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from rlnli.data.label_space import spelling
from rlnli.data.rows.labels import MINUS_ONE, NONE, LabelRules, one_label_only
from rlnli.data.rows.votes import Vote
from rlnli.data.sameness import comparable
from rlnli.errors import InputError
from rlnli.support.wording import option

IGNORED = "votes and labels left out as ignored labels"
REPEATED = "votes that their annotator's later vote on the item replaces"
MINUS_ONES = "votes and labels of -1, which means no label unless it is listed as one"
DASHES = "votes and labels that read '-', which means no label"
UNAVAILABLE = "votes and labels that read NA or the like, or hold a spreadsheet's error"
WITHDRAWN = "answers that their platform marks as {}"


@dataclass
class Pair:
    place: str
    row: int  # Its true position in its file, from 1; that of the first, if rows were joined.
    id: str | None
    text_a: str
    text_b: str | None  # None where rows have one text.
    group: str | None
    parses: dict[str, str]  # By role: parse_a, binary_parse_b, ...
    columns: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # Their names, by role.
    # Those of the other inputs that hold votes on the item, by input.
    joined_columns: dict[object, Mapping[str, tuple[str, ...]]] = field(default_factory=dict)
    written_gold: object = None
    written_votes: list[Vote] = field(default_factory=list)
    vote_count: int | None = None  # How many votes its shares stand for.
    is_one_vote: bool = False  # Then other rows may hold more of the item's votes.
    # The rest comes from ``tally``. "" leaves the gold label to the votes; None says there is none.
    gold: str | None = ""
    votes: Counter[str] = field(default_factory=Counter)
    ballots: list[tuple[str, str]] = field(default_factory=list)  # Annotator and label.
    left_out: Counter[str] = field(default_factory=Counter)  # By reason.

    @property
    def sides(self) -> tuple[str, ...]:
        """Its one or two texts, as they were written."""
        return (self.text_a,) if self.text_b is None else (self.text_a, self.text_b)

    @property
    def texts(self) -> tuple[str, ...]:
        texts = (unicodedata.normalize("NFC", text) for text in self.sides)
        return tuple(" ".join(text.split()) for text in texts)

    @property
    def key(self) -> tuple[str | None, ...]:
        return self.group, *self.texts

    def absorb(self, other: "Pair") -> None:
        golds = {spelling(pair.written_gold) for pair in (self, other)} - {""}
        if len(golds) > 1:
            raise InputError(f"{other.place}: the item has another gold label in {self.place}.")
        self.written_gold = golds.pop() if golds else None
        self.written_votes += other.written_votes


def _name(value: object, rules: LabelRules, place: str) -> str | None:
    if isinstance(value, list | tuple | set | Mapping):
        hint = f"If these are several people's votes, see {option('votes')}."
        raise InputError(f"{one_label_only(place, value)} {hint}")
    return rules.name(value)


def _why_no_label(value: object, name: str | None) -> str | None:
    """Return the reason to count a cell under, unless it is blank or has a label."""
    if name is None:
        return IGNORED
    if name == NONE:
        return MINUS_ONES if spelling(value) == MINUS_ONE else DASHES
    return UNAVAILABLE if not name and spelling(value) else None


def tally(pair: Pair, rules: LabelRules) -> Pair:
    """Count the written votes. Of one annotator's answers on an item, the last stands."""
    pair.votes, pair.ballots, pair.left_out = Counter(), [], Counter()
    standing: dict[object, tuple[Vote, str | None, int]] = {}
    for position, vote in enumerate(pair.written_votes):
        if vote.withdrawn:
            pair.left_out[WITHDRAWN.format(vote.withdrawn)] += 1
            continue
        name = _name(vote.label, rules, pair.place)
        count = 1 if vote.amount is None else int(vote.amount)
        if count and name not in ("", NONE):
            voter = position if vote.annotator is None else spelling(vote.annotator)
            if voter in standing:
                pair.left_out[REPEATED] += 1
            standing[voter] = vote, name, count
        elif count and (reason := _why_no_label(vote.label, name)):
            pair.left_out[reason] += count
    for vote, name, count in standing.values():
        if name is None:
            pair.left_out[IGNORED] += count
            continue
        pair.votes[name] += count
        if vote.annotator is not None:
            pair.ballots.append((vote.annotator, name))
    name = _name(pair.written_gold, rules, pair.place)
    if reason := _why_no_label(pair.written_gold, name):
        pair.left_out[reason] += 1
    pair.gold = None if name == NONE else name
    return pair


def id_key(identifier: str | None) -> tuple[str, ...]:
    """Take 007 and 7.0 for 7, and "Item 7" for item-7. A blank id gives ()."""
    parts = re.findall(r"\d+|[^\W\d_]+", spelling(identifier))
    return tuple(part.lstrip("0") or "0" for part in parts)


def _voters(pair: Pair) -> set[str]:
    return {spelling(vote.annotator) for vote in pair.written_votes if vote.annotator}


def _fill_blanks(rows: list[Pair]) -> None:
    """People write an item's texts, or its id too, only on the first of its rows."""
    whole = [row for row in reversed(rows) if row.id and all(row.sides)]
    by_id, by_key = {row.id: row for row in whole}, {id_key(row.id): row for row in whole}
    above, voters_above = None, set[str]()
    for row in rows:
        voters = _voters(row)
        # A second vote by one person is on another item, whose texts are missing.
        continues = not any(row.sides) and voters and not voters & voters_above
        source = above if continues else None
        if row.id and not all(row.sides):
            source = by_id.get(row.id) or by_key.get(id_key(row.id))
        if source and row.text_a in ("", source.text_a) and row.text_b in ("", source.text_b):
            row.id, row.text_a, row.text_b = source.id, source.text_a, source.text_b
        if not continues:
            voters_above = set()
        above = row
        voters_above |= voters


def _unify_texts(rows: list[Pair]) -> None:
    """Under one id, a text that was retyped in another case or punctuation is the same text."""
    firsts: dict[object, Pair] = {}
    for row in rows:
        if row.id:
            first = firsts.setdefault((id_key(row.id), *map(comparable, row.texts)), row)
            row.text_a, row.text_b = first.text_a, first.text_b


def _ids_name_items(rows: list[Pair]) -> bool:
    """Unless annotators share an id, the ids may well number the votes."""
    voters = {(id_key(row.id), voter) for row in rows if row.id for voter in _voters(row)}
    return len(dict(voters)) < len(voters)


def _require_one_pair_per_id(rows: list[Pair]) -> None:
    by_id: dict[str, Pair] = {}
    for row in rows:
        if row.id and (first := by_id.setdefault(row.id, row)).texts != row.texts:
            raise InputError(
                f"{row.place}: the id '{row.id}' has other texts in {first.place}. Mend them, or "
                f"name the item's own id with {option('id')}."
            )


def one_per_item(pairs: Iterable[Pair], *, strict_ids: bool) -> Iterator[Pair]:
    """Join the rows that each hold one vote. Under ``strict_ids``, an id has one pair of texts."""
    rows = []
    for pair in pairs:
        if pair.is_one_vote:
            rows.append(pair)
        else:
            yield pair
    _fill_blanks(rows)
    _unify_texts(rows)
    if strict_ids:
        _require_one_pair_per_id(rows)
    by_id = _ids_name_items(rows)
    # A row with a blank id or group takes that of the nearest row with its texts.
    ids: dict[object, str | None] = {row.texts: row.id for row in reversed(rows) if row.id}
    groups: dict[object, str | None] = {row.texts: row.group for row in rows[::-1] if row.group}
    items: dict[object, Pair] = {}
    for row in rows:
        texts = row.texts
        if not all(texts):
            items[row.place, row.row] = row
            continue
        ids[texts], groups[texts] = row.id or ids.get(texts), row.group or groups.get(texts)
        row.id, row.group = ids[texts], groups[texts]
        item = items.setdefault((id_key(row.id) if by_id else (), id_key(row.group), texts), row)
        if item is not row:
            item.absorb(row)
    yield from items.values()
