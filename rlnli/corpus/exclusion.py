"""The pairs that ``exclude`` names."""

from collections.abc import Iterator, Sequence

from rlnli.data.rows.columns import ColumnChoices, MissingColumn
from rlnli.data.rows.items import Pair
from rlnli.data.rows.options import ReadOptions
from rlnli.data.rows.pairs import pairs_in
from rlnli.data.rows.tables import Table
from rlnli.data.sameness import comparable


def read_excluded(table: Table, columns: ColumnChoices) -> list[Pair]:
    """Read a table that has the columns which the user named, or else the usual ones."""
    try:
        return list(pairs_in(table, ReadOptions(columns.of_texts)))
    except MissingColumn:
        return list(pairs_in(table, ReadOptions(ColumnChoices(single=columns.single))))


def _identities(pair: Pair, *, either_order: bool = False) -> Iterator[tuple[str | None, ...]]:
    """An item is the same if both texts are, or if its id and one text are."""
    if pair.text_b is None:
        yield (comparable(pair.text_a),)
        return
    a, b = comparable(pair.text_a), comparable(pair.text_b)
    yield None, a, b
    if either_order:
        yield None, b, a
    if pair.id:
        yield from ((pair.id, a, None), (pair.id, None, b))


class Exclusion:
    def __init__(
        self, tables: Sequence[Table], columns: ColumnChoices, *, either_order: bool
    ) -> None:
        self._origins = {table.origin for table in tables}
        self._tables = {
            identity: table
            for table in tables
            for pair in read_excluded(table, columns)
            for identity in _identities(pair, either_order=either_order)
        }
        self.unmatched = list(tables)

    def table_with(self, pair: Pair, source: Table) -> Table | None:
        # A table that is both test and excluded means: there, and nowhere else.
        if not self._tables or source.origin in self._origins:
            return None
        table = next(filter(None, map(self._tables.get, _identities(pair))), None)
        if table:
            self.unmatched = [other for other in self.unmatched if other.origin != table.origin]
        return table
