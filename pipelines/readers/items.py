"""An item with its votes: as one row holds it, or joined from a row for each vote."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from pipelines.readers.labels import NONE, LabelRules, spelling
from pipelines.readers.votes import Vote
from rlnli.errors import InputError

IGNORED = "votes and labels left out by --ignore-label"
REPEATED = "votes that their annotator's later vote on the item replaces"


@dataclass
class Pair:
    place: str
    row: int  # Counted from 1, as a prediction counts it.
    id: str | None
    text_a: str
    text_b: str
    group: str | None
    parses: dict[str, str]  # By role: parse_a, binary_parse_b, ...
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
    def key(self) -> tuple[str | None, ...]:
        return self.group, *(" ".join(text.split()) for text in (self.text_a, self.text_b))

    def absorb(self, other: "Pair") -> None:
        golds = {spelling(pair.written_gold) for pair in (self, other)} - {""}
        if len(golds) > 1:
            raise InputError(f"{other.place}: the item has another gold label in {self.place}.")
        self.written_gold = golds.pop() if golds else None
        self.written_votes += other.written_votes


def _name(value: object, rules: LabelRules, place: str) -> str | None:
    if isinstance(value, list | Mapping):
        raise InputError(f"{place}: a label is expected, not {str(value)[:60]}. See --votes.")
    return rules.name(value)


def tally(pair: Pair, rules: LabelRules) -> Pair:
    """Count the written votes. Of one annotator's answers on an item, the last stands."""
    pair.votes, pair.ballots, pair.left_out = Counter(), [], Counter()
    standing: dict[object, tuple[Vote, str | None]] = {}
    for position, vote in enumerate(pair.written_votes):
        name = _name(vote.label, rules, pair.place)
        if name not in ("", NONE) and vote.amount != 0:
            voter = position if vote.annotator is None else spelling(vote.annotator)
            pair.left_out[REPEATED] += voter in standing
            standing[voter] = vote, name
    for vote, name in standing.values():
        count = 1 if vote.amount is None else int(vote.amount)
        if name is None:
            pair.left_out[IGNORED] += count
            continue
        pair.votes[name] += count
        if vote.annotator is not None:
            pair.ballots.append((vote.annotator, name))
    name = _name(pair.written_gold, rules, pair.place)
    pair.left_out[IGNORED] += name is None
    pair.gold = None if name == NONE else name
    return pair


def _fill_blanks(rows: list[Pair]) -> None:
    """People write an item's texts, or its id too, only on the first of its rows."""
    by_id = {row.id: row for row in reversed(rows) if row.id and row.text_a and row.text_b}
    for above, row in zip([None, *rows], rows, strict=False):
        source = by_id.get(row.id) if row.id else above
        if source and not (row.text_a or row.text_b):
            row.id, row.text_a, row.text_b = source.id, source.text_a, source.text_b
            row.group = row.group or source.group


def one_per_item(pairs: Iterable[Pair], *, strict_ids: bool) -> Iterator[Pair]:
    """Join the rows that each hold one vote. Under ``strict_ids``, an id has one pair of texts."""
    rows = []
    for pair in pairs:
        if pair.is_one_vote:
            rows.append(pair)
        else:
            yield pair
    _fill_blanks(rows)
    voters = {(row.id, vote.annotator) for row in rows if row.id for vote in row.written_votes}
    ids_name_items = len(dict(voters)) < len(voters)  # Else they may well number the votes.
    items: dict[object, Pair] = {}
    by_id: dict[str | None, Pair] = {}
    for row in rows:
        first = by_id.setdefault(row.id, row)
        if strict_ids and row.id and first.key != row.key:
            raise InputError(
                f"{row.place}: the id '{row.id}' has other texts in {first.place}. Mend them, or "
                "name the item's own id with --id."
            )
        item = items.setdefault((row.id if ids_name_items else None, row.key), row)
        if item is not row:
            item.absorb(row)
    yield from items.values()
