"""The votes in a row's cells: labels, lists of labels, counts or shares."""

import ast
import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

from pipelines.readers.labels import EMPTY, LabelRules, spelling
from pipelines.readers.notices import say_once
from rlnli.errors import InputError

MOST_VOTES = 1_000_000
_NUMBER = re.compile(r"(\d{1,9}(?:[.,]\d*)?|[.,]\d+)(e[-+]?\d+)? ?(%?)")
_MEASURE = r"(?:p|prob|probability|share|percent|count|n|num|votes?)"
# SNLI's label1 is whoever voted first on that row, not one person.
_POSITION = re.compile(r"(?:label|vote)[ _]?\d+")


class Vote(NamedTuple):
    label: object  # As it was written.
    amount: float | None = None  # A count or a share, if the file has one.
    annotator: str | None = None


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


def _printed_collection(text: str, place: str) -> Any:
    """Read a list, tuple, array or Counter as Python printed it into a CSV cell."""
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
        return rules.is_known_label(spelling(value)) or rules.mentions(spelling(value))

    if all(map(is_label, cell.values())) and not any(map(is_label, cell)):
        return False
    return any(number(value) is not None for value in cell.values())


def _votes_in(cell: Any, rules: LabelRules, place: str, *, alone: bool) -> Iterator[Vote]:
    if isinstance(cell, str) and cell.strip().startswith(("[", "{", "('", '("', "Counter(")):
        cell = _printed_collection(cell.strip(), place)
    elif isinstance(cell, str) and alone:
        cell = re.split("[;,|]", cell)
    if not isinstance(cell, Mapping):
        for item in cell if isinstance(cell, list | tuple) else [cell]:
            if isinstance(item, Mapping) and item.keys() >= {"annotator", "label"}:
                yield Vote(item["label"], None, optional_text(item["annotator"]))
            else:
                yield Vote(item)
    elif _holds_counts(cell, rules):
        yield from (Vote(label, _amount(value, place)) for label, value in cell.items())
    else:
        yield from (Vote(label, None, optional_text(name)) for name, label in cell.items())


def _labels_of(columns: Sequence[str], rules: LabelRules) -> list[str] | None:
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
            '{"label": share}, or in columns named after the labels that --labels lists.',
            logging.WARNING,
        )


def read_votes(
    columns: Sequence[str], cells: Sequence[Any], rules: LabelRules, place: str, *, chosen: bool
) -> list[Vote]:
    """Read a row's vote cells. ``chosen`` says that the user named their columns."""
    if labels := _labels_of(columns, rules):
        amounts = [_amount(cell, place) for cell in cells]
        if "percent" in spelling(columns[0]) and sum(amounts) > 2:
            amounts = [amount / 100 for amount in amounts]
        return [*map(Vote, labels, amounts)]
    votes: list[Vote] = []
    for column, cell in zip_longest(columns, cells):  # GLUE's rows outrun its header.
        own = list(_votes_in(cell, rules, place, alone=len(columns) == 1))
        is_one_label = len(own) == 1 and own[0] == Vote(own[0].label)
        if (
            len(columns) > 1
            and is_one_label
            and column
            and not _POSITION.fullmatch(spelling(column))
        ):
            own = [own[0]._replace(annotator=column)]
        votes += own
    _warn_of_unnamed_shares(votes)
    is_bare_list = [*map(spelling, columns)] == ["votes"] and not chosen
    if is_bare_list and any(
        spelling(own.label).isdecimal() for own in votes if own == Vote(own.label)
    ):
        raise InputError(
            f"{place}: the numbers under 'votes' could be labels or counts. If they are "
            'labels, pass --votes votes. Write counts as {"label": count}.'
        )
    return votes


def annotators_vote(
    cells: Sequence[Any], annotator: object, rules: LabelRules, place: str
) -> list[Vote]:
    """Read the one vote of a row that names its annotator."""
    votes = [vote for cell in cells for vote in _votes_in(cell, rules, place, alone=False)]
    if len(votes) > 1 or any(vote.amount is not None for vote in votes):
        raise InputError(f"{place}: a row that names its annotator holds one label.")
    return [vote._replace(annotator=optional_text(annotator)) for vote in votes]
