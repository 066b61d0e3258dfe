"""``rlnli prepare --task srl``: files of sentences with roles, into a corpus."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pipelines.readers.treebanks.roles import RoleSentence, read_roles
from pipelines.readers.treebanks.sentences import role_files
from pipelines.sources.downloads import ROLE_CORPORA, fetch
from rlnli.corpus.splitting import Splitter, check_split, corpus_overlap
from rlnli.corpus.storage import describe_corpus, write_corpus
from rlnli.data.records import ROLE_FEATURES
from rlnli.data.rows.options import ReadOptions
from rlnli.errors import InputError
from rlnli.support.files import plain_name
from rlnli.support.outputs import require_vacant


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
