"""MTurk's rows that hold several items: Input.premise1, Answer.label1, Input.premise2 and so on."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from rlnli.data.rows.columns import ColumnChoices, MissingColumn, find_layout, is_id
from rlnli.data.rows.row import Row
from rlnli.data.rows.votes import optional_id
from rlnli.errors import InputError
from rlnli.support.notices import say_once

_NUMBERED = re.compile(r"((?:Input|Answer)\..+?)[ _.-]?(\d{1,4})", re.IGNORECASE)
_PREFIXED = re.compile(r"((?:Input|Answer)\.)[a-z]*[ _]?(\d{1,4})[ _.-]([a-z].*)", re.IGNORECASE)


def _numbered(name: str) -> tuple[str, int] | None:
    """Split Input.premise2 or Input.q2_premise into Input.premise and 2."""
    if found := _PREFIXED.fullmatch(name):
        return found[1] + found[3], int(found[2])
    return (found[1], int(found[2])) if (found := _NUMBERED.fullmatch(name)) else None


@lru_cache(maxsize=64)
def numbered_items(columns: tuple[str, ...], choices: ColumnChoices) -> dict[int, dict[str, int]]:
    """Return each item's columns, without its number. A row that is one item gives nothing."""
    shared: dict[str, int] = {}
    items: dict[int, dict[str, int]] = {}
    for position, name in enumerate(columns):
        if numbered_name := _numbered(name):
            stem, number = numbered_name
            items.setdefault(number, {})[stem] = position
        elif name:
            shared[name] = position
    bare = [stem for stem in items[max(items)] if stem in shared] if items else []
    if any(stem.lower().startswith("input.") for stem in bare):  # The first item has no number.
        items[min(items) - 1] = {stem: shared.pop(stem) for stem in bare}
    if len(items) < 2:
        return {}
    texts = choices.of_texts
    # Input.sentence1 and Input.sentence2 are one pair, and may stand beside numbered items.
    first = items[max(items)]
    shared |= {columns[n]: n for item in items.values() for s, n in item.items() if s not in first}
    names = tuple(shared | first)
    try:
        roles = find_layout(names, texts).roles
    except MissingColumn:
        return {}
    numbered = [names[roles[role]] for role in choices.text_roles if names[roles[role]] in first]
    answers = [name for name in names if name.lower().startswith("answer.")]
    if not numbered or (answers and not first.keys() & answers):
        return {}
    return {
        number: shared | {stem: n for stem, n in item.items() if stem in first}
        for number, item in sorted(items.items())
        if item.keys() >= set(numbered)
    }


def row_per_item(rows: Iterable[Row], choices: ColumnChoices) -> Iterator[Row]:
    """Spread each such row over a row per item. Other rows pass as they are."""
    texts, is_said = choices.of_texts, False
    for row in rows:
        try:
            items = numbered_items(row.columns, texts)
        except InputError as error:
            raise InputError(f"{row.place}: {error}") from error
        if not items:
            yield row
            continue
        last = max(n for n, name in enumerate(row.columns) if _numbered(name))
        surplus = row.values[len(row.columns) :]
        if len(row.values) <= last or any(str(value).strip() for value in surplus):
            raise InputError(
                f"{row.place}: {len(row.values)} fields, and the header has {len(row.columns)}."
            )
        if not is_said:
            say_once(f"{row.place} and on: each row holds {len(items)} numbered items.")
            is_said = True
        for number, positions in items.items():
            cells = {name: row.values[n] for name, n in positions.items() if n < len(row.values)}
            for name, cell in cells.items():
                is_shared = all(other.get(name) == positions[name] for other in items.values())
                if is_shared and (is_id(name) or name == choices.id) and optional_id(cell):
                    cells[name] = f"{cell}-{number}"
            yield Row(f"{row.place}, item {number}", tuple(cells), list(cells.values()))
