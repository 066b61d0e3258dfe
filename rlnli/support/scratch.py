"""Private folders to write in, and what a killed process leaves of them.

A scratch folder is ``.NAME.RANDOM.partial``. It holds a lock, ``new`` for what is being written,
and ``old`` for the folder that this replaces.
"""

import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from rlnli.errors import InputError
from rlnli.support.wording import option

NEW, OLD = "new", "old"
_LOCK, _CONDEMNED, _INSIDE = "lock", "condemned", "rlnli"
_NAME = re.compile(r"\.(.+)\.[a-z0-9_]{8}\.partial")  # As tempfile makes them.


def is_scratch(path: Path) -> bool:
    return bool(_NAME.fullmatch(path.name)) and is_real_folder(path)


def is_real_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _scratches_of(target: Path) -> list[Path]:
    try:
        beside = sorted(target.parent.glob(".*.partial"))
    except OSError:
        return []
    return [path for path in beside if is_scratch(path) and path.name[1:-17] == target.name]


def _holds_the_only_copy(scratch: Path) -> bool:
    """``new`` leaves in the second rename of a swap, so with both here the swap is half done."""
    return is_real_folder(scratch / OLD) and (scratch / NEW).exists()


def standing_folder(folder: Path) -> Path:
    """Return the folder, or where it lies if a crash set it aside. This changes nothing."""
    if folder.exists():
        return folder
    place = folder.resolve()
    aside = [scratch / OLD for scratch in _scratches_of(place) if _holds_the_only_copy(scratch)]
    aside.append(place.with_name(f".{place.name}.replaced"))  # Where release 0.1 put it.
    return next(filter(is_real_folder, aside), folder)


def recover_folder(folder: Path) -> None:
    """Put back a folder that a crash set aside. Only a command that writes to it may call this."""
    if (aside := standing_folder(folder)) != folder:
        aside.rename(folder.resolve())


def _is_plain_file(path: Path) -> bool:
    """Appending to anything else could change a file elsewhere."""
    is_real = is_real_folder(path.parent) and path.is_file() and not path.is_symlink()
    return is_real and path.stat().st_nlink == 1


def _clear_abandoned(target: Path, mine: Path, resumed: str | None) -> None:
    """Its lock tells a scratch folder in use from one that a killed process left."""
    for scratch in _scratches_of(target):
        if scratch == mine:
            continue
        with suppress(OSError):  # A time-out is one too.
            with FileLock(scratch / _LOCK, timeout=0):
                if _holds_the_only_copy(scratch) and not target.exists():
                    (scratch / OLD).rename(target)
                if resumed and _is_plain_file(scratch / NEW / resumed):
                    (scratch / NEW / resumed).replace(mine / NEW / resumed)
                (scratch / _CONDEMNED).mkdir(exist_ok=True)  # Its maker may be about to lock it.
            scratch.rename(mine / scratch.name)
            shutil.rmtree(mine / scratch.name)


def _claim(target: Path) -> tuple[Path, FileLock]:
    while True:
        scratch = Path(tempfile.mkdtemp(".partial", f".{target.name}.", target.parent))
        lock = FileLock(scratch / _LOCK, timeout=0)
        # Each of these means that another writer took it for abandoned.
        with suppress(Timeout, FileNotFoundError, FileExistsError):
            lock.acquire()
            if not (scratch / _CONDEMNED).exists():
                (scratch / NEW).mkdir()
                return scratch, lock
        lock.release()


@contextmanager
def scratch_beside(target: Path, *, resumed: str | None = None) -> Iterator[Path]:
    """Yield an empty folder that no one else writes in, on the file system of ``target``.

    A file in it with the name ``resumed`` outlives a failure, and is there again on the next try.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch, lock = _claim(target)
    try:
        _clear_abandoned(target, scratch, resumed)
        yield scratch / NEW
    finally:
        lock.release()  # Windows, NFS and FUSE hold on to a file that is open.
        is_resumable = resumed and (scratch / NEW / resumed).exists()
        if not is_resumable and (target.exists() or not _holds_the_only_copy(scratch)):
            shutil.rmtree(scratch, ignore_errors=True)  # What stays goes on the next try.


@contextmanager
def sole_scratch_in(folder: Path) -> Iterator[Path]:
    """Yield a scratch folder inside ``folder``, unless another process has one there."""
    with scratch_beside(folder / _INSIDE) as scratch:
        if len(_scratches_of(folder / _INSIDE)) > 1:
            raise InputError(
                f"Another process is writing in {folder}. Choose another {option('out')}."
            )
        yield scratch
