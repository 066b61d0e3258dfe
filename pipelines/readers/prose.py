"""Documents of plain prose: files, folders of them, or a corpus streamed from the hub."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from pipelines.readers.hub import is_hub_name, stream_texts
from rlnli.errors import InputError
from rlnli.files import plain_name, read_lines, require_file

logger = logging.getLogger(__name__)

_PROSE_SUFFIXES = (".txt", ".text", ".md")
_NOT_PROSE_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".parquet", ".pdf", ".epub", ".docx")


class Document(NamedTuple):
    id: str
    text: str


def _files_in(folder: Path) -> list[Path]:
    files = sorted(
        path
        for path in folder.rglob("*")
        if path.is_file() and not any(part[0] == "." for part in path.relative_to(folder).parts)
    )
    prose = [path for path in files if plain_name(path).suffix.lower() in _PROSE_SUFFIXES]
    kinds = ", ".join(_PROSE_SUFFIXES)
    if not prose:
        raise InputError(f"{folder} holds no {kinds} files. Name other files one by one.")
    if len(prose) < len(files):
        logger.warning(
            "%s: not reading %d files that are not %s.", folder, len(files) - len(prose), kinds
        )
    return prose


def find_prose(names: Sequence[str]) -> list[Path | str]:
    """Return files, and hub names as they are. A missing path is an error here and now."""
    found: list[Path | str] = []
    for name in names:
        path = Path(name).expanduser()
        if is_hub_name(name):
            found.append(name)
        elif path.is_dir():
            found += _files_in(path)
        elif plain_name(path).suffix.lower() in _NOT_PROSE_SUFFIXES:
            raise InputError(f"{path} is not plain prose. Save each document as a text file.")
        else:
            require_file(path)
            found.append(path)
    return found


def read_documents(
    sources: Sequence[Path | str], *, encoding: str, text_column: str
) -> Iterator[Document]:
    stems = Counter(plain_name(source).stem for source in sources if isinstance(source, Path))
    for source in sources:
        if isinstance(source, Path):
            # The id decides the split, so it leaves out where the file lies and how it is packed.
            stem = plain_name(source).stem
            name = stem if stems[stem] == 1 else f"{source.absolute().parent.name}/{stem}"
            yield Document(name, "".join(read_lines(source, encoding)))
        else:
            for number, text in enumerate(stream_texts(source, text_column), start=1):
                yield Document(f"{source}#{number}", text)
