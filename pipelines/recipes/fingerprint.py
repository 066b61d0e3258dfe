"""One fingerprint of everything that a command reads, for recipes and grids to reuse it by."""

import hashlib
import os
from pathlib import Path

from huggingface_hub import try_to_load_from_cache
from huggingface_hub.errors import HFValidationError

from pipelines.flags.base import Command
from pipelines.readers.folders import visible_files
from rlnli.saved.model_folder import HUB_PREFIX
from rlnli.saved.seen import SEEN_FILE
from rlnli.support.checksums import file_checksum

Fingerprint = dict[str, str]  # A digest by the name of each file, folder or hub model.


def _files_read(path: Path) -> list[Path]:
    """Leave out what changes without effect: a card, a run's logs, the caches of ``datasets``."""
    if not path.is_dir():
        return [path]
    if (path / "corpus.json").is_file():
        files = [path / "corpus.json", *sorted(path.glob("*/data-*.arrow"))]
    elif models := [place for place in (path, path / "model") if _is_model(place)]:
        files = [file for file in visible_files(models[0]) if file.name != "README.md"]
    else:
        return visible_files(path)
    return [*files, path / SEEN_FILE]


def _is_model(folder: Path) -> bool:
    return (folder / "model.json").is_file() or (folder / "export.json").is_file()


def _hub_revision(name: str) -> str | None:
    """Return the commit of a hub model that this machine has, without going online."""
    try:
        config = try_to_load_from_cache(name, "config.json")
    except HFValidationError:
        return None
    return Path(config).parent.name if isinstance(config, str) else None


class Fingerprinter:
    """For the steps that write under ``out``. It reads a file once while that stays as it is."""

    def __init__(self, out: Path) -> None:
        self._out = out.resolve()
        self._checksums: dict[tuple[Path, int, int], str] = {}

    def of(self, command: Command) -> Fingerprint:
        found = {}
        for name in map(str, command.reads()):
            name = name.removeprefix(HUB_PREFIX)
            if os.path.exists(place := os.path.expanduser(name)):  # noqa: PTH110, PTH111
                path = Path(place).resolve()
                if self._out in path.parents:  # The folder may move.
                    found[f"OUT/{path.relative_to(self._out).as_posix()}"] = self._digest(path)
                elif path != self._out:
                    found[name] = self._digest(path)
            elif revision := _hub_revision(name):
                found[name] = revision
        return found

    def _digest(self, path: Path) -> str:
        digest = hashlib.sha256()
        for file in filter(Path.is_file, _files_read(path)):
            if self._out in file.parents and self._out not in path.parents:
                continue  # An input folder may hold the outputs.
            status = file.stat()
            key = (file, status.st_size, status.st_ctime_ns)
            if key not in self._checksums:
                self._checksums[key] = file_checksum(file)
            digest.update(os.fsencode(file.relative_to(path).as_posix()))
            digest.update(self._checksums[key].encode())
        return digest.hexdigest()


def first_change(before: Fingerprint, now: Fingerprint) -> str | None:
    """Name an input that differs or is new. Raw data that has been deleted is no change."""
    changed = [name for name, digest in now.items() if before.get(name) != digest]
    return min(changed, key=lambda name: name not in before, default=None)
