"""Claims with their documents, from any source. Texts stay as they came, so that offsets hold."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from hashlib import sha256
from itertools import chain, count
from typing import Any, NamedTuple

from rlnli.data.records import MAX_TEXT_CHARACTERS, NO_LABEL, check_text
from rlnli.data.rows.columns import (
    ColumnChoices,
    MissingColumn,
    column_key,
    find_layout,
    listed,
    named_position,
)
from rlnli.data.rows.labels import NONE, plurality
from rlnli.data.rows.options import ReadOptions
from rlnli.data.rows.pairs import pairs_of
from rlnli.data.rows.records import label_columns
from rlnli.data.rows.row import Row, is_spreadsheet_error
from rlnli.data.rows.tables import Table
from rlnli.errors import InputError
from rlnli.metrics.support import SUPPORT
from rlnli.support.limits import MAX_CELL_CHARACTERS
from rlnli.support.wording import option
from rlnli.tasks.pairs import NLI
from rlnli.tasks.source import Source

logger = logging.getLogger(__name__)

Passages = str | tuple[str, ...]
# The first name wins. Of the others, a table may have only one.
_USUAL = {
    "text_a": "document documents passages context contexts evidence premise texta",
    "text_b": "claim answer response summary hypothesis textb",
}


class Claim(NamedTuple):
    id: str
    document: Passages
    text: str
    gold: int = NO_LABEL
    votes: Sequence[int] = (0, 0)
    group: str | None = None


def _column(columns: tuple[str, ...], role: str, chosen: str | None) -> str:
    first, *others = _USUAL[role].split()
    if (position := named_position(columns, chosen, role, first)) is not None:
        return columns[position]
    found = [name for name in columns if column_key(name) in others]
    if len(found) != 1:
        raise MissingColumn(
            f"it is not clear which column holds the {first}, among: {listed(columns)}. Name it "
            f"{first}, or pass {option(role)}."
        )
    return found[0]


def _columns(columns: tuple[str, ...], choices: ColumnChoices) -> tuple[str, str]:
    return _column(columns, "text_a", choices.text_a), _column(columns, "text_b", choices.text_b)


def holds_documents(source: Source) -> bool:
    """Say whether a table has a column ``document`` beside a claim, and no reading as pairs."""
    choices = source.options.columns
    if source.table is None or choices.text_a:
        return False
    as_claims = ColumnChoices("document", choices.text_b)
    try:
        row = next(source.table.rows("passages", lambda names: _columns(names, as_claims)))
        _columns(row.columns, as_claims)
    except (InputError, StopIteration):  # Whoever reads it as pairs says what is wrong.
        return False
    try:
        find_layout(row.columns, ColumnChoices(text_b=choices.text_b))
    except MissingColumn:
        return True
    return False


def _text(cell: object, place: str) -> str:
    return "" if cell is None or is_spreadsheet_error(cell) else check_text(cell, place)


def _document(cell: object, place: str) -> Passages:
    if cell is None or is_spreadsheet_error(cell):
        return ""
    passages = tuple(cell) if isinstance(cell, list | tuple) else (cell,)
    length = 0
    for passage in passages:
        if not isinstance(passage, str):
            raise InputError(f"{place}: expected a text or a list of texts, got {passage!r:.60}.")
        if (length := length + len(passage)) > MAX_CELL_CHARACTERS:
            raise InputError(f"{place}: a document of over {MAX_CELL_CHARACTERS:,} characters.")
        for start in range(0, len(passage), MAX_TEXT_CHARACTERS):
            check_text(passage[start : start + MAX_TEXT_CHARACTERS], place)
    return cell if isinstance(cell, str) else passages


def _in_table(table: Table, options: ReadOptions) -> Iterator[Claim]:
    """Ids, labels and votes are read as for pairs, but with a key in the place of each text."""
    held: dict[str, Any] = {}
    serials, choices = count(), options.columns

    def key_of(text: Passages) -> str:
        if not text:
            return ""
        # Rows of single votes are joined by their texts, so there equal texts need equal keys.
        key = sha256(repr(text).encode()).hexdigest() if options.rules else str(next(serials))
        held[key] = text
        return key

    def text_of(key: str) -> Any:
        return held.get(key, "") if options.rules else held.pop(key, "")

    def keyed(row: Row) -> Row:
        values = list(row.values)
        for at, (name, cell) in enumerate(zip(row.columns, row.values, strict=False)):
            if read := readers.get(column_key(name)):
                values[at] = key_of(read(cell, f"{row.place}, '{name}'"))
        return row._replace(values=values)

    rows = table.rows("passages", lambda names: _columns(names, choices))
    if (first := next(rows, None)) is None:
        return
    try:
        document, claim = _columns(first.columns, choices)
    except InputError as error:
        raise InputError(f"{first.place}: {error}") from error
    readers = {column_key(document): _document, column_key(claim): _text}
    named = replace(options, columns=replace(choices, text_a=document, text_b=claim))
    left_out: Counter[str] = Counter()
    for pair in pairs_of(map(keyed, chain([first], rows)), named):
        left_out += pair.left_out
        gold, votes = label_columns(pair, SUPPORT).values()
        texts = text_of(pair.text_a), text_of(pair.text_b or "")
        yield Claim(pair.id or str(pair.row), *texts, gold, votes, pair.group)
    for reason, number in left_out.items():
        logger.info("Skipped: %d %s.", number, reason)


def _in_corpus(source: Source) -> Iterator[Claim]:
    assert source.corpus is not None
    records, rules, places = source.records(NLI), source.options.rules, {}
    for old, label in enumerate(source.corpus.labels if rules else ()):
        if rules and (name := rules.name(label)) and name != NONE:
            places[old] = SUPPORT.index(name, source.name)
    for row in records.select_columns(["id", "text_a", "text_b", "label", "votes", "group"]):
        votes = [0, 0]
        for old, new in places.items():
            votes[new] += row["votes"][old]
        gold = places.get(row["label"], plurality(votes))
        texts = row["text_a"], row["text_b"]
        yield Claim(row["id"], *texts, NO_LABEL if gold is None else gold, votes, row["group"])


def _in_list(items: Iterable[Any]) -> Iterator[Claim]:
    for number, item in enumerate(items, start=1):
        place = f"Item {number}"
        if isinstance(item, str | dict) or not hasattr(item, "__len__") or len(item) != 2:
            raise InputError(f"{place} is not a pair. Pass a list such as [(document, claim)].")
        document, claim = item
        yield Claim(str(number), _document(document, place), _text(claim, place))


def claims_in(source: Source) -> Iterator[Claim]:
    if source.corpus is not None:
        return _in_corpus(source)
    return _in_table(source.table, source.options) if source.table else _in_list(source.texts)
