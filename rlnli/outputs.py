"""Writing files and folders so that a crash leaves no half of one."""

import glob
import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from rlnli.errors import InputError

_INSIDE = "rlnli"


def write_text(path: Path, text: str) -> None:
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8")


def write_json(path: Path, content: object) -> None:
    write_text(path, json.dumps(content, indent=2, ensure_ascii=False) + "\n")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write to, which takes the place of ``path`` once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    try:
        yield partial
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        partial.replace(path)
    except OSError as error:
        error.filename = error.filename or (str(path) if error.errno else None)
        raise
    finally:
        partial.unlink(missing_ok=True)


def entries(folder: Path) -> set[str]:
    """Name what a folder holds, but for what is being written into it or was left by a kill."""
    return {
        own.name
        for own in folder.iterdir()
        if not own.match(".*.partial" if own.is_file() else f".{_INSIDE}.*.partial")
    }


def require_vacant(folder: Path, advice: str = "Choose another --out, or remove it.") -> None:
    """Refuse an output folder that holds anything, or that cannot be made."""
    if folder.exists() and not (folder.is_dir() and not entries(folder)):
        raise InputError(f"{folder} already exists. {advice}")
    parent = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not parent.is_dir() or not os.access(parent, os.W_OK):
        raise InputError(f"{folder} cannot be made: {parent} is not a writable folder.")


@contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """Yield a folder to fill, which becomes ``folder`` once it is whole."""
    require_vacant(folder)
    must_stay = folder.exists() and (os.path.ismount(folder) or folder.samefile(Path.cwd()))
    with (_filling if must_stay else replacing_folder)(folder) as partial:
        yield partial
        require_vacant(folder)  # Again: something else may have filled it meanwhile.


@contextmanager
def _filling(folder: Path) -> Iterator[Path]:
    """A mount point cannot be replaced, and a shell would lose its working directory."""
    with scratch_beside(folder / _INSIDE) as partial:
        yield partial
        for entry in sorted(partial.iterdir(), key=lambda own: own.suffix == ".json"):
            entry.rename(folder / entry.name)  # Records go last, since they mark it as whole.


def _set_aside(folder: Path) -> Path:
    return folder.with_name(f".{folder.name}.replaced")


def recover_folder(folder: Path) -> None:
    """Put a folder back if a crash came between the two renames of ``replacing_folder``."""
    folder = folder.resolve()
    if not folder.exists() and _set_aside(folder).is_dir():
        _set_aside(folder).rename(folder)


@contextmanager
def scratch_beside(folder: Path) -> Iterator[Path]:
    """Its lock tells a scratch folder in use from one that a killed process left, which goes."""
    prefix, suffix = f".{folder.name}.", ".partial"
    folder.parent.mkdir(parents=True, exist_ok=True)
    for earlier in folder.parent.glob(f"{glob.escape(prefix)}*{suffix}"):
        with suppress(OSError), FileLock(earlier / "lock", timeout=0):  # A time-out is an OSError.
            shutil.rmtree(earlier)
    with (
        tempfile.TemporaryDirectory(suffix, prefix, folder.parent, True) as scratch,
        FileLock(Path(scratch, "lock")),
    ):
        (empty := Path(scratch, "new")).mkdir()  # Beside the lock, so that it can be moved.
        yield empty


@contextmanager
def replacing_folder(folder: Path) -> Iterator[Path]:
    """Yield a folder to fill, which takes the place of ``folder`` once it is whole."""
    folder = folder.resolve()
    with scratch_beside(folder) as partial:
        yield partial
        try:
            if folder.exists():
                shutil.rmtree(_set_aside(folder), ignore_errors=True)
                folder.rename(_set_aside(folder))
            partial.rename(folder)
            shutil.rmtree(_set_aside(folder), ignore_errors=True)
        finally:
            recover_folder(folder)
