"""Telling a damaged file from a whole one. This guards against accidents, not against forgery."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from pathlib import Path, PureWindowsPath
from typing import Any

from rlnli.errors import InputError

_SEAL = "checksum"
_ADVICE = "Copy it again from a whole copy, or make it again."


def file_checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def bytes_checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def accepted_checksums(path: Path, content: bytes) -> list[str]:
    """Record these before ``content`` is written to ``path``: a kill may leave either version."""
    return [bytes_checksum(content), *([file_checksum(path)] if path.is_file() else [])]


def _content_checksum(record: Mapping[str, Any]) -> str:
    content = {key: value for key, value in record.items() if key != _SEAL}
    return bytes_checksum(json.dumps(content, sort_keys=True).encode())


def sealed(record: Mapping[str, Any]) -> dict[str, Any]:
    """Give a JSON record a checksum of its own, for a file that is rewritten by itself."""
    as_read = json.loads(json.dumps(record))  # Keys become strings, which sort differently.
    return as_read | {_SEAL: _content_checksum(as_read)}


def unsealed(record: dict[str, Any], path: Path, *, required: bool) -> dict[str, Any]:
    """Check what ``sealed`` made, and take the checksum out of it."""
    if (required or _SEAL in record) and record.pop(_SEAL, None) != _content_checksum(record):
        raise InputError(f"{path} is damaged: it does not match its checksum. {_ADVICE}")
    return record


def checksums_of(folder: Path, files: Iterable[Path]) -> dict[str, str]:
    names = sorted({path.relative_to(folder).as_posix() for path in files})
    return {name: file_checksum(folder / name) for name in names}


def missing(folder: Path, name: str) -> InputError:
    return InputError(f"{folder} is damaged: {folder / name} is missing. {_ADVICE}")


def _stays_inside(name: str) -> bool:
    path = PureWindowsPath(name)  # It knows both kinds of slash, and drives.
    return not path.anchor and ".." not in path.parts


def verify_files(folder: Path, digests: Mapping[str, str]) -> None:
    """Name the first of these files that is missing or has changed. Other files do not matter."""
    for name, digest in digests.items():
        path = folder / name
        if not (_stays_inside(name) and path.is_file()):
            raise missing(folder, name)
        if file_checksum(path) != digest:
            raise InputError(f"{path} is damaged: it does not match its checksum. {_ADVICE}")
