"""Annotations on disk, keyed by the annotator's version and the text's tokens."""

import hashlib
import json
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from annotators.workers import Workers
from rlnli.data.tagging import Annotator
from rlnli.support.cache import explaining_faults, open_database
from rlnli.support.progress import progress_bar

Text = tuple[str, ...]
TEXTS_PER_COMMIT = 2000


class CachedAnnotator(Annotator, Protocol):
    def version(self, column: str) -> str:
        """Return a key that changes whenever the column's values might."""


class VersionedAnnotator(CachedAnnotator, Protocol):
    @property
    def folder(self) -> Path: ...

    def checksum(self, column: str) -> str:
        """Digest the models of a column. If they are missing, say how to get them."""


class AnnotationCache:
    def __init__(
        self,
        database: sqlite3.Connection,
        by_column: Mapping[str, CachedAnnotator],
        workers: Workers | None,
    ) -> None:
        self._database, self._annotators = database, by_column
        self._map: Callable[..., Iterator[Any]] = workers.map if workers else map
        self._versions = {column: each.version(column) for column, each in by_column.items()}

    def _key(self, column: str, text: Sequence[str]) -> bytes:
        named = json.dumps([column, self._versions[column], text])
        return hashlib.blake2b(named.encode(), digest_size=16).digest()

    def _stored(self, column: str, text: Sequence[str]) -> tuple[str] | None:
        query = "SELECT value FROM annotations WHERE key = ?"
        return self._database.execute(query, [self._key(column, text)]).fetchone()

    def get(self, column: str, text: Sequence[str]) -> Any:
        """Return a value that ``ensure`` has stored."""
        stored = self._stored(column, text)
        assert stored is not None
        return json.loads(stored[0])

    def ensure(
        self, wanted: Mapping[str, Collection[Text]], *, quietly: bool = False, unit: str = "token"
    ) -> int:
        """Annotate what is not stored yet, and return how many texts that was.

        Each commit is whole or absent, so an interrupted call loses only the texts under way.
        """
        lacking: dict[Text, list[str]] = defaultdict(list)
        for column, texts in wanted.items():
            for text in texts:
                if self._stored(column, text) is None:
                    lacking[text].append(column)
        # A text's columns go to their annotator together, since parsers build on the tagger.
        jobs: dict[tuple[str, ...], list[Text]] = defaultdict(list)
        for text in sorted(lacking, key=len):
            for annotator in dict.fromkeys(map(self._annotators.get, lacking[text])):
                its_columns = tuple(c for c in lacking[text] if self._annotators[c] is annotator)
                jobs[its_columns].append(text)
        for columns, texts in jobs.items():
            tokens = sum(map(len, texts))
            with progress_bar(",".join(columns), unit, total=tokens, hidden=quietly) as bar:
                starts = range(0, len(texts), TEXTS_PER_COMMIT)
                chunks = [texts[start : start + TEXTS_PER_COMMIT] for start in starts]
                annotate = partial(self._annotators[columns[0]].annotate, columns=columns)
                for chunk, values in zip(chunks, self._map(annotate, chunks), strict=True):
                    self._store(chunk, values)
                    bar.update(sum(map(len, chunk)))
        return len(lacking)

    def _store(self, texts: Sequence[Text], by_column: Mapping[str, Sequence[Any]]) -> None:
        rows = (
            (self._key(column, text), json.dumps(value, separators=(",", ":")))
            for column, values in by_column.items()
            for text, value in zip(texts, values, strict=True)
        )
        with self._database:
            self._database.executemany("INSERT OR REPLACE INTO annotations VALUES (?, ?)", rows)


@contextmanager
def open_cache(
    path: Path, by_column: Mapping[str, CachedAnnotator], workers: Workers | None = None
) -> Iterator[AnnotationCache]:
    with explaining_faults(f"annotation cache {path}"), closing(open_database(path)) as database:
        database.execute(
            "CREATE TABLE IF NOT EXISTS annotations (key BLOB PRIMARY KEY, value TEXT NOT NULL)"
        )
        yield AnnotationCache(database, by_column, workers)
