"""Digests of the pairs that a run has seen, so that a score on them can carry a warning.

They stay in the run, and in a corpus that it has taught. A model folder or an export, which is
made to be shared, never holds them.

A record may mix digests of both versions, since it inherits from older runs. The version is
hashed into each digest, so a pair matches only by the rule under which it was recorded.
"""

import hashlib
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from safetensors import SafetensorError
from safetensors.numpy import load, save

from rlnli.data.records import per_text
from rlnli.data.sameness import comparable, letters_and_digits
from rlnli.errors import InputError
from rlnli.saved.records import check_version
from rlnli.support.outputs import write_bytes

FORMAT_VERSION = 2
SEEN_FILE = "seen.safetensors"

Seen = Mapping[str, np.ndarray]  # By use: "train" or "dev".


def _digests(records: pa.Table, key: Callable[[str], str], version: bytes) -> np.ndarray:
    digests = bytearray()
    for batch in records.to_batches(10_000):
        for pair in zip(*(map(key, texts.to_pylist()) for texts in batch.columns), strict=True):
            joined = "\n".join(pair).encode()
            digests += hashlib.blake2b(joined, digest_size=8, person=version).digest()
    return np.frombuffer(digests, "<i8")


def current_digests(records: pa.Table, *, swapped: bool = False) -> np.ndarray:
    """Return ``(n_rows,)``, as a new record stores them."""
    names = per_text(records, "text")
    return _digests(records.select(names[::-1] if swapped else names), comparable, b"2")


def pair_digests(records: pa.Table) -> np.ndarray:
    """Return ``(n_rows, 2)``: each pair's digest in either version, for ``was_seen``."""
    joined = pa.table({n: pc.binary_join(records[n], "") for n in per_text(records, "tokens")})
    return np.stack([_digests(joined, letters_and_digits, b""), current_digests(records)], axis=1)


def was_seen(seen: Seen, use: str, digests: np.ndarray) -> np.ndarray:
    """Return ``(n_rows,)``: whether each row of ``pair_digests`` was seen in that use."""
    return np.asarray(np.isin(digests, seen.get(use, np.empty(0, np.int64))).any(axis=1))


def as_seen(use: str, digests: np.ndarray) -> Seen:
    """Make a part for ``write_seen`` of the rows of ``pair_digests``."""
    return {use: digests[:, -1]}


def read_seen(source: str | os.PathLike[str]) -> Seen:
    """Take a taught corpus, a run, or the model folder inside one, with or without ``hf:``."""
    folder = Path(str(source).removeprefix("hf:")).expanduser().resolve()
    file = folder / SEEN_FILE
    if folder.name == "model" and not file.is_file():
        file = folder.parent / SEEN_FILE
    if not file.is_file():
        return {}
    try:
        seen = load(file.read_bytes())
    except (SafetensorError, KeyError, ValueError) as error:
        raise InputError(f"{file} is damaged: {error}.") from error
    if seen.keys() <= {"train", "dev"}:  # Version 1 holds nothing else.
        return seen
    checksum = seen.pop("sha256", np.empty(0))
    if not np.array_equal(checksum, _checksum(seen)):
        raise InputError(f"{file} is damaged: it does not match its checksum.")
    check_version(seen.pop("format_version").item(), FORMAT_VERSION, file)
    return seen


def _checksum(arrays: Seen) -> np.ndarray:
    digest = hashlib.sha256()
    for name in sorted(arrays):
        digest.update(f"{name} {arrays[name].dtype}".encode() + arrays[name].tobytes())
    return np.frombuffer(digest.digest(), np.uint8)


def write_seen(folder: Path, parts: Iterable[Seen]) -> None:
    joined: dict[str, np.ndarray] = {}
    for part in parts:
        for use, digests in part.items():
            joined[use] = np.union1d(joined.get(use, digests), digests)
    if joined:
        joined["format_version"] = np.array([FORMAT_VERSION])
        write_bytes(folder / SEEN_FILE, save(joined | {"sha256": _checksum(joined)}))
