"""Reading users' text files, and writing outputs so that a crash leaves no half of one."""

import bz2
import codecs
import gzip
import io
import json
import lzma
import os
import shutil
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from rlnli.errors import InputError, check_format_version

Source = Path | zipfile.Path

MAX_LINE_CHARACTERS = 50_000_000
_UNDECODABLE = "\udfff"  # A lone surrogate, which no decoder yields for valid input.
codecs.register_error("rlnli.mark", lambda error: (_UNDECODABLE, error.end))

_DECOMPRESSORS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}


def require_file(source: Source) -> None:
    if source.is_dir():
        raise InputError(f"{source} is a folder, and a file is needed.")
    if not source.exists():
        raise InputError(f"{source} does not exist.")
    if not source.is_file():
        raise InputError(f"{source} is not a regular file. Save it to a file first.")


def unzipped(source: Source) -> Source:
    """Return the only file in a zip archive, or any other source as it is."""
    if not isinstance(source, Path) or source.suffix.lower() != ".zip":
        return source
    require_file(source)
    try:
        archive = zipfile.ZipFile(source)
    except zipfile.BadZipFile as error:
        raise InputError(f"{source} is not a readable zip archive: {error}.") from error
    names = [name for name in archive.namelist() if name[-1] != "/" and "__MACOSX" not in name]
    if len(names) != 1:
        raise InputError(f"{source} holds {len(names)} files. Unpack it and name one of them.")
    return zipfile.Path(archive, names[0])


def plain_name(source: Source) -> Path:
    """Return a file's name without its compression suffix."""
    name = Path(source.name)
    return name.with_suffix("") if name.suffix.lower() in _DECOMPRESSORS else name


@contextmanager
def open_bytes(source: Source) -> Iterator[IO[bytes]]:
    """Open a plain or compressed file."""
    require_file(source)
    decompress = _DECOMPRESSORS.get(Path(source.name).suffix.lower())
    try:
        with unzipped(source).open("rb") as stream:
            yield decompress(stream) if decompress else stream
    except (OSError, EOFError, lzma.LZMAError, zlib.error, zipfile.BadZipFile) as error:
        raise InputError(f"{source} cannot be read: {error}.") from error


def read_lines(
    source: Source,
    encoding: str = "utf-8",
    *,
    remedy: str = "Name its encoding with --encoding.",
    newline: str | None = None,
) -> Iterator[str]:
    """Yield a file's lines, each with its line end as a plain newline unless ``newline`` is ""."""
    try:
        codec = codecs.lookup(encoding).name
    except LookupError as error:
        raise InputError(f"Unknown encoding '{encoding}'. Try cp1252 or utf-16.") from error
    with open_bytes(source) as stream:
        # Marking bad bytes, not raising at once, lets the error name their line.
        text = io.TextIOWrapper(
            stream, "utf-8-sig" if codec == "utf-8" else codec, "rlnli.mark", newline
        )
        number = 0
        try:
            while line := text.readline(MAX_LINE_CHARACTERS):
                number += 1
                if _UNDECODABLE in line or "\0" in line:
                    raise InputError(f"{source}, line {number}: not {encoding} text. {remedy}")
                if len(line) == MAX_LINE_CHARACTERS:
                    raise InputError(
                        f"{source}, line {number}: over {MAX_LINE_CHARACTERS:,} characters long."
                    )
                yield line
        except UnicodeError as error:
            raise InputError(f"{source}: not {encoding} text. {remedy}") from error


def read_json(path: Path) -> Any:
    require_file(path)
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is damaged: {error}.") from error


def read_versioned(path: Path, newest: int) -> dict[str, Any]:
    """Read a JSON record that rlnli stored, refusing a format that this release does not know."""
    record = read_json(path)
    check_format_version(record, newest, str(path))
    return record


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
    finally:
        partial.unlink(missing_ok=True)


def require_vacant(folder: Path, advice: str = "Choose another --out, or remove it.") -> None:
    """Refuse an output folder that holds anything, or that cannot be made."""
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise InputError(f"{folder} already exists. {advice}")
    parent = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not parent.is_dir() or not os.access(parent, os.W_OK):
        raise InputError(f"{folder} cannot be made: {parent} is not a writable folder.")


@contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """Yield a folder to fill, which becomes ``folder`` once it is whole."""
    require_vacant(folder)
    with replacing_folder(folder) as partial:
        yield partial
        require_vacant(folder)  # Again: something else may have filled it meanwhile.


def _set_aside(folder: Path) -> Path:
    return folder.with_name(f".{folder.name}.replaced")


def recover_folder(folder: Path) -> None:
    """Put a folder back if a crash came between the two renames of ``replacing_folder``."""
    folder = folder.resolve()
    if not folder.exists() and _set_aside(folder).is_dir():
        _set_aside(folder).rename(folder)


@contextmanager
def replacing_folder(folder: Path) -> Iterator[Path]:
    """Yield a folder to fill, which takes the place of ``folder`` once it is whole."""
    folder = folder.resolve()
    partial = folder.with_name(f".{folder.name}.{os.getpid()}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(parents=True)
    try:
        yield partial
        if folder.exists():
            shutil.rmtree(_set_aside(folder), ignore_errors=True)
            folder.rename(_set_aside(folder))
        partial.rename(folder)
        shutil.rmtree(_set_aside(folder), ignore_errors=True)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
        recover_folder(folder)
