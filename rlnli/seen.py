"""Digests of the pairs that a run has seen, so that a score on them can carry a warning.

They stay in the run, not in its model folder, which is made to be shared.
"""

import hashlib
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from rlnli.data.records import SIDES
from rlnli.errors import InputError
from rlnli.outputs import replacing

_FILE = "seen.safetensors"

Seen = Mapping[str, np.ndarray]  # By use: "train" or "dev".


def comparable(text: str) -> str:
    """Return a text's letters and digits, by which its raw and tokenised copies are equal."""
    return re.sub(r"[\W_]+", "", text.casefold()) or text


def pair_digests(records: pa.Table) -> np.ndarray:
    digests = bytearray()
    for batch in records.select([f"tokens_{side}" for side in SIDES]).to_batches(10_000):
        texts = (map(comparable, pc.binary_join(own, "").to_pylist()) for own in batch.columns)
        for pair in zip(*texts, strict=True):
            digests += hashlib.blake2b("\n".join(pair).encode(), digest_size=8).digest()
    return np.frombuffer(digests, "<i8")


def read_seen(path: Path) -> Seen:
    """Take a run, or the model folder inside one. Runs of earlier releases have no record."""
    file = (path.resolve().parent if path.resolve().name == "model" else path) / _FILE
    try:
        return load_file(file) if file.is_file() else {}
    except SafetensorError as error:
        raise InputError(f"{file} is damaged: {error}.") from error


def write_seen(run: Path, parts: Iterable[Seen]) -> None:
    joined: dict[str, np.ndarray] = {}
    for part in parts:
        for use, digests in part.items():
            joined[use] = np.union1d(joined.get(use, digests), digests)
    if joined:
        with replacing(run / _FILE) as partial:
            partial.write_bytes(save(joined))
