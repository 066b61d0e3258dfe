"""Where results are kept that can be computed again."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pooch

from rlnli.errors import InputError

_SECONDS_TO_WAIT_FOR_A_WRITER = 120


def cache_folder() -> Path:
    return Path(os.environ.get("RLNLI_CACHE") or pooch.os_cache("rlnli")).expanduser()


def open_database(path: Path | None) -> sqlite3.Connection:
    """Open an SQLite file. With no path, it is a temporary one that goes when it is closed."""
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
    return sqlite3.connect(
        path or "", timeout=_SECONDS_TO_WAIT_FOR_A_WRITER, check_same_thread=False
    )


@contextmanager
def explaining_faults(name: str) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise InputError(
            f"The {name} cannot be used ({error}). Removing it is safe, and RLNLI_CACHE names "
            "another folder for it."
        ) from error
