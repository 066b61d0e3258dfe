"""``rlnli teach``: a model's probabilities for the training rows of a corpus."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from datasets import DatasetDict, Features

from annotators.cache import TEXTS_PER_COMMIT, AnnotationCache, open_cache
from annotators.teacher import Teacher
from rlnli.corpus.rewriting import Row, alone_with, rewrite_corpus, rows_of
from rlnli.corpus.storage import corpus_record, open_corpus
from rlnli.data.records import OPTIONAL_VOTES, TEACHERS
from rlnli.data.rows.labels import LabelRules, LabelSet
from rlnli.errors import InputError
from rlnli.saved.seen import Seen, pair_digests, read_seen, was_seen
from rlnli.support.cache import cache_folder
from rlnli.support.outputs import require_vacant
from rlnli.support.progress import progress_bar
from rlnli.tasks import task_named

logger = logging.getLogger(__name__)


@dataclass
class Teach:
    corpus: Path
    teacher: str
    out: Path | None = None
    temperature: float | None = None
    label_map: Sequence[str] = ()
    stanza: Path | None = None
    precision: str = "auto"

    def check(self) -> None:
        if self.temperature is not None and not 0 < self.temperature < float("inf"):
            raise InputError("--temperature must be above 0.")
        self._rules = LabelRules(self.label_map)
        if self.out and self.out.resolve() != self.corpus.resolve():
            require_vacant(self.out)

    def run(self) -> Iterator[str]:
        out = self.out or self.corpus
        with alone_with(out):
            record, corpus = corpus_record(self.corpus), open_corpus(self.corpus)
            if not record.labels or "train" not in corpus:
                raise InputError(f"{self.corpus} has no train split of pairs.")
            teacher = Teacher(self.teacher, self.temperature, self.stanza, self.precision)
            labels = LabelSet(record.labels, "See --label-map.", record.task)
            columns = self._columns(teacher, labels)
            seen, digest = read_seen(self.teacher), teacher.identity.digest
            _warn_of_leaks(seen, corpus)
            name, rows = f"{teacher.name} {digest[:8]}", len(corpus["train"])
            entry = {"model": name, "rows": rows, "temperature": teacher.temperature}
            teachers = record.model_dump()["teachers"]
            earlier = {teachers.pop(key)["model"] for key in teacher.identity.keys_in(teachers)}
            with open_cache(cache_folder() / "annotations.sqlite", {TEACHERS: teacher}) as cache:
                new = _ensure(cache, corpus)

                def taught() -> Iterator[tuple[str, Row]]:
                    for split, row in rows_of(corpus):
                        kept = [old for old in row.get(TEACHERS, []) if old["model"] not in earlier]
                        if split == "train":
                            stored = cache.get(TEACHERS, (row["text_a"], row["text_b"]))
                            shares = np.bincount(columns, teacher.softened(stored))
                            kept.append({"model": name, "probabilities": shares.tolist()})
                        yield split, row | {TEACHERS: kept}

                features = corpus["train"].features | {TEACHERS: OPTIONAL_VOTES[TEACHERS]}
                added = {"teachers": teachers | {digest: entry}}
                rewrite_corpus(
                    self.corpus,
                    out,
                    taught(),
                    Features(features),
                    lambda: added,
                    corpus,
                    [seen],
                    describer=task_named(record.task).corpus,
                )
        yield f"{rows:,} rows of train are model-labelled by {teacher.name}."
        yield f"It read {new:,} distinct pairs; the rest were in the cache."
        yield f"Wrote {out}. Its card is {out / 'README.md'}"

    def _columns(self, teacher: Teacher, labels: LabelSet) -> list[int]:
        """Return the corpus's label for each of the teacher's. Several may share one."""
        self._rules.declare(labels.names)
        place = f"The teacher {self.teacher}"
        columns = [labels.index(self._rules.name(name) or name, place) for name in teacher.labels]
        if lacking := [name for row, name in enumerate(labels.names) if row not in columns]:
            raise InputError(f"{place} has no label for '{lacking[0]}'. See --label-map.")
        return columns


def _warn_of_leaks(seen: Seen, corpus: DatasetDict) -> None:
    for split in sorted(corpus.keys() - {"train"}):
        if count := was_seen(seen, "train", pair_digests(corpus[split].data.table)).sum():
            logger.warning(
                f"Warning: the teacher was trained on {count:,} pairs of {split}, so scores "
                "there may flatter its student."
            )


def _ensure(cache: AnnotationCache, corpus: DatasetDict) -> int:
    rows = rows_of(DatasetDict(train=corpus["train"]), ["text_a", "text_b"])
    distinct = dict.fromkeys((row["text_a"], row["text_b"]) for _, row in rows)
    # Pairs of like length go together, so that a batch holds little padding.
    pairs, new = sorted(distinct, key=lambda pair: -sum(map(len, pair))), 0
    try:
        with progress_bar("Teaching", "pair", total=len(pairs)) as bar:
            for start in range(0, len(pairs), TEXTS_PER_COMMIT):
                chunk = pairs[start : start + TEXTS_PER_COMMIT]
                new += cache.ensure({TEACHERS: chunk}, quietly=True)
                bar.update(len(chunk))
    except KeyboardInterrupt as stop:
        raise KeyboardInterrupt("Run the same command again to go on.") from stop
    return new
