"""Documents to mine: files of prose, articles or CoNLL-U, folders of them, or a hub corpus."""

import logging
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from annotators.markers.trees import Paragraph, sentence_text
from annotators.syntax import Word
from pipelines.readers.articles import JSON_LINES_SUFFIXES, is_extracted, read_articles
from pipelines.readers.folders import files_of_kind, has_suffix, report_unread, visible_files
from pipelines.readers.hub import is_hub_name, stated_size, stream_texts
from pipelines.readers.treebanks.conll import FIRST_CONLLU_WORD, read_conllu
from pipelines.readers.treebanks.stanza_data import CONLLU_SUFFIXES
from rlnli.errors import InputError
from rlnli.support.files import plain_name, read_text, require_file, stored_size
from rlnli.support.progress import progress_bar

logger = logging.getLogger(__name__)

_PROSE_SUFFIXES = (".txt", ".text", ".md")
_NOT_PROSE_SUFFIXES = (".csv", ".tsv", ".json", ".parquet", ".pdf", ".epub", ".docx")


class Document(NamedTuple):
    id: str
    text: str
    trees: Sequence[Paragraph] | None = None


def is_conllu(source: Path | str) -> bool:
    return isinstance(source, Path) and has_suffix(source, CONLLU_SUFFIXES)


def _documents_in(folder: Path) -> list[Path]:
    """Take one kind only: the text files beside a treebank may be its own sentences over again."""
    files = visible_files(folder)
    if any(map(is_extracted, files)):
        chosen = [path for path in files if is_extracted(path) or has_suffix(path, _PROSE_SUFFIXES)]
        report_unread(folder, chosen, "files that are not WikiExtractor's or text")
    else:
        chosen = files_of_kind(folder, _PROSE_SUFFIXES, CONLLU_SUFFIXES, JSON_LINES_SUFFIXES)
    if not is_conllu(chosen[0]) and any(map(is_conllu, files)):
        logger.warning("%s: to mine its .conllu files instead of its prose, name them.", folder)
    return chosen


def find_prose(names: Sequence[str]) -> list[Path | str]:
    """Return files, and hub names as they are. A missing path is an error here and now."""
    found: list[Path | str] = []
    for name in names:
        path = Path(name).expanduser()
        if is_hub_name(name):
            found.append(name)
        elif path.is_dir():
            found += _documents_in(path)
        elif has_suffix(path, _NOT_PROSE_SUFFIXES):
            raise InputError(
                f"{path} is not plain prose. Save each document as a text file, or all of them as "
                "JSON Lines in a .jsonl file."
            )
        else:
            require_file(path)
            found.append(path)
    return found


def _in_bytes(size: float) -> str:
    return tqdm.format_sizeof(size, "B")


def describe_amount(sources: Sequence[Path | str], limit: int | None) -> str:
    """Say how much there is to read, without reading it."""
    parts = []
    if files := [source for source in sources if isinstance(source, Path)]:
        size = _in_bytes(sum(map(stored_size, files)))
        parts.append(f"{len(files):,} file{'s' if len(files) > 1 else ''} ({size} on disk)")
    for name in (source for source in sources if isinstance(source, str)):
        amount = "its card states no size"
        if stated := stated_size(name):
            rows, total = stated
            amount = f"{rows:,} documents, {_in_bytes(total)}"
            if limit and limit < rows:
                amount += f"; about {_in_bytes(total * limit / rows)} will be read"
        parts.append(f"{name} ({amount})")
    if limit:
        return f"Reading up to {limit:,} documents of {' and '.join(parts)}."
    return f"Reading all of {' and '.join(parts)}. --max-documents reads less."


def _treebank_parts(path: Path, encoding: str) -> Iterator[tuple[str, list[list[list[Word]]]]]:
    """Yield each document's own id, which may be empty, and its paragraphs."""
    stated_id = ""
    paragraphs: list[list[list[Word]]] = []
    for sentence in read_conllu(path, encoding):
        starts = {key.partition(" ")[0]: value for key, value in sentence.comments.items()}
        if "newdoc" in starts:
            if paragraphs:
                yield stated_id, paragraphs
            stated_id, paragraphs = starts["newdoc"], []
        if "newpar" in starts or not paragraphs:
            paragraphs.append([])
        paragraphs[-1].append(sentence.words)
    if not paragraphs:
        raise InputError(f"{path} holds no sentences.")
    yield stated_id, paragraphs


def _treebank_documents(path: Path, name: str, encoding: str) -> Iterator[Document]:
    seen: Counter[str] = Counter()
    for stated_id, trees in _treebank_parts(path, encoding):
        # Parsers number the documents of each file anew, so an id alone may not tell them apart.
        document = name if stated_id in ("", name) else f"{name}/{stated_id}"
        seen[document] += 1
        text = "\n\n".join(" ".join(map(sentence_text, paragraph)) for paragraph in trees)
        if seen[document] > 1:
            document += f"#{seen[document]}"
        yield Document(document, text, trees)


def _prose(path: Path, encoding: str) -> str:
    text = read_text(path, encoding)
    if found := FIRST_CONLLU_WORD.search(text):
        line = text.count("\n", 0, found.start()) + 1
        raise InputError(f"{path}, line {line}: this is CoNLL-U. End the file's name in .conllu.")
    return text


def read_documents(
    sources: Sequence[Path | str],
    encodings: Mapping[Path, str] | None = None,
    text_column: str = "text",
) -> Iterator[Document]:
    """``encodings`` go by the files and folders that were named."""
    encodings = encodings or {}
    stems = Counter(plain_name(source).stem for source in sources if isinstance(source, Path))
    seen: Counter[str] = Counter()
    for source in progress_bar("Reading", "file", sources, hidden=len(sources) == 1):
        if isinstance(source, Path):
            # The id decides the split, so it leaves out where the file lies and how it is packed.
            stem = plain_name(source).stem
            name = stem if stems[stem] == 1 else f"{source.absolute().parent.name}/{stem}"
            codec = next(
                (encodings[p] for p in (source, *source.parents) if p in encodings), "utf-8"
            )
            if is_conllu(source):
                yield from _treebank_documents(source, name, codec)
            elif articles := read_articles(source, name, codec, text_column):
                for article, text in articles:
                    seen[article] += 1
                    is_first = seen[article] == 1
                    yield Document(article if is_first else f"{article}#{seen[article]}", text)
            else:
                yield Document(name, _prose(source, codec))
        else:
            for number, text in enumerate(stream_texts(source, text_column), start=1):
                yield Document(f"{source}#{number}", text)
