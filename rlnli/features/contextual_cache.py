"""Contextual vectors on disk, computed once for each distinct text."""

import hashlib
import json
import logging
import threading
import weakref
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from rlnli.data.records import per_text
from rlnli.support.cache import cache_folder, explaining_faults, open_database
from rlnli.support.progress import progress_bar

if TYPE_CHECKING:
    from rlnli.features.contextual import ContextualEncoder

logger = logging.getLogger(__name__)

_TEXTS_PER_COMMIT = 512


def _key(tokens: Sequence[str]) -> bytes:
    return hashlib.blake2b(json.dumps(tokens).encode(), digest_size=16).digest()


class ContextualColumns:
    """The vectors of a table's texts. Unless ``kept``, they go when this object does."""

    def __init__(
        self, table: pa.Table, encoder: "ContextualEncoder", *, max_length: int, kept: bool
    ) -> None:
        record = encoder.record
        self._shape = (len(record.layers), record.width)
        name = "-".join(map(str, [record.checksum, *record.layers, f"u{record.unused_positions}"]))
        path = cache_folder() / "contextual" / f"{name}.sqlite" if kept else None
        self._name = f"cache of contextual vectors {path or 'in the temporary folder'}"
        self._reading = threading.Lock()
        texts: dict[bytes, list[str]] = {}
        self._keys: list[list[bytes]] = []
        for column in per_text(table, "tokens"):
            self._keys.append(keys := [])
            for tokens in table[column].to_pylist():
                keys.append(_key(tokens[:max_length]))
                texts.setdefault(keys[-1], tokens[:max_length])
        with explaining_faults(self._name):
            self._database = open_database(path)
            weakref.finalize(self, self._database.close)
            self._database.execute(
                "CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, value BLOB NOT NULL)"
            )
            self._store(texts, encoder, quietly=not kept)

    def _store(
        self, texts: dict[bytes, list[str]], encoder: "ContextualEncoder", *, quietly: bool
    ) -> None:
        query = "SELECT 1 FROM vectors WHERE key = ?"
        lacking = [key for key in texts if not self._database.execute(query, [key]).fetchone()]
        lacking.sort(key=lambda key: len(texts[key]))
        if not quietly:
            size = 2 * np.prod(self._shape) * sum(len(texts[key]) for key in lacking)
            logger.info(
                f"Adding {len(lacking):,} of {len(texts):,} distinct texts ({size / 1e6:,.0f} MB) "
                f"to the {self._name}"
            )
        hidden = quietly or not lacking
        with progress_bar("Encoding", "text", total=len(lacking), hidden=hidden) as bar:
            for start in range(0, len(lacking), _TEXTS_PER_COMMIT):
                keys = lacking[start : start + _TEXTS_PER_COMMIT]
                values = [
                    states.tobytes() for states in encoder.encode([texts[key] for key in keys])
                ]
                with self._database:
                    self._database.executemany(
                        "INSERT OR IGNORE INTO vectors VALUES (?, ?)",
                        zip(keys, values, strict=True),
                    )
                bar.update(len(keys))

    def padded(self, side: int, rows: np.ndarray, length: int) -> np.ndarray:
        """Return ``(n_rows, length, n_layers, width)``, zero at padding."""
        vectors = np.zeros((len(rows), length, *self._shape), np.float16)
        query = "SELECT value FROM vectors WHERE key = ?"
        with self._reading, explaining_faults(self._name):
            for target, row in zip(vectors, rows, strict=True):
                (stored,) = self._database.execute(query, [self._keys[side][row]]).fetchone()
                states = np.frombuffer(stored, np.float16).reshape(-1, *self._shape)
                target[: len(states)] = states
        return vectors
