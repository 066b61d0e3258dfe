"""Writing files and folders so that a crash leaves no half of one, and two writers never mix."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rlnli.errors import InputError
from rlnli.support.scratch import (
    OLD,
    is_real_folder,
    is_scratch,
    scratch_beside,
    sole_scratch_in,
    standing_folder,
)
from rlnli.support.wording import option


def _already_exists(path: Path, advice: str | None = None) -> InputError:
    advice = advice or f"Choose another {option('out')}, or remove it."
    return InputError(f"{path} already exists. {advice}")


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def json_bytes(content: object) -> bytes:
    return (json.dumps(content, indent=2, ensure_ascii=False) + "\n").encode()


def write_json(path: Path, content: object) -> None:
    write_bytes(path, json_bytes(content))


def _flush(path: Path) -> None:
    with path.open("rb+") as written:
        os.fsync(written.fileno())


@contextmanager
def _file_beside(path: Path) -> Iterator[Path]:
    try:
        with scratch_beside(path) as scratch:
            yield scratch / path.name
    except OSError as error:
        if error.errno and ".partial" in str(error.filename or ".partial"):
            error.filename = str(path)  # The hidden name would mean nothing to a user.
        raise


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write to, which takes the place of ``path``, or of a link there."""
    with _file_beside(path) as partial:
        yield partial
        _flush(partial)
        partial.replace(path)


def require_new_file(path: Path) -> None:
    """Refuse an output file that is there already, or that cannot be made."""
    if os.path.lexists(path):
        raise _already_exists(path)
    _require_writable(path)


@contextmanager
def new_file(path: Path) -> Iterator[Path]:
    """Yield a path to write to, which becomes ``path`` once it is whole. Nothing is replaced."""
    require_new_file(path)
    with _file_beside(path) as partial:
        yield partial
        _flush(partial)
        try:
            path.hardlink_to(partial)  # Unlike a rename, it fails if the name is taken.
        except OSError:  # It is, or this file system has no hard links.
            require_new_file(path)
            partial.rename(path)


def entries(folder: Path) -> set[str]:
    """Name what a folder holds, but for what is being written into it or was left by a kill."""
    return {path.name for path in folder.iterdir() if not is_scratch(path)}


def walk(folder: Path) -> Iterator[Path]:
    """Yield all that lies below a folder, but scratch and what lies beyond a link."""
    for name in sorted(entries(folder)):
        yield (path := folder / name)
        if is_real_folder(path):
            yield from walk(path)


def _require_writable(path: Path) -> None:
    parent = next(place for place in (path, *path.absolute().parents) if place.exists())
    if not parent.is_dir() or not os.access(parent, os.W_OK):
        raise InputError(f"{path} cannot be made: {parent} is not a writable folder.")


def require_vacant(folder: Path, advice: str | None = None) -> None:
    """Refuse an output folder that holds anything, or that cannot be made."""
    standing = standing_folder(folder)
    if standing.exists() and not (standing.is_dir() and not entries(standing)):
        raise _already_exists(standing, advice)
    _require_writable(folder)


@contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """Yield a folder to fill, which becomes ``folder`` once it is whole. Nothing is replaced."""
    require_vacant(folder)
    if is_fixed(folder) or (folder.exists() and any(folder.iterdir())):
        with _filling(folder) as partial:
            yield partial
        return
    place = folder.resolve()
    with scratch_beside(place) as partial:
        yield partial
        try:
            if place.exists():
                place.rmdir()
            partial.rename(place)
        except OSError:  # Both fail if something else has filled it meanwhile.
            require_vacant(folder)
            raise


def is_fixed(folder: Path) -> bool:
    """A mount point cannot be replaced, and a shell would lose its working directory."""
    place = folder.resolve()
    return place.exists() and (
        os.path.ismount(place) or not os.access(place.parent, os.W_OK) or place.samefile(Path.cwd())
    )


@contextmanager
def _filling(folder: Path) -> Iterator[Path]:
    with sole_scratch_in(folder) as partial:
        yield partial
        require_vacant(folder)
        for entry in sorted(partial.iterdir(), key=lambda path: path.suffix == ".json"):
            entry.rename(folder / entry.name)  # Records go last, since they mark it as whole.


@contextmanager
def replacing_folder(folder: Path) -> Iterator[Path]:
    """Yield a folder to fill, which takes the place of ``folder``, or of a link there."""
    folder = folder.absolute()
    with scratch_beside(folder) as partial:
        yield partial
        old = partial.with_name(OLD)
        try:
            if os.path.lexists(folder):
                folder.rename(old)
            partial.rename(folder)
        finally:
            if os.path.lexists(old) and not os.path.lexists(folder):
                old.rename(folder)


def require_no_link_out(path: Path, folder: Path) -> None:
    """Writing to ``path``, or into it, must change nothing outside the folder."""
    if not path.resolve().is_relative_to(folder.resolve()):
        raise InputError(
            f"{path} leads out of {folder} through a link, so nothing is written there. Put a real "
            "file or folder in the link's place."
        )


def copy_file(source: Path, target: Path, *, inside: Path) -> None:
    """Copy a plain file of the folder ``inside``. A link is followed only within that folder."""
    if not source.resolve().is_relative_to(inside.resolve()):
        raise InputError(
            f"{source} is a link that leads out of {inside}, so it is not copied. If you trust "
            "it, put what it points to in its place."
        )
    if not source.is_file():
        raise InputError(f"{source} is not a plain file or folder, so it is not copied.")
    with replacing(target) as partial:
        shutil.copyfile(source, partial)
