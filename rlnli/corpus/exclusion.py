"""The pairs that ``--exclude`` names."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from pipelines.readers.tables.pairs import read_pairs
from rlnli.data.rows.columns import ColumnChoices, MissingColumn
from rlnli.data.rows.items import Pair
from rlnli.data.rows.options import ReadOptions
from rlnli.data.sameness import comparable


def read_excluded(path: Path, options: ReadOptions) -> list[Pair]:
    """Read a file that is laid out the way the flags say, or else the usual way."""
    named = ColumnChoices(text_a=options.columns.text_a, text_b=options.columns.text_b)
    plain = ReadOptions(encoding=options.encoding, sheet=options.sheet)
    try:
        return list(read_pairs(path, replace(plain, columns=named)))
    except MissingColumn:
        return list(read_pairs(path, plain))


def _identities(pair: Pair, *, either_order: bool = False) -> Iterator[tuple[str | None, ...]]:
    """An item is the same if both texts are, or if its id and one text are."""
    a, b = comparable(pair.text_a), comparable(pair.text_b)
    yield None, a, b
    if either_order:
        yield None, b, a
    if pair.id:
        yield from ((pair.id, a, None), (pair.id, None, b))


class Exclusion:
    def __init__(self, paths: Sequence[Path], options: ReadOptions) -> None:
        named = [(path, options.of("exclude", index)) for index, path in enumerate(paths)]
        self._own_files = {(path.resolve(), how.sheet) for path, how in named}
        self._files = {
            identity: path
            for path, how in named
            for pair in read_excluded(path, how)
            for identity in _identities(pair, either_order=options.task == "paraphrase")
        }
        self.unmatched = list(dict.fromkeys(paths))

    def file_with(self, pair: Pair, source: Path | None, sheet: str | None = None) -> Path | None:
        # `--test chaos.jsonl --exclude chaos.jsonl` means: there, and nowhere else.
        if not self._files or (source, sheet) in self._own_files:
            return None
        path = next(filter(None, map(self._files.get, _identities(pair))), None)
        if path is not None and path in self.unmatched:
            self.unmatched.remove(path)
        return path
