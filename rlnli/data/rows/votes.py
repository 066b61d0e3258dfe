"""The votes in a row's cells: labels, lists of labels, counts or shares."""

import ast
import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

from rlnli.data.label_space import rating, spelling
from rlnli.data.rows.labels import EMPTY, LabelRules, one_label_only
from rlnli.errors import InputError
from rlnli.support.notices import say_once
from rlnli.support.wording import option

MOST_VOTES = 1_000_000
_FEWEST_SETS = 2
_NUMBER = re.compile(r"(\d{1,9}(?:[.,]\d*)?|[.,]\d+)(e[-+]?\d+)? ?(%?)")
_MEASURE = r"(?:p|prob|probability|share|percent|count|n|num|votes?)"
# SNLI's label1 is whoever voted first on that row, not one person.
_POSITION = re.compile(r"(?:label|vote)[ _]?\d+")
# By how a status starts, in MTurk, Toloka, Label Studio, Argilla and Prodigy.
_WITHDRAWN = {
    "reject": "rejected",
    "skip": "skipped",
    "cancel": "skipped",
    "expire": "expired",
    "discard": "discarded",
    "draft": "draft",
    "ignore": "ignored",
}


class Vote(NamedTuple):
    label: object  # As it was written.
    amount: float | None = None  # A count or a share, if the file has one.
    annotator: str | None = None
    withdrawn: str | None = None  # The status for which its platform does not count it.


def withdrawal(status: object) -> str | None:
    """Return the status in one spelling, if it says that the work does not stand."""
    said = spelling(status)
    return next((name for start, name in _WITHDRAWN.items() if said.startswith(start)), None)


def number(value: object) -> float | None:
    """Read 3, 0.6, 0,6 and 60%."""
    found = _NUMBER.fullmatch(spelling(value))
    if found is None:
        return None
    return float(found[1].replace(",", ".") + (found[2] or "")) / (100 if found[3] else 1)


def _amount(value: object, place: str) -> float:
    amount = 0.0 if spelling(value) in EMPTY else number(value)
    if amount is None or amount > MOST_VOTES:
        raise InputError(f"{place}: '{value}' is no share, and no count up to {MOST_VOTES:,}.")
    return amount


def label_of_column(name: str) -> str:
    """Take p_neutral and 'Neutral votes' for neutral."""
    return re.sub(rf"^{_MEASURE}[ _]|[ _]{_MEASURE}$", "", spelling(name))


def optional_text(cell: object) -> str | None:
    return None if cell is None else str(cell).strip() or None


def optional_id(cell: object) -> str | None:
    """pandas and R write a blank id as nan or NA."""
    text = optional_text(cell)
    return None if text in ("nan", "NaN", "NA", "N/A", "#N/A", "<NA>", "None", "null") else text


def collection(cell: Any, place: str) -> Any:
    """Read a list, tuple, array or Counter that Python printed. Other cells stay as they are."""
    text = cell.strip() if isinstance(cell, str) else ""
    if not text.startswith(("[", "{", "('", '("', "Counter(")):
        return cell
    source = re.sub(r"\b(?:nan|NaN|null)\b(?![\"'])", "None", text.removeprefix("Counter"))
    # numpy leaves out the commas, and Python would read its strings as one.
    source = re.sub(r"(?<=['\d])\s+(?=['\d])", ", ", source) if "," not in source else source
    try:
        return ast.literal_eval(source)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError) as error:
        raise InputError(f"{place}: cannot read the votes {text[:60]}.") from error


def _holds_counts(cell: Mapping[Any, Any], rules: LabelRules) -> bool:
    """Tell {"neutral": 2} from {"ann": 2}, where the user has said that 2 is a label."""

    def is_label(value: object) -> bool:
        name = spelling(value)
        is_rating = rules.on_scale and rating(name) is not None
        return is_rating or rules.is_known_label(name) or rules.mentions(name)

    if all(map(is_label, cell.values())) and not any(map(is_label, cell)):
        return False
    return any(number(value) is not None for value in cell.values())


def _listed_vote(item: object) -> Vote:
    """Argilla writes a response as its value, user_id and status."""
    for label, annotator in (("label", "annotator"), ("value", "user_id")):
        if isinstance(item, Mapping) and item.keys() >= {label, annotator}:
            who, status = optional_text(item[annotator]), item.get("status")
            return Vote(item[label], None, who, withdrawal(status))
    return Vote(item)


def _votes_in(cell: Any, rules: LabelRules, place: str, *, alone: bool) -> Iterator[Vote]:
    cell = collection(cell, place)
    if isinstance(cell, str) and alone:
        if rules.on_scale and "," in cell and rating(spelling(cell)) is not None:
            raise InputError(
                f"{place}: '{cell}' could be one rating or two votes. Read one rating with "
                f"{option('label')}, or write several as a list, such as [{cell}]."
            )
        cell = re.split("[;,|]", cell)
    if not isinstance(cell, Mapping):
        yield from map(_listed_vote, cell if isinstance(cell, list | tuple) else [cell])
    elif _holds_counts(cell, rules):
        yield from (Vote(label, _amount(value, place)) for label, value in cell.items())
    else:
        yield from (Vote(label, None, optional_text(name)) for name, label in cell.items())


def _counted_labels(columns: Sequence[str], rules: LabelRules) -> list[str] | None:
    """Return the label that each column counts, or None if the columns hold labels."""
    for names in ([*map(spelling, columns)], [*map(label_of_column, columns)]):
        known = [*map(rules.is_known_label, names)]
        in_full = [name for name in names if len(name) > 1 and rules.is_known_label(name)]
        all_named = all(
            is_known or rules.mentions(n) for n, is_known in zip(names, known, strict=True)
        )
        if len(names) > 1 and (all(known) or len(in_full) > 1 or (in_full and all_named)):
            return names
    return None


def _warn_of_unnamed_shares(votes: Sequence[Vote]) -> None:
    if len(votes) < 2 or any(vote.amount is not None for vote in votes):
        return
    shares = [number(vote.label) or 0.0 for vote in votes]
    if abs(sum(shares) - 1) < 0.02 and any(share % 1 for share in shares):
        say_once(
            "Some votes look like shares, and are read as labels. Write shares as "
            '{"label": share}, or in columns named after the labels that '
            f"{option('labels')} lists.",
            logging.WARNING,
        )


class VoteColumns:
    """What the names of a table's vote columns say of them, worked out once for all its rows."""

    def __init__(self, names: Sequence[str], rules: LabelRules, *, chosen: bool) -> None:
        self._rules, self._alone = rules, len(names) == 1
        self._counted = _counted_labels(names, rules)
        self._is_bare_list = [*map(spelling, names)] == ["votes"] and not chosen
        self._are_percent = bool(names) and "percent" in spelling(names[0])
        self._chosen = chosen
        self._sets: list[tuple[str, list[object]]] = []  # The first lists without a repeat.
        self._has_repeats = False

    @property
    def hold_amounts(self) -> bool:
        return self._counted is not None

    def _note_list(self, labels: list[object], place: str) -> None:
        """Where several columns hold lists, each may be a round of votes or one person's tags."""
        if not self._chosen:  # Then the column is named as one vote, such as annotator1.
            raise one_label_only(place, labels)
        if len({*map(spelling, labels)}) < len(labels):
            self._has_repeats = True
        elif len(self._sets) < _FEWEST_SETS:
            self._sets.append((place, labels))

    def require_no_tags(self) -> None:
        """Call this after the last row. Votes repeat within some list, and tags never do."""
        if len(self._sets) == _FEWEST_SETS and not self._has_repeats:
            raise one_label_only(*self._sets[0])

    def read(
        self, names: Sequence[str], cells: Sequence[Any], voters: Sequence[Any], place: str
    ) -> list[Vote]:
        """Read a row's cells under ``names``. ``voters`` are the names that stand beside them."""
        if self._counted:
            amounts = [_amount(cell, place) for cell in cells]
            if self._are_percent and sum(amounts) > 2:
                amounts = [amount / 100 for amount in amounts]
            return [*map(Vote, self._counted, amounts)]
        votes: list[Vote] = []
        for name, cell, voter in zip_longest(names, cells, voters):  # GLUE's outrun its header.
            if cell is None or (isinstance(cell, str) and not cell):
                continue
            found = list(_votes_in(cell, self._rules, place, alone=self._alone))
            if len(found) == 1 and found[0] == Vote(found[0].label):
                is_person = name and not (self._alone or _POSITION.fullmatch(spelling(name)))
                who = optional_text(voter) if voters else (name if is_person else None)
                found = [found[0]._replace(annotator=who)]
            elif len(found) > 1 and not self._alone and all(v == Vote(v.label) for v in found):
                self._note_list([vote.label for vote in found], place)
            votes += found
        if not self._rules.on_scale:
            _warn_of_unnamed_shares(votes)
        if self._is_bare_list and any(
            spelling(vote.label).isdecimal() for vote in votes if vote == Vote(vote.label)
        ):
            raise InputError(
                f"{place}: the numbers under 'votes' could be labels or counts. If they are "
                f"labels, pass {option('votes', ['votes'])}. "
                'Write counts as {"label": count}.'
            )
        return votes


def annotators_vote(
    cells: Sequence[Any], annotator: object, rules: LabelRules, place: str
) -> list[Vote]:
    """Read the one vote of a row that names its annotator."""
    votes = [vote for cell in cells for vote in _votes_in(cell, rules, place, alone=False)]
    if len(votes) > 1 and all(vote.amount is None for vote in votes):
        raise one_label_only(place, [vote.label for vote in votes])
    if any(vote.amount is not None for vote in votes):
        raise InputError(f"{place}: a row that names its annotator holds one label.")
    return [vote._replace(annotator=optional_id(annotator)) for vote in votes]
