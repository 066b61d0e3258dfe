"""Word vectors from GloVe and word2vec text files."""

import re
from collections.abc import Collection
from pathlib import Path

import numpy as np

from rlnli.errors import InputError
from rlnli.support.files import read_lines
from rlnli.support.limits import MAX_VECTOR_WIDTH

_WORD2VEC_HEADER = re.compile(r"\d+ \d+")
_LARGEST = float(np.finfo(np.float16).max)  # Fixed vectors are stored in half precision.


def _is_number(field: str) -> bool:
    try:
        float(field)
    except ValueError:
        return False
    return True


def _count_values(line: str) -> int:
    fields = line.split(" ")[:0:-1]
    return next((n for n, field in enumerate(fields) if not _is_number(field)), len(fields))


def read_vectors(
    path: Path, *, wanted: Collection[str], keep_first: int, encoding: str | None = None
) -> dict[str, np.ndarray]:
    """Return the vectors of the ``wanted`` words and of the file's first ``keep_first``.

    Such files list frequent words first. Of a word listed twice, the first entry counts. A caller
    whose user can choose the ``encoding`` passes it.
    """
    vectors: dict[str, np.ndarray] = {}
    width = entries = 0
    remedy = "Name its encoding with vectors_encoding=NAME." if encoding else "Save it as UTF-8."
    for number, line in enumerate(read_lines(path, encoding or "utf-8", remedy=remedy), start=1):
        line = line.replace("\t", " ").rstrip(" \n")
        if not line or (not width and _WORD2VEC_HEADER.fullmatch(line)):
            continue
        if not width and line.count(" ") > MAX_VECTOR_WIDTH:
            raise InputError(f"{path}, line {number}: over {MAX_VECTOR_WIDTH:,} numbers wide.")
        width = width or _count_values(line)
        entries += 1
        if not width:
            raise InputError(f"{path}, line {number}: expected a word, then numbers, with spaces.")
        if entries > keep_first and line[: line.find(" ")] not in wanted:
            continue
        # Splitting from the right keeps spaces inside tokens such as ". . .".
        word, *values = line.rsplit(" ", width)
        fault = f"{path}, line {number}: expected a word and {width} numbers"
        head, space, tail = word.rpartition(" ")
        if len(values) != width or (space and "." in tail and _is_number(tail) and " " not in head):
            raise InputError(f"{fault}, like the first entry.")
        try:
            vector = np.array(values, dtype=np.float32)
        except ValueError as error:
            raise InputError(f"{fault} ({error}).") from error
        if not np.abs(vector).max() <= _LARGEST:
            raise InputError(f"{fault}, all finite and at most {_LARGEST:,.0f} in size.")
        if entries <= keep_first or word in wanted:
            vectors.setdefault(word, vector)
    return vectors
