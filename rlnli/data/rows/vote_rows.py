"""Whether a table has a row for each vote, and which of its columns is then the vote."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain, islice

from rlnli.data.label_space import spelling
from rlnli.data.rows.columns import ColumnChoices, Layout, column_key, usual_annotator
from rlnli.data.rows.items import Pair
from rlnli.data.rows.labels import EMPTY
from rlnli.data.rows.options import ReadOptions
from rlnli.data.rows.row import Row
from rlnli.data.rows.row_reader import RowReader, cell_at
from rlnli.data.sameness import comparable
from rlnli.errors import InputError
from rlnli.support.notices import say_once
from rlnli.support.wording import option

_ROWS_SEARCHED_FOR_ANNOTATOR = 100  # In JSON, a row without a vote may lack the key.
# What Label Studio's CSV and JSON-MIN exports add to a task's fields and its answers.
_LABEL_STUDIO = {"annotation_id", "annotator", "lead_time"}
_LABEL_STUDIO_EXTRAS = {"id", "created_at", "updated_at", "agreement", "history"}
_GOLD = ("gold", "majoritylabel", "truelabel", "groundtruth")

Item = list[dict[str, str]]  # The cells of each of its rows, by column.


def _are_votes(pairs: Sequence[Pair], layout: Layout, columns: Sequence[str]) -> bool:
    """Tell a row for each vote from a row for each item that also says who labelled it.

    The id of each pair is its annotator.
    """
    whole = (pair for pair in pairs if all(pair.sides))
    voters = {(tuple(map(comparable, pair.texts)), spelling(pair.id)) for pair in whole}
    continuing = sum(not any(pair.sides) and bool(pair.id) for pair in pairs)
    if len(voters) > len(dict(voters)) or continuing >= max(len(voters), 1):
        return True
    if "label" not in layout.roles:
        return True
    is_one_persons = len({voter for _, voter in voters} - {""}) == 1
    is_export = set(columns) >= _LABEL_STUDIO
    return (is_one_persons or is_export) and column_key(columns[layout.roles["label"]]) == "label"


def _has_several_votes(rows: Sequence[Row], layout: Layout, options: ReadOptions) -> bool:
    if len(layout.votes) != 1:
        return bool(layout.votes)
    return any(
        len(pair.written_votes) > 1 or any(vote.amount for vote in pair.written_votes)
        for pair in map(RowReader(options).pair, rows)
    )


def _varies(items: Iterable[Item], name: str) -> bool:
    return any(len({row.get(name, "") for row in item} - {*EMPTY}) > 1 for item in items)


def _items(rows: Sequence[Row], pairs: Sequence[Pair]) -> list[Item]:
    items: dict[object, Item] = defaultdict(list)
    for row, pair in zip(rows, pairs, strict=True):
        cells = {name: spelling(cell_at(row, n)) for n, name in enumerate(row.columns)}
        items[pair.texts].append(cells)
    return list(items.values())


def _require_one_answer(first: Row, layout: Layout, items: Sequence[Item]) -> None:
    """Label Studio's flat exports do not say which columns are answers, and which the task's."""
    vote = first.columns[layout.votes[0]]
    rows = [row for item in items for row in item]
    used = {first.columns[n] for n in (*layout.roles.values(), *layout.statuses)}
    used |= _LABEL_STUDIO | _LABEL_STUDIO_EXTRAS
    labels = {row.get(vote, "") for row in rows} - {*EMPTY}
    is_unanimous = not _varies(items, vote)
    for name in dict.fromkeys(name for row in rows for name in row if name not in used):
        others = {
            row[name] for row in rows if row.get(name, "") != row.get(vote, "") and name in row
        }
        if is_unanimous and (others & labels or _varies(items, name)):
            raise InputError(
                f"{first.place}: '{vote}' may be a field of the task, with the annotators' answers "
                f"in '{name}'. Name the answers with {option('label')}, or with {option('votes')} "
                "to keep the other column as the gold label."
            )


def _with_vote_column(
    rows: Sequence[Row], pairs: Sequence[Pair], options: ReadOptions
) -> ColumnChoices:
    choices, first = options.columns, rows[0]
    layout = RowReader(options).layout(first)
    if choices.label or choices.votes or not layout.votes:
        return choices
    if set(first.columns) >= _LABEL_STUDIO:
        _require_one_answer(first, layout, _items(rows, pairs))
    rivals = [
        other for role, used, other in layout.rivals if role == "label" and used in layout.votes
    ]
    if len(rivals) == 1 and column_key(first.columns[rivals[0]]) in _GOLD:
        # People disagree and a gold label does not. Short of that, either could be the votes.
        vote, gold = first.columns[layout.votes[0]], first.columns[rivals[0]]
        items = _items(rows, pairs)
        if _varies(items, vote) and not _varies(items, gold):
            return replace(choices, votes=(vote,), label=gold)
    return choices


def with_annotator(rows: Iterable[Row], options: ReadOptions) -> tuple[Iterable[Row], ReadOptions]:
    """Return the rows, and options that name the annotator's column if each row is a vote."""
    rest, choices = iter(rows), options.columns
    head = list(islice(rest, _ROWS_SEARCHED_FOR_ANNOTATOR))
    found = (usual_annotator(columns) for columns in dict.fromkeys(row.columns for row in head))
    annotator = choices.annotator or next(filter(None, found), None)
    if annotator is None or (len(choices.votes) > 1 and not choices.annotator):
        return chain(head, rest), options
    whole = [*head, *rest]
    key = column_key(annotator)
    named = [row for row in whole if key in map(column_key, row.columns)]
    if not named:
        return whole, options
    reader = RowReader(ReadOptions(replace(choices.of_texts, id=annotator)))
    pairs = [reader.pair(row) for row in named]
    if not choices.annotator:
        layout = RowReader(options).layout(named[0])
        has_several = _has_several_votes(named, layout, options)
        if has_several or not _are_votes(pairs, layout, named[0].columns):
            return whole, options
        say_once(f"{head[0].place} and on: each row is read as one vote by its '{annotator}'.")
        options = replace(options, columns=replace(choices, annotator=annotator))
    return whole, replace(options, columns=_with_vote_column(named, pairs, options))
