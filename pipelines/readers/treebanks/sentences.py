"""A file or folder of sentences with roles, as the rows of a table."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from pipelines.readers.folders import report_unread, visible_files
from pipelines.readers.treebanks.roles import is_role_file, read_roles
from rlnli.data.rows.row import Row
from rlnli.errors import InputError
from rlnli.support.files import Source, plain_name, require_file


def _gold_twin(file: Path) -> Path:
    return file.with_name(file.name.replace("auto_conll", "gold_conll"))


def role_files(path: Path) -> list[Path]:
    """OntoNotes and PropBank keep a file per document, in a tree of folders."""
    if not path.is_dir():
        require_file(path)
        return [path]
    files = list(filter(is_role_file, visible_files(path)))
    # CoNLL-2012 has each document twice, the second time with a machine's parses.
    gold = {file for file in files if "gold_conll" in file.name}
    files = [f for f in files if f in gold or _gold_twin(f) not in gold]
    if not files:
        raise InputError(f"{path} holds no .conll, .gold_conll or .conllu files.")
    report_unread(path, files, "files that are not CoNLL, or that have a gold_conll twin")
    return files


def sentence_rows(source: Source, encoding: str, notes: Counter[str]) -> Iterator[Row]:
    for file in role_files(source) if isinstance(source, Path) else [source]:
        for number, sentence in enumerate(read_roles(file, encoding, notes), start=1):
            identifier = sentence.id or f"{plain_name(file).name}:{number}"
            cells = [identifier, sentence.group, sentence.tokens, sentence.frames]
            yield Row(sentence.place, ("id", "group", "tokens", "srl"), cells)
