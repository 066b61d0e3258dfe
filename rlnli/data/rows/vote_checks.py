"""Signs, which only many rows show, that columns were read as something that they are not."""

import re
from collections import Counter
from dataclasses import dataclass, field
from math import comb, sqrt

import numpy as np

from rlnli.data.label_space import spelling
from rlnli.data.rows.columns import listed
from rlnli.data.rows.items import Pair
from rlnli.data.rows.votes import label_of_column
from rlnli.errors import InputError
from rlnli.support.wording import either, option

_ANSWERS = {
    *("yes", "no", "maybe", "true", "false", "agree", "disagree", "positive", "negative"),
    *("supports", "refutes", "supported", "unsupported", "relevant", "irrelevant"),
    *("pro", "con", "for", "against", "up", "down", "upvotes", "downvotes", "likes", "dislikes"),
}
_MOST_ROWS_KEPT, _FEWEST_ROWS, _FEWEST_OF_PEOPLE = 1000, 8, 5
_PERSON = re.compile(r"(?i)(annotator|rater|worker|coder)[ _]?\d+")
# Of the rows with one label. Published corpora repeat far fewer than one pair in a hundred.
_REPEATS_IN_A_FILE, _REPEATS_ACROSS_FILES = 0.3, 0.1


@dataclass
class VoteChecks:
    _numbers: list[list[int]] = field(default_factory=list)  # (n_rows, n_vote_columns)
    _numbered: Pair | None = None  # The first of those rows.
    _rows_with_several: int = 0
    _couples: int = 0  # Of votes on one item.
    _agreeing: int = 0
    _totals: Counter[str] = field(default_factory=Counter)
    _disputed: Pair | None = None

    def add(self, pair: Pair) -> None:
        if pair.votes.total() > 1:
            self._rows_with_several += 1
            self._couples += comb(pair.votes.total(), 2)
            self._agreeing += sum(comb(count, 2) for count in pair.votes.values())
            self._totals.update(pair.votes)
            self._disputed = self._disputed or pair
        if len(self._numbers) < _MOST_ROWS_KEPT and pair.ballots:
            columns, votes = pair.columns.get("votes", ()), dict(pair.ballots)
            first = self._numbered or pair
            if (
                len(columns) > 1
                and columns == first.columns["votes"]
                and votes.keys() <= set(columns)
                and all(name.isdecimal() and len(name) < 10 for name in votes.values())
            ):
                self._numbered = first
                self._numbers.append([int(votes.get(name, -1)) for name in columns])

    def require_no_counts(self) -> None:
        """Annotators' ratings rise and fall together; the counts of labels make up a total."""
        if self._numbered is None:
            return
        columns, numbers = self._numbered.columns["votes"], np.array(self._numbers)
        full = numbers[(numbers >= 0).all(axis=1)]
        spread = full.var(axis=0).sum() if len(full) else 0
        are_opposed = len(full) >= _FEWEST_ROWS and full.sum(axis=1).var() < spread / 4
        named = [
            label_of_column(name) in _ANSWERS or label_of_column(name) != spelling(name)
            for name in columns
        ]
        if are_opposed or all(named):
            raise InputError(
                f"{self._numbered.place}: the numbers under {listed(columns)} look like counts of "
                f"votes. If they are, list the columns' labels with {option('labels')}, such as "
                f"{option('labels', [*map(label_of_column, columns[:30])])}. If they are ratings, "
                f"list the numbers with {option('labels')}."
            )

    def require_no_names(self) -> None:
        """People agree at least as often as chance would. Names, tags and tick boxes do not."""
        if self._disputed is None:
            return
        columns, items = self._disputed.columns.get("votes", ()), self._rows_with_several
        alike = sum(comb(count, 2) for count in self._totals.values())
        chance = alike / comb(self._totals.total(), 2)
        # Under annotator1, a word may as well be who voted, so it gets no benefit of the doubt.
        may_be_people = all(map(_PERSON.fullmatch, columns)) and not self._numbers
        doubt = 0 if may_be_people else 3 * sqrt(chance * (1 - chance) / self._couples)
        is_below_chance = self._agreeing / self._couples < chance - doubt or not self._agreeing
        if is_below_chance and items >= (_FEWEST_OF_PEOPLE if may_be_people else _FEWEST_ROWS):
            raise InputError(
                f"{self._disputed.place}: the votes agree less often than chance would, so "
                f"{listed(columns)} may hold names, tags or tick boxes. Name the votes with "
                f"{option('votes')}, or list the labels with {option('labels')}."
            )


@dataclass
class RepeatCheck:
    """Catch a row for each vote, or a file for each annotator, read as gold labels."""

    _rows: int = 0
    _first: dict[int, tuple[str, object, int]] = field(default_factory=dict)  # Gold, file, id.
    _repeats: Counter[bool] = field(default_factory=Counter)  # By whether the files differ.
    _conflicts: dict[bool, Pair] = field(default_factory=dict)

    def add(self, pair: Pair, file: object) -> None:
        if not pair.gold or pair.written_votes:
            return
        self._rows += 1
        row = pair.gold, file, hash(pair.id)
        gold, first_file, first_id = first = self._first.setdefault(hash(pair.key), row)
        is_across = first_file != file
        if first is not row and (is_across or first_id == hash(pair.id)):
            self._repeats[is_across] += 1
            if gold != pair.gold:
                self._conflicts.setdefault(is_across, pair)

    def require_few(self) -> None:
        for is_across, pair in self._conflicts.items():
            repeats = self._repeats[is_across]
            most = _REPEATS_ACROSS_FILES if is_across else _REPEATS_IN_A_FILE
            if repeats > 1 and repeats >= most * self._rows:
                column = pair.columns["gold label"][0]
                as_votes = either(shell=f"--votes '{column}'", python=f"votes=[{column!r}]")
                raise InputError(
                    f"{pair.place}: {repeats:,} of {self._rows:,} rows repeat a pair of an earlier "
                    f"{'file' if is_across else 'row'}, here with another label. To join them as "
                    f"votes, name the annotators' column with {option('annotator')} or, without "
                    f"one, pass {as_votes}."
                )
