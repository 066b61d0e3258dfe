"""Files that hold many documents: WikiExtractor's, and JSON Lines."""

import html
import re
from collections.abc import Iterator
from pathlib import Path

from pipelines.readers.tables.files import read_rows
from rlnli.errors import InputError, suggest
from rlnli.support.files import UNPACK, format_suffix, plain_name, read_lines, stored_size
from rlnli.support.limits import CHARACTERS_AT_ONCE

JSON_LINES_SUFFIXES = (".jsonl", ".ndjson")
_EXTRACTED_NAME = re.compile(r"wiki_\d+")
_OPENING = re.compile(r"<doc(\s.*)?>")
_ATTRIBUTE = re.compile(r'\b(id|url)="([^"]+)"')
Article = tuple[str, str]  # Its name and its text.


def is_extracted(path: Path) -> bool:
    """WikiExtractor gives its files no suffix."""
    return bool(_EXTRACTED_NAME.fullmatch(plain_name(path).name))


def _paragraph_a_line(text: str) -> str:
    return html.unescape(text).replace("\n", "\n\n")


def _tagged(path: Path, name: str, encoding: str) -> Iterator[Article]:
    lines: list[str] = []
    article, opened, size, stored = "", 0, 0, stored_size(path)
    for number, line in enumerate(read_lines(path, encoding), start=1):
        if opening := _OPENING.fullmatch(line.strip()):
            if opened:
                break
            stated = dict(_ATTRIBUTE.findall(opening[0]))
            article = stated.get("url") or f"{name}/{stated.get('id', number)}"
            lines, opened, size = [], number, 0
        elif not opened and line.strip():
            raise InputError(f"{path}, line {number}: text outside <doc> and </doc>.")
        elif line.strip() == "</doc>":
            yield article, _paragraph_a_line("".join(lines))
            opened = 0
        elif opened:
            lines.append(line)
            size += len(line)
            CHARACTERS_AT_ONCE.check(path, size, stored, UNPACK)
    if opened:
        raise InputError(f"{path}, line {opened}: this <doc> has no </doc>. Is the file whole?")


def _objects(path: Path, name: str, encoding: str, column: str) -> Iterator[Article]:
    rows = read_rows(path, encoding=encoding, check_header=lambda *_: None)
    for number, row in enumerate(rows, start=1):
        item = dict(zip(row.columns, row.values, strict=True))
        if column not in item:
            hint = suggest(column, item)
            raise InputError(f"{row.place}: no key '{column}'. See --text-column. {hint}")
        if not isinstance(item[column], str | None):
            raise InputError(f"{row.place}: '{column}' holds no text.")
        text = item[column] or ""
        article = str(item.get("url") or f"{name}/{item.get('id') or number}")
        try:
            (article + text).encode()
        except UnicodeEncodeError as error:
            raise InputError(f"{row.place}: half of a Unicode surrogate pair.") from error
        yield article, _paragraph_a_line(text) if is_extracted(path) else text


def read_articles(path: Path, name: str, encoding: str, column: str) -> Iterator[Article] | None:
    """Return a file's documents, or nothing if the file is itself one. ``name`` is the file's."""
    start = next((line.strip() for line in read_lines(path, encoding) if line.strip()), "")
    if _OPENING.fullmatch(start):
        return _tagged(path, name, encoding)
    if format_suffix(path) in JSON_LINES_SUFFIXES or start.startswith('{"'):
        return _objects(path, name, encoding, column)
    return None
