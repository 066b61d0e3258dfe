"""Choosing the files of a folder that a reader should take."""

import hashlib
import logging
from collections.abc import Sequence
from pathlib import Path

from rlnli.errors import InputError
from rlnli.files import plain_name, require_file

logger = logging.getLogger(__name__)


def has_suffix(path: Path, suffixes: Sequence[str]) -> bool:
    return plain_name(path).suffix.lower() in suffixes


def visible_files(folder: Path) -> list[Path]:
    """Leave out what is hidden at any depth: editors and archivers keep copies there."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.is_file() and not any(part[0] == "." for part in path.relative_to(folder).parts)
    )


def files_of_kind(folder: Path, *kinds: Sequence[str]) -> list[Path]:
    """Return the files of the first kind that the folder holds. A kind is a list of suffixes."""
    files = visible_files(folder)
    for suffixes in kinds:
        if chosen := [path for path in files if has_suffix(path, suffixes)]:
            if others := len(files) - len(chosen):
                names = ", ".join(suffixes)
                logger.warning("%s: not reading %d files that are not %s.", folder, others, names)
            return chosen
    names = ", ".join(suffix for suffixes in kinds for suffix in suffixes)
    raise InputError(f"{folder} holds no {names} files. Name other files one by one.")


def find_files(paths: Sequence[Path], suffixes: Sequence[str]) -> list[Path]:
    """Return the files named, and those with one of the suffixes in the folders named."""
    found = []
    for path in paths:
        if path.is_dir():
            found += files_of_kind(path, suffixes)
        else:
            require_file(path)
            found.append(path)
    return found


def folder_digest(path: Path, *, hidden: bool = False) -> str:
    """Digest a file or folder. No reader takes hidden files."""
    digest = hashlib.sha256()
    inside = sorted(path.rglob("*")) if hidden else visible_files(path)
    for file in filter(Path.is_file, [path, *inside]):
        with file.open("rb") as stream:
            digest.update(hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()
