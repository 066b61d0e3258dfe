"""One row's cells into a pair, with its label and votes as they were written."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any

from rlnli.data.label_space import NLI_ALIASES, spelling
from rlnli.data.records import check_text, is_blank_text
from rlnli.data.rows.columns import (
    Layout,
    MissingColumn,
    column_key,
    find_layout,
    listed,
    names_by_role,
)
from rlnli.data.rows.items import Pair
from rlnli.data.rows.labels import EMPTY, NLI_LABELS, LabelRules
from rlnli.data.rows.options import ReadOptions
from rlnli.data.rows.row import Row, is_spreadsheet_error
from rlnli.data.rows.votes import (
    MOST_VOTES,
    Vote,
    VoteColumns,
    annotators_vote,
    collection,
    optional_id,
    optional_text,
    withdrawal,
)
from rlnli.errors import InputError
from rlnli.support.notices import say_once
from rlnli.support.wording import option

# Columns in which any mark is a status.
_MARKS = {"reject": "rejected", "rejectiontime": "rejected", "wascancelled": "skipped"}
_ONE_PRINTED_LABEL = re.compile(r"""\[\s*('[^']*'|"[^"]*")?\s*\]""")
_PROSE = re.compile(r"[^\W\d]\W* [^\W\d]+\W* [^\W\d]")  # Three words in a row.
_OF_PAIRS = ("entailment", "entails", "not_entailment")


@dataclass(frozen=True)
class _Table:
    """What a row's keys say of it."""

    columns: tuple[str, ...]  # With the chosen ones that a JSON row leaves out.
    layout: Layout
    width: int  # Up to the last column that has a name.
    names: dict[str, tuple[str, ...]]  # By role.
    votes: VoteColumns | None


def _cells(row: Row, table: _Table, *, labelled: bool) -> tuple[dict[str, Any], list[Any]]:
    """Return a row's cells by role, and its vote cells, after checking how many there are."""
    values, columns, layout = row.values, table.columns, table.layout
    if layout.votes_then_gold and len(values) != len(columns):
        first_vote = layout.votes[0]
        tail = [value for value in values[first_vote:] if value.strip()]
        # If the labels start earlier or later, a field is missing or a text was cut in two.
        if len(tail) > 1 and tail[0] in NLI_LABELS and values[first_vote - 1] not in NLI_LABELS:
            cells = {role: values[n] for role, n in layout.roles.items() if n < first_vote}
            return cells | {"label": tail[-1]}, tail[:-1]
    needed = ("text_a", "text_b", "label") if labelled else ("text_a", "text_b")
    missing = [
        columns[n] for role, n in layout.roles.items() if role in needed and n >= len(values)
    ]
    if missing:
        raise InputError(
            f"{row.place}: {len(values)} fields, and the header has {len(columns)}: "
            f"nothing is left for '{missing[0]}'."
        )
    if any(str(value).strip() for value in values[table.width :]):
        raise InputError(
            f"{row.place}: {len(values)} fields, and the header has {table.width}. "
            "A text that holds the separator needs quotes."
        )
    cells = {role: values[n] for role, n in layout.roles.items() if n < len(values)}
    return cells, [values[n] for n in layout.votes if n < len(values)]


def cell_at(row: Row, position: int | None) -> Any:
    return row.values[position] if position is not None and position < len(row.values) else None


def _withdrawn(row: Row, table: _Table) -> str | None:
    for position in table.layout.statuses:
        name, said = column_key(table.columns[position]), spelling(cell_at(row, position))
        if name in _MARKS and said not in (*EMPTY, "false", "0"):
            return _MARKS[name]
        if status := withdrawal(said):
            return status
    return None


def _text(cell: object, place: str) -> str:
    """Null is an empty text, as it would be had the same table been saved as CSV."""
    text = "" if cell is None else check_text(cell, place).strip()
    return "" if is_blank_text(text) or is_spreadsheet_error(text) else text


def _vote_count(cell: object, place: str) -> int | None:
    count = spelling(cell) or "0"
    if not (count.isdecimal() and len(count) < 10 and int(count) <= MOST_VOTES):
        raise InputError(f"{place}: '{cell}' is not a whole count of votes up to {MOST_VOTES:,}.")
    return int(count) or None


def _require_agreement(row: Row, table: _Table, rules: LabelRules | None) -> None:
    """Refuse a row in which a second usual name for a text or the label holds something else."""
    for role, used, other in table.layout.rivals:
        if role == "label" and (rules is None or isinstance(cell_at(row, other), list)):
            continue
        said = [spelling(cell_at(row, n)) for n in (used, other)]
        if role == "label" and rules:
            said = [NLI_ALIASES.get(name, name) for name in (rules.name(s) or "" for s in said)]
        if said[1] and said[0] != said[1]:
            first, second = table.columns[used], table.columns[other]
            raise InputError(
                f"{row.place}: '{first}' and '{second}' are both usual names for the same column, "
                f"and they differ here. Name the one to read with {option(role)}."
            )


def _unread_siblings(columns: tuple[str, ...], layout: Layout) -> tuple[str, ...]:
    """Find the columns that differ from a text's only by a number, such as premise2 or q2_text."""
    stems = [re.sub(r"[ _.-]?\d+", "", name) for name in columns]
    of_texts = {stems[layout.roles[role]] for role in layout.texts} - {""}
    used = {*layout.roles.values(), *layout.votes}
    return tuple(name for n, name in enumerate(columns) if n not in used and stems[n] in of_texts)


def _warn_of_unread_prose(row: Row, layout: Layout) -> None:
    used = {*layout.roles.values(), *layout.votes}
    cells = enumerate(zip(row.columns, row.values, strict=False))
    unread = [
        name
        for n, (name, cell) in cells
        if n not in used and isinstance(cell, str) and _PROSE.search(cell)
    ]
    if unread:
        say_once(
            f"Single texts are read, so this is left unread: {listed(unread)}. For pairs, name "
            f"the second text with {option('text_b')}.",
            logging.WARNING,
        )


def _require_no_inference(pair: Pair) -> None:
    """Such labels compare two texts, so the second one's column was not recognised."""
    for label in (pair.written_gold, *(vote.label for vote in pair.written_votes)):
        if isinstance(label, str) and label.strip().lower() in _OF_PAIRS:
            raise InputError(
                f"{pair.place}: '{label}' is a label for pairs, and only one text was found. Name "
                f"the second with {option('text_b')}, or read one alone with {option('text')}."
            )


def describe_columns(names: Mapping[str, Iterable[str]]) -> str:
    return "; ".join(f"{role}: {listed(tuple(found))}" for role, found in names.items())


class RowReader:
    """A JSON row may leave out the key of a label, an annotator or one text that others have."""

    def __init__(self, options: ReadOptions) -> None:
        self._choices, self._rules, self._ranks = options.columns, options.rules, options.ranks
        if self._rules and self._rules.on_scale:
            self._choices = replace(self._choices, rated=True)
        chosen = self._choices.votes
        self._vote_order = {name: n for n, name in enumerate(chosen)}
        self._votes_by_key: dict[str, list[str]] = {}
        for name in chosen:
            self._votes_by_key.setdefault(column_key(name), []).append(name)
        self._votes = VoteColumns(chosen, self._rules, chosen=True) if self._rules else None
        self._seen: set[str] = set()
        self._texts: list[str] = []  # Their columns in an earlier row.
        self._table_of = lru_cache(maxsize=256)(self._new_table)  # Rows mostly share their keys.

    def _new_table(self, columns: tuple[str, ...]) -> _Table:
        keys, choices, labelled = set(map(column_key, columns)), self._choices, bool(self._rules)
        self._seen |= keys
        if choices.votes and not (self._votes and self._votes.hold_amounts):
            # Only the annotators that the row has, so that its cost does not grow with the crowd.
            present = [name for key in keys for name in self._votes_by_key.get(key, ())]
            present.sort(key=self._vote_order.__getitem__)
            choices = replace(choices, votes=tuple(present) or choices.votes[:1])
        optional = [*choices.votes, *filter(None, [choices.label, choices.annotator])]
        columns += tuple(name for name in optional if column_key(name) not in keys)
        find = partial(find_layout, choices=choices, ranks=self._ranks, labelled=labelled)
        try:
            layout = find(columns)
        except MissingColumn:
            if len(lacking := [name for name in self._texts if name not in columns]) != 1:
                raise
            layout = find(columns := (*columns, *lacking))
        self._texts = [columns[layout.roles[role]] for role in layout.texts]
        names, votes = names_by_role(columns, layout, labelled=labelled), self._votes
        if self._rules and not choices.votes:
            votes = VoteColumns([columns[n] for n in layout.votes], self._rules, chosen=False)
        if unread := _unread_siblings(columns, layout):
            names["other numbered texts, which are not read"] = unread
        width = max(n for n, name in enumerate(columns) if name) + 1
        return _Table(columns, layout, width, names, votes)

    def _table(self, row: Row) -> _Table:
        try:
            return self._table_of(row.columns)
        except InputError as error:
            raise type(error)(f"{row.place}: {error}") from error

    def layout(self, row: Row) -> Layout:
        return self._table(row).layout

    def pair(self, row: Row, number: int = 0) -> Pair:
        table = self._table(row)
        if absent := len(table.columns) - len(row.columns):
            row = row._replace(values=[*row.values, *[None] * absent])
        cells, vote_cells = _cells(row, table, labelled=self._rules is not None)
        a, *b = (
            _text(cells[role], f"{row.place}, '{table.columns[table.layout.roles[role]]}'")
            for role in table.layout.texts
        )
        pair = Pair(
            place=row.place,
            row=number,
            id=optional_text(cells.get("id")),
            text_a=a,
            text_b=b[0] if b else None,
            group=optional_text(cells.get("group_by")),
            parses={role: str(cell) for role, cell in cells.items() if "parse" in role and cell},
            columns=table.names,
        )
        if self._rules is None:
            return pair
        pair.written_gold, pair.is_one_vote = cells.get("label"), "annotator" in table.layout.roles
        if pair.is_one_vote:
            pair.id = optional_id(pair.id)
        if status := _withdrawn(row, table):
            who = optional_id(cells.get("annotator"))
            pair.written_votes = [Vote(None, None, who, status)]
            if not table.layout.votes:  # Then the label is the work.
                pair.written_gold = None
        elif pair.is_one_vote:
            pair.written_votes = annotators_vote(
                vote_cells, cells.get("annotator"), self._rules, row.place
            )
        else:
            self._add_votes(pair, row, table, vote_cells, cells.get("vote_count"))
        return pair

    def _add_votes(
        self, pair: Pair, row: Row, table: _Table, cells: list[Any], vote_count: object
    ) -> None:
        if table.layout.has_unread_counts:
            say_once(
                "The columns named after the labels are not read. If they hold the votes, pass "
                f"{option('votes', list(NLI_LABELS))}.",
                logging.WARNING,
            )
        if table.votes and table.layout.votes:
            voters = [cell_at(row, n) for n in table.layout.voters]
            pair.written_votes = table.votes.read(table.names["votes"], cells, voters, row.place)
        if any(vote.amount for vote in pair.written_votes):
            given = self._choices.vote_count or ""
            pair.vote_count = _vote_count(given if given.isdecimal() else vote_count, row.place)
        gold = pair.written_gold
        if isinstance(gold, str) and _ONE_PRINTED_LABEL.fullmatch(gold.strip()):
            gold = collection(gold, row.place)
        if isinstance(gold, list) and len(gold) < 2 and not table.layout.votes:
            # doccano gives each annotator a file, and each of their choices a list.
            pair.written_gold, pair.written_votes = None, [*map(Vote, gold)]
            pair.is_one_vote = True
            pair.columns = {
                "votes" if role == "gold label" else role: names
                for role, names in pair.columns.items()
            }

    def pairs(self, rows: Iterable[Row]) -> Iterator[Pair]:
        """Yield a pair for each row, and log the role of each column when it is first read."""
        first, number = None, 0
        said: set[str] = set()
        for row in rows:
            first, number = first or row, max(row.number, number + 1)
            pair = self.pair(row, number)
            if new := {role: names for role, names in pair.columns.items() if role not in said}:
                said |= new.keys()
                say_once(f"{row.place} and on: {describe_columns(new)}.")
            _require_agreement(row, self._table(row), self._rules)
            if self._choices.single and not self._choices.text_a and self._rules:
                _require_no_inference(pair)
                if row is first:
                    _warn_of_unread_prose(row, self._table(row).layout)
            yield pair
        if self._votes:
            self._votes.require_no_tags()
        choices = self._choices
        chosen: list[tuple[str, str | None]] = [("votes", name) for name in choices.votes]
        for role, name in [*chosen, ("label", choices.label), ("annotator", choices.annotator)]:
            if first and name and column_key(name) not in self._seen:
                raise MissingColumn(
                    f"{first.place}: no column '{name}' for {option(role)}. The columns are: "
                    f"{listed(first.columns)}."
                )
