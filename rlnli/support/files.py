"""Reading users' text files, plain or packed, and JSON."""

import bz2
import codecs
import gzip
import io
import json
import logging
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import IO, Any

from rlnli.errors import InputError
from rlnli.support.limits import BYTES, CHARACTERS_AT_ONCE, LINES, MAX_LINE_CHARACTERS
from rlnli.support.wording import option

logger = logging.getLogger(__name__)

Source = Path | zipfile.Path

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
PARQUET_SUFFIXES = (".parquet", ".pq")
UNPACK = "unpack it first"
_CHUNK = 1 << 20
_MEASURED_BYTES = (
    20_000_000  # Of a packed file. Past them it is no small one, and is left to stream.
)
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


def stored_size(source: Source) -> int:
    """Return the bytes that a file takes on disk, or in its archive."""
    source = unzipped(source)
    if isinstance(source, Path):
        return source.stat().st_size
    stated = source.root.getinfo(source.at).compress_size
    return min(stated, _state(source)[1])


def _state(source: Source) -> tuple[str, int, int]:
    """Identify a file's content, for what is remembered of it."""
    status = (source if isinstance(source, Path) else Path(str(source.root.filename))).stat()
    return str(source), status.st_size, status.st_mtime_ns


@lru_cache(maxsize=64)
def _measure(source: Source, _: object) -> None:
    """Unpack a file and keep nothing, so that a bomb is refused before any of it is parsed."""
    member = unzipped(source)
    decompress = _DECOMPRESSORS.get(Path(source.name).suffix.lower())
    if isinstance(member, zipfile.Path):
        stated = member.root.getinfo(member.at).file_size
        BYTES.check(source, stated, stored_size(member), UNPACK)
    stored, size, lines = min(stored_size(member), _MEASURED_BYTES), 0, 0
    if not decompress and (isinstance(member, Path) or stored == _MEASURED_BYTES):
        return
    with member.open("rb") as packed:
        stream = decompress(packed) if decompress else packed
        while chunk := stream.read(_CHUNK):
            size += len(chunk)
            lines += chunk.count(b"\n") + chunk.count(b"\r") - chunk.count(b"\r\n")
            BYTES.check(source, size, stored, UNPACK)
            LINES.check(source, lines, stored, UNPACK)
            if decompress and packed.tell() > _MEASURED_BYTES:
                return


@contextmanager
def open_bytes(source: Source) -> Iterator[IO[bytes]]:
    """Open a plain or compressed file."""
    require_file(source)
    decompress = _DECOMPRESSORS.get(Path(source.name).suffix.lower())
    try:
        try:
            _measure(source, _state(source))
        except RuntimeError as error:  # zipfile's word for a password, or a method that it lacks.
            raise OSError(error) from error
        with unzipped(source).open("rb") as stream:
            yield decompress(stream) if decompress else stream
    except (OSError, EOFError, lzma.LZMAError, zlib.error, zipfile.BadZipFile) as error:
        raise InputError(f"{source} cannot be read: {error}.") from error


@lru_cache(maxsize=64)
def _is_plainly_utf8(source: Source, codec: str, _: object) -> bool:
    """Tell a file that ``codec`` would garble. Text in others is not valid UTF-8 by chance."""
    decoder = codecs.getincrementaldecoder("utf-8")()
    differs = codec.startswith(("utf-16", "utf-32"))  # The rest agree with UTF-8 on ASCII.
    with open_bytes(source) as stream:
        try:
            while chunk := stream.read(_CHUNK):
                if "\0" in decoder.decode(chunk):
                    return False
                differs = differs or not chunk.isascii()
            decoder.decode(b"", final=True)
        except UnicodeDecodeError:
            return False
    if differs:
        logger.info("%s is UTF-8, so it is not read as %s, which would garble it.", source, codec)
    return differs


def _codec(source: Source, encoding: str) -> str:
    try:
        codec = codecs.lookup(encoding).name
        "".encode(codec)  # There are codecs, such as hex, that are not for text.
    except LookupError as error:
        raise InputError(f"Unknown encoding '{encoding}'. Try cp1252 or utf-16.") from error
    require_file(source)
    if codec in ("utf-8", "utf-8-sig") or _is_plainly_utf8(source, codec, _state(source)):
        return "utf-8-sig"
    return codec


def read_lines(
    source: Source,
    encoding: str = "utf-8",
    *,
    remedy: str | None = None,
    newline: str | None = None,
) -> Iterator[str]:
    """Yield a file's lines, each with its line end as a plain newline unless ``newline`` is ""."""
    codec = _codec(source, encoding)
    remedy = remedy or f"Name its encoding with {option('encoding')}."
    with open_bytes(source) as stream:
        stored = stored_size(source)
        longest = min(MAX_LINE_CHARACTERS, CHARACTERS_AT_ONCE.most(stored) + 1)
        # Marking bad bytes, not raising at once, lets the error name their line.
        text = io.TextIOWrapper(stream, codec, "rlnli.mark", newline)
        number = 0
        try:
            while line := text.readline(longest):
                number += 1
                if _UNDECODABLE in line or "\0" in line:
                    sign = "" if _UNDECODABLE in line else " It has a NUL byte, as UTF-16 does."
                    raise InputError(
                        f"{source}, line {number}: not {encoding} text.{sign} {remedy}"
                    )
                if len(line) == longest:
                    place = f"{source}, line {number}"
                    CHARACTERS_AT_ONCE.check(place, longest, stored, UNPACK)
                    raise InputError(f"{place}: over {MAX_LINE_CHARACTERS:,} characters long.")
                yield line
        except UnicodeError as error:
            raise InputError(f"{source}: not {encoding} text. {remedy}") from error


def read_text(source: Source, encoding: str = "utf-8") -> str:
    """Return a whole file, for what cannot be read a line at a time."""
    require_file(source)
    lines, size, stored = [], 0, stored_size(source)
    for line in read_lines(source, encoding):
        size += len(line)
        CHARACTERS_AT_ONCE.check(source, size, stored, UNPACK)
        lines.append(line)
    return "".join(lines)


def read_json(path: Path, **options: Any) -> Any:
    require_file(path)
    try:
        return json.loads(path.read_bytes(), **options)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is damaged: {error}.") from error


def read_object(path: Path) -> dict[str, Any]:
    if not isinstance(found := read_json(path), dict):
        raise InputError(f"{path} is damaged: it holds no JSON object.")
    return found
