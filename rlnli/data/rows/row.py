"""One row of a table, whatever it came from."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from datasets import ClassLabel, Features

from rlnli.errors import InputError
from rlnli.support.limits import MAX_COLUMNS

# As Excel, Google Sheets and LibreOffice write them, also in the commonest other languages.
_SPREADSHEET_ERROR = re.compile(
    r"#(?:N/[ABD]|NV|Н/Д|GETTING_DATA|(?:NAME|NOME?|NAAM|¿NOMBRE|ИМЯ)\?|¡?(?:DIV/0|REF|NULL?"
    r"|NUM|VALUE|SPILL|CALC|FIELD|BLOCKED|CONNECT|BUSY|UNKNOWN|PYTHON|ERROR|WERT|BEZUG|ZAHL|VALEUR"
    r"|NOMBRE|VALORE?|NULO|RIF|WAARDE|VERW|ЗНАЧ|ССЫЛКА|ДЕЛ/0)!)|Err:5\d\d",
    re.IGNORECASE,
)


def is_spreadsheet_error(cell: object) -> bool:
    return isinstance(cell, str) and bool(_SPREADSHEET_ERROR.fullmatch(cell.strip()))


def check_width(place: object, cells: int) -> None:
    if cells > MAX_COLUMNS:
        raise InputError(f"{place}: a row of over {MAX_COLUMNS:,} cells, which is the limit.")


class Row(NamedTuple):
    place: str  # "train.csv, line 7"
    columns: tuple[str, ...]
    values: list[Any]  # In a delimited file, there may be more or fewer than columns.
    number: int = 0  # Below a header, from 1. Rows that are passed over count; blank lines do not.


def mapping_row(place: str, item: object) -> Row:
    if not isinstance(item, Mapping):
        raise InputError(f"{place}: expected a JSON object.")
    check_width(place, len(item))
    if isinstance(item.get("example"), Mapping):  # ChaosNLI nests its texts.
        item = {**item["example"], **item}
    return Row(place, tuple(item), list(item.values()))


def typed_rows(
    name: object,
    items: Iterable[dict[str, Any]],
    features: Features,
    *,
    counted: Sequence[str] = (),
) -> Iterator[Row]:
    """Yield the rows of a ``datasets`` table, with its class indices turned into their names.

    A list of numbers under ``votes`` counts the labels of a corpus, or else those ``counted``.
    """
    kinds = {column: getattr(feature, "feature", feature) for column, feature in features.items()}
    classes = {
        column: dict(enumerate(kind.names)) | {-1: "-"}
        for column, kind in kinds.items()
        if isinstance(kind, ClassLabel)
    }
    if "label" in classes and ("tokens_a" in features or {"tokens", "votes"} <= set(features)):
        counted = kinds["label"].names
    for number, item in enumerate(items, start=1):
        for column, names in classes.items():
            cell = item[column]
            is_list = isinstance(cell, list)
            item[column] = [names.get(n, n) for n in cell] if is_list else names.get(cell, cell)
        votes: Any = item.get("votes")
        has_one_each = counted and isinstance(votes, list) and len(votes) == len(counted)
        if has_one_each and not any(isinstance(vote, str | Mapping) for vote in votes):
            item["votes"] = dict(zip(counted, votes, strict=True))
        yield mapping_row(f"{name}, row {number}", item)
