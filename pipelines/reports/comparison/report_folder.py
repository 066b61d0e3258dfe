"""Writing a report again without replacing a file that the user made or edited."""

import logging
from collections.abc import Mapping
from pathlib import Path

from rlnli.errors import InputError
from rlnli.saved.records import Record
from rlnli.support.checksums import accepted_checksums, file_checksum
from rlnli.support.files import read_json
from rlnli.support.outputs import require_vacant, write_bytes
from rlnli.support.scratch import sole_scratch_in

logger = logging.getLogger(__name__)

RECORD = "comparison.json"
_NAMES = (RECORD, "table.md", "table.tex", "runs.csv", "plot.pdf", "plot.png")


class _Written(Record):
    FILE = "checksums.json"
    VERSION = None
    SEALED_SINCE = 1

    sha256: dict[str, list[str]]  # For each file, its content before and after the last writing.


def _is_early_report(folder: Path) -> bool:
    """Release 0.1 stored no checksums, so no one can tell which of its files were edited."""
    if (folder / _Written.FILE).exists() or not (folder / RECORD).is_file():
        return False
    record = read_json(folder / RECORD)
    return isinstance(record, dict) and record.keys() >= {"data", "baseline", "metrics", "rows"}


def _written(folder: Path) -> dict[str, list[str]]:
    path = folder / _Written.FILE
    try:
        return _Written.read(folder).sha256 if path.exists() else {}
    except InputError as error:
        raise InputError(
            f"{path} is damaged, or compare did not write it. Choose another --out."
        ) from error


def require_room(folder: Path, *, is_grid: bool) -> None:
    """Refuse a folder that is not empty, a grid's or a report's, or that has an edited report."""
    if _is_early_report(folder):
        return
    written = _written(folder)
    if RECORD not in written and (not is_grid or written):
        require_vacant(folder)
    for path in (folder / name for name in _NAMES):
        if path.exists() and file_checksum(path) not in written.get(path.name, ()):
            raise InputError(
                f"{path} is edited, or compare did not write it. Move it, or choose another --out."
            )


def _keep_early_files(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, content in files.items():
        path = folder / name
        if name != RECORD and path.is_file() and path.read_bytes() != content:
            kept = path.rename(path.with_stem(f"{path.stem}.{file_checksum(path)[:8]}"))
            logger.warning("The earlier %s may be edited, so it is kept as %s.", name, kept.name)


def replace_report(folder: Path, files: Mapping[str, bytes]) -> None:
    with sole_scratch_in(folder):
        require_room(folder, is_grid=True)  # Again, since training a grid takes hours.
        if _is_early_report(folder):
            _keep_early_files(folder, files)
        digests = {name: accepted_checksums(folder / name, files[name]) for name in files}
        _Written(sha256=digests).write(folder)
        for name, content in files.items():
            write_bytes(folder / name, content)
