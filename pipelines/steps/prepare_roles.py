"""``rlnli prepare --task srl``: files of sentences with roles, into a corpus."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pipelines.readers.folders import report_unread, visible_files
from pipelines.readers.treebanks.roles import RoleSentence, is_role_file, read_roles
from pipelines.sources.downloads import ROLE_CORPORA, fetch
from rlnli.corpus.splitting import Splitter, check_split, corpus_overlap
from rlnli.corpus.storage import describe_corpus, write_corpus
from rlnli.data.records import ROLE_FEATURES
from rlnli.data.rows.options import ReadOptions
from rlnli.errors import InputError
from rlnli.support.files import plain_name, require_file
from rlnli.support.outputs import require_vacant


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


def _text(sentence: RoleSentence) -> str:
    return " ".join(sentence.tokens).lower()


@dataclass
class PrepareRoles:
    out: Path
    name: str | None
    files: dict[str, list[Path]]  # By split.
    options: ReadOptions = field(default_factory=ReadOptions)
    split: str | None = None
    seed: int = 0

    def check(self) -> None:
        given = [split for split, paths in self.files.items() if paths]
        if bool(self.name) == bool(given) or (self.name and self.name not in ROLE_CORPORA):
            raise InputError(
                f"With --task srl, name {', '.join(ROLE_CORPORA)}, or else give files with "
                "--train, --dev and --test."
            )
        for path in (path for split in given for path in self.files[split]):
            role_files(path)
        check_split(self.split, list(ROLE_CORPORA[self.name]) if self.name else given)

    def run(self) -> Iterator[str]:
        require_vacant(self.out)
        if self.name:
            self.files = {split: [fetch(file)] for split, file in ROLE_CORPORA[self.name].items()}
        splitter = Splitter(self.split, self.seed)
        if self.split:
            for split in self.files:
                for _, sentence in self._read(split, Counter()):
                    splitter.add(split, _text(sentence), sentence.group, name=_text(sentence))
        splitter.place()
        notes: dict[str, Counter[str]] = defaultdict(Counter)

        def records() -> Iterator[tuple[str, dict[str, Any]]]:
            for split in self.files:
                for default_id, sentence in self._read(split, notes[split]):
                    yield splitter.split_of(split, _text(sentence)), sentence.record(default_id)

        sources = [
            f"{split}: {plain_name(path).name}"
            for split in self.files
            for path in self.files[split]
        ]
        record = write_corpus(
            self.out, records(), features=ROLE_FEATURES, sources=sources, notes=notes
        )
        yield from corpus_overlap(self.out)
        yield from describe_corpus(self.out, record)

    def _read(self, split: str, notes: Counter[str]) -> Iterator[tuple[str, RoleSentence]]:
        for index, path in enumerate(self.files[split]):
            predicates, encoding = 0, self.options.of(split, index).encoding
            for file in role_files(path):
                for number, sentence in enumerate(read_roles(file, encoding, notes), start=1):
                    predicates += len(sentence.frames)
                    yield f"{plain_name(file).name}:{number}", sentence
            if not predicates:
                raise InputError(
                    f"{path} has no predicate. It needs role columns such as (ARG0* *) (V*), or "
                    "those of Universal Propositions."
                )
