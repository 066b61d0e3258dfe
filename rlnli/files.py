"""Reading users' text files, and the records that rlnli stored."""

import bz2
import codecs
import gzip
import io
import json
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, NoReturn

from rlnli.errors import InputError, check_format_version

Source = Path | zipfile.Path

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
PARQUET_SUFFIXES = (".parquet", ".pq")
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


def format_suffix(source: Source) -> str:
    """Return the suffix that tells a file's format, however the file is packed."""
    return plain_name(unzipped(source)).suffix.lower()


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
        "".encode(codec)  # There are codecs, such as hex, that are not for text.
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
                    sign = "" if _UNDECODABLE in line else " It has a NUL byte, as UTF-16 does."
                    raise InputError(
                        f"{source}, line {number}: not {encoding} text.{sign} {remedy}"
                    )
                if len(line) == MAX_LINE_CHARACTERS:
                    raise InputError(
                        f"{source}, line {number}: over {MAX_LINE_CHARACTERS:,} characters long."
                    )
                yield line
        except UnicodeError as error:
            raise InputError(f"{source}: not {encoding} text. {remedy}") from error


def read_json(path: Path, **options: Any) -> Any:
    require_file(path)
    try:
        return json.loads(path.read_bytes(), **options)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is damaged: {error}.") from error


class _Stored(dict[str, Any]):
    def __init__(self, path: Path, items: dict[str, Any]) -> None:
        super().__init__(items)
        self._path = path

    def __missing__(self, key: str) -> NoReturn:
        raise InputError(f"{self._path} is damaged: it lacks '{key}'.")


def read_record(path: Path) -> dict[str, Any]:
    """Read a JSON object that rlnli stored. Asking for a key that it lacks names the file."""
    record = read_json(path, object_hook=lambda items: _Stored(path, items))
    if not isinstance(record, dict):
        raise InputError(f"{path} is damaged: it holds no JSON object.")
    return record


def read_versioned(path: Path, newest: int) -> dict[str, Any]:
    """Refuse a record whose format this release does not know."""
    record = read_record(path)
    check_format_version(record, newest, str(path))
    return record
