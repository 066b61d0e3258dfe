"""Choosing the files of a folder that a reader should take."""

import logging
from collections import Counter, deque
from collections.abc import Sequence
from pathlib import Path

from rlnli.errors import InputError
from rlnli.support.files import plain_name, require_file
from rlnli.support.notices import say_once


def has_suffix(path: Path, suffixes: Sequence[str]) -> bool:
    return plain_name(path).suffix.lower() in suffixes


def _walk(folder: Path) -> tuple[list[Path], Counter[str]]:
    """Return the files at any depth, through links too, and count by its kind what is left out."""
    files, left_out = [], Counter[str]()
    entered = set(folder.resolve().parents)  # A link to one of these would lead back here.
    waiting = deque([folder])
    while waiting:
        inside = waiting.popleft()
        if inside.resolve() in entered:
            left_out["links to a folder that is read anyway or holds this one"] += 1
            continue
        entered.add(inside.resolve())
        for path in sorted(inside.iterdir()):
            if path.name.startswith("."):  # Editors and archivers keep copies there.
                left_out["hidden files or folders"] += 1
            elif path.is_file():
                files.append(path)
            elif not path.is_dir():
                left_out["broken links or special files"] += 1
            elif path.is_symlink():  # Last, so that a folder's files keep their plain path.
                waiting.append(path)
            else:
                waiting.appendleft(path)
    return sorted(files), left_out


def visible_files(folder: Path) -> list[Path]:
    return _walk(folder)[0] if folder.is_dir() else []


def report_unread(folder: Path, chosen: Sequence[Path], others: str) -> None:
    """Count all that the folder holds besides the ``chosen`` files. ``others`` names its kind."""
    files, left_out = _walk(folder)
    left_out[others] = len(files) - len(chosen)
    for kind, count in (+left_out).items():
        say_once(f"{folder}: not reading {count:,} {kind}.", logging.WARNING)


def files_of_kind(folder: Path, *kinds: Sequence[str]) -> list[Path]:
    """Return the files of the first kind that the folder holds. A kind is a list of suffixes."""
    files = visible_files(folder)
    for suffixes in kinds:
        if chosen := [path for path in files if has_suffix(path, suffixes)]:
            report_unread(folder, chosen, f"files that are not {', '.join(suffixes)}")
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
