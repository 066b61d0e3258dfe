"""``rlnli prepare --task span``: questions on passages, into a corpus that holds each text once."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from pipelines.readers.tables.questions import read_questions
from pipelines.sources.hub import hub_splits, is_hub_name
from pipelines.sources.inputs import file_name
from rlnli.corpus.splitting import Splitter, check_split, corpus_overlap
from rlnli.corpus.storage import describe_corpus, write_corpus
from rlnli.data.passages import PASSAGE_FEATURES, Question, answered_passages
from rlnli.data.rows.options import ReadOptions
from rlnli.data.rows.questions import questions_in
from rlnli.data.rows.tables import table_of
from rlnli.errors import InputError
from rlnli.support.files import require_file
from rlnli.support.outputs import require_vacant
from rlnli.support.progress import progress_bar


@dataclass
class PrepareSpans:
    out: Path
    name: str | None
    files: dict[str, list[Path]]  # By split.
    options: ReadOptions
    split: str | None = None
    seed: int = 0

    def check(self) -> None:
        given = [split for split, paths in self.files.items() if paths]
        if not (is_hub_name(self.name) if self.name else given):
            raise InputError(
                "With --task span, name hf:OWNER/NAME, or else give files with --train, --dev and "
                "--test."
            )
        if not self.name:  # Else the flags name its splits.
            for path in chain(*self.files.values()):
                require_file(path)
            check_split(self.split, given)

    def _inputs(self) -> Iterator[tuple[str, str, Iterator[Question]]]:
        """Yield each source's split, its name and its questions."""
        if self.name:
            for split, name, dataset in hub_splits(self.name, self.files):
                yield (
                    split,
                    name,
                    questions_in(table_of(dataset, name), self.options, labelled=True),
                )
            return
        for split, paths in self.files.items():
            for index, path in enumerate(paths):
                options = self.options.of(split, index)
                questions = read_questions(path, options, labelled=True)
                yield split, file_name(path, options), questions

    def run(self) -> Iterator[str]:
        require_vacant(self.out)
        inputs = list(self._inputs())
        check_split(self.split, [split for split, *_ in inputs])
        notes: dict[str, Counter[str]] = defaultdict(Counter)
        passages = {}
        for split in dict.fromkeys(split for split, *_ in inputs):
            questions = chain(*(own for of, _, own in inputs if of == split))
            reading = progress_bar(f"Reading {split}", "question", questions)
            passages[split] = answered_passages(reading, notes[split])
            # A published test split often hides its answers.
            if not passages[split] and (split == "train" or not self.name):
                raise InputError(f"{split} has no question with an answer.")
        splitter = Splitter(self.split, self.seed)
        for split, rows in passages.items():
            for row in rows:
                size = len(row["questions"])
                splitter.add(split, row["text"], row["group"], name=row["text"], size=size)
        splitter.place()
        records = (
            (splitter.split_of(split, row["text"]), row)
            for split in passages
            for row in passages[split]
        )
        sources = [f"{split}: {name}" for split, name, _ in inputs]
        record = write_corpus(
            self.out, records, features=PASSAGE_FEATURES, sources=sources, notes=notes
        )
        yield from corpus_overlap(self.out)
        yield from describe_corpus(self.out, record)
