"""``checksums.json``, which tells a damaged folder from a whole one."""

from collections.abc import Iterable
from pathlib import Path

from rlnli.saved.records import Record
from rlnli.support.checksums import checksums_of, missing, verify_files

CHECKSUMS = "checksums.json"


class Checksums(Record):
    FILE = CHECKSUMS
    SEALED_SINCE = 1

    sha256: dict[str, str]  # By relative path.


def record_checksums(folder: Path, files: Iterable[Path]) -> None:
    Checksums(sha256=checksums_of(folder, files)).write(folder)


def recorded_checksums(folder: Path, *, required: bool) -> dict[str, str]:
    """A folder of an early format has none."""
    if (folder / CHECKSUMS).exists():
        return Checksums.read(folder).sha256
    if required:
        raise missing(folder, CHECKSUMS)
    return {}


def verify_checksums(folder: Path, *, required: bool) -> None:
    verify_files(folder, recorded_checksums(folder, required=required))
