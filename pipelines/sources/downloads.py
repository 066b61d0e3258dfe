"""Corpora and word vectors from their publishers, checked and cached."""

import hashlib
import logging
from dataclasses import dataclass, field
from pathlib import Path

import pooch

from rlnli.errors import InputError
from rlnli.support.cache import cache_folder
from rlnli.support.checksums import file_checksum
from rlnli.support.downloading import download

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Archive:
    url: str
    sha256: str
    members: dict[str, str] = field(default_factory=dict)  # By split.

    def matches(self, path: Path) -> bool:
        return file_checksum(path) == self.sha256


@dataclass(frozen=True)
class GitFile:
    """A file at a fixed commit, whose checksum is the name that git gives its content."""

    url: str
    blob: str

    def matches(self, path: Path) -> bool:
        content = path.read_bytes()
        return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest() == self.blob

    def verify(self, path: str, *_: object) -> str:
        if not self.matches(Path(path)):
            Path(path).unlink()
            raise ValueError(path)
        return path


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
_UP_EWT = (
    "https://raw.githubusercontent.com/UniversalPropositions/UP-1.0/"
    "b955f2aa8295834fcd0256c131de641116a8443a/UP_English-EWT/en_ewt-up-{}.conllu"
)
ROLE_CORPORA = {
    "up-ewt": {
        "train": GitFile(_UP_EWT.format("train"), "dd8eb16b1bda3787d600735f3b3ad50c4203865c"),
        "dev": GitFile(_UP_EWT.format("dev"), "6a6de224be4d31ac587808f7db61ac1a616825f7"),
        "test": GitFile(_UP_EWT.format("test"), "d4b0beea7500a4a6e9a008747bc68104bdcfc22b"),
    },
}
VECTORS = {
    "glove.840B": Archive(
        "https://nlp.stanford.edu/data/glove.840B.300d.zip",
        "c06db255e65095393609f19a4cfca20bf3a71e20cc53e892aafa490347e3849f",
    ),
}


def fetch(archive: Archive | GitFile) -> Path:
    """Return the cached file, downloading it if need be. A zip is read in place, not unpacked."""
    cache, name = cache_folder(), archive.url.rsplit("/", 1)[1]
    if not (cache / name).exists():
        logger.info("Downloading %s to %s", archive.url, cache)
    pooch.get_logger().setLevel(logging.WARNING)
    sha256, verify = (
        (archive.sha256, None) if isinstance(archive, Archive) else (None, archive.verify)
    )

    def resuming(url: str, temporary: str, *_: object) -> None:
        """pooch's temporary file has another name on each try, and ignores the umask."""
        Path(temporary).unlink()
        download(url, cache / name, archive.matches, save_as=Path(temporary))

    try:
        return Path(pooch.retrieve(archive.url, sha256, name, cache, verify, downloader=resuming))
    except ValueError as error:
        raise InputError(
            f"{archive.url} does not have its published checksum, so it was not kept."
        ) from error
    except OSError as error:
        raise InputError(
            f"{archive.url} could not be downloaded ({type(error).__name__}). Check the "
            "connection and run this again to go on, or get it another way and save it as "
            f"{cache / name}."
        ) from error
