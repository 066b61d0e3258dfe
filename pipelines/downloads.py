"""Corpora and word vectors from their publishers, checked and cached."""

import logging
import os
from dataclasses import dataclass, field
from pathlib import Path

import pooch

from rlnli.errors import InputError

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Archive:
    url: str
    sha256: str
    members: dict[str, str] = field(default_factory=dict)  # By split.


CORPORA = {
    "snli": Archive(
        "https://nlp.stanford.edu/projects/snli/snli_1.0.zip",
        "afb3d70a5af5d8de0d9d81e2637e0fb8c22d1235c2749d83125ca43dab0dbd3e",
        {split: f"snli_1.0/snli_1.0_{split}.jsonl" for split in ("train", "dev", "test")},
    ),
    "mnli": Archive(
        "https://cims.nyu.edu/~sbowman/multinli/multinli_1.0.zip",
        "049f507b9e36b1fcb756cfd5aeb3b7a0cfcb84bf023793652987f7e7e0957822",
        {
            "train": "multinli_1.0/multinli_1.0_train.jsonl",
            "dev": "multinli_1.0/multinli_1.0_dev_matched.jsonl",
            "dev_mismatched": "multinli_1.0/multinli_1.0_dev_mismatched.jsonl",
        },
    ),
}
VECTORS = {
    "glove.840B": Archive(
        "https://nlp.stanford.edu/data/glove.840B.300d.zip",
        "c06db255e65095393609f19a4cfca20bf3a71e20cc53e892aafa490347e3849f",
    ),
}


def fetch(archive: Archive) -> Path:
    """Return the cached zip, downloading it if need be. It is read in place, never unpacked."""
    cache = Path(os.environ.get("RLNLI_CACHE") or pooch.os_cache("rlnli")).expanduser()
    name = archive.url.rsplit("/", 1)[1]
    if not (cache / name).exists():
        logger.info("Downloading %s to %s", archive.url, cache)
    pooch.get_logger().setLevel(logging.WARNING)
    try:
        return Path(
            pooch.retrieve(archive.url, archive.sha256, fname=name, path=cache, progressbar=True)
        )
    except ValueError as error:
        raise InputError(
            f"{archive.url} does not have its published SHA-256 checksum, so it was not kept."
        ) from error
    except OSError as error:
        raise InputError(
            f"{archive.url} could not be downloaded ({type(error).__name__}). Check the "
            f"connection, or get it another way and save it as {cache / name}."
        ) from error
