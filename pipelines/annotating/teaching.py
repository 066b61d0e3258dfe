"""Adding a model's probabilities to the training rows of a corpus."""

import logging
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from datasets import DatasetDict, Features

from annotators.cache import AnnotationCache, open_cache
from annotators.teacher import Teacher
from annotators.workers import Workers
from rlnli.corpus.rewriting import Row, alone_with, rewrite_corpus, rows_of
from rlnli.corpus.storage import corpus_record, open_corpus
from rlnli.data.label_space import LabelSpace
from rlnli.data.records import OPTIONAL_VOTES, TEACHERS
from rlnli.data.rows.labels import LabelRules
from rlnli.errors import InputError
from rlnli.saved.corpus_record import Teaching
from rlnli.saved.model_folder import from_unfinished_run
from rlnli.saved.seen import Seen, pair_digests, read_seen, was_seen
from rlnli.support.cache import cache_folder
from rlnli.support.launcher import Crew
from rlnli.tasks import task_named
from rlnli.tasks.pairs import LabelTask

logger = logging.getLogger(__name__)


def teach_corpus(
    source: Path, out: Path, teacher: Teacher, rules: LabelRules, crew: Crew | None = None
) -> tuple[int, int]:
    """Return the number of rows taught, and of distinct pairs that the cache lacked."""
    with alone_with(out):
        record, corpus = corpus_record(source), open_corpus(source)
        task = task_named(record.task)
        if not isinstance(task, LabelTask) or "train" not in corpus:
            raise InputError(f"{source} has no train split of pairs or texts.")
        if not teacher.reads(task.n_texts):
            held, read = ("single texts", "pairs")[:: 1 if task.n_texts == 1 else -1]
            advice = " An inference model sorts them with --zero-shot." if task.n_texts == 1 else ""
            raise InputError(f"{source} holds {held}, and the teacher reads {read}.{advice}")
        texts = task.corpus.schema.named("text")
        columns = _columns(teacher, task.label_space(record.labels), rules)
        seen, digest = read_seen(teacher.source), teacher.identity.digest
        _warn_of_leaks(seen, corpus)
        name, rows = f"{teacher.name} {digest[:8]}", len(corpus["train"])
        if from_unfinished_run(teacher.source):
            name += " (unfinished)"
        teachers = record.model_dump()["teachers"]
        earlier = {teachers.pop(key)["model"] for key in teacher.identity.keys_in(teachers)}
        teachers[digest] = Teaching(model=name, rows=rows, temperature=teacher.temperature)
        features = Features(corpus["train"].features | {TEACHERS: OPTIONAL_VOTES[TEACHERS]})
        workers = Workers(1, with_models=False, crew=crew)  # A teacher uses all its cores itself.
        with open_cache(
            cache_folder() / "annotations.sqlite", {TEACHERS: teacher}, workers
        ) as cache:
            new = _ensure(cache, corpus, texts)

            def taught() -> Iterator[tuple[str, Row]]:
                for split, row in rows_of(corpus):
                    kept = [old for old in row.get(TEACHERS, []) if old["model"] not in earlier]
                    if split == "train":
                        stored = cache.get(TEACHERS, [row[text] for text in texts])
                        shares = np.bincount(columns, teacher.softened(stored))
                        kept.append({"model": name, "probabilities": shares.tolist()})
                    yield split, row | {TEACHERS: kept}

            added = {"teachers": teachers}
            rewrite_corpus(corpus, out, task.corpus, features, taught(), lambda: added, seen)
    return rows, new


def _columns(teacher: Teacher, labels: LabelSpace, rules: LabelRules) -> list[int]:
    """Return the corpus's label for each of the teacher's. Several may share one."""
    rules.declare(labels.names)
    place, advice = f"The teacher {teacher.source}", "See --label-map."
    columns = [labels.index(rules.name(name) or name, place, advice) for name in teacher.labels]
    if lacking := [name for row, name in enumerate(labels.names) if row not in columns]:
        raise InputError(f"{place} has no label for '{lacking[0]}'. {advice}")
    return columns


def _warn_of_leaks(seen: Seen, corpus: DatasetDict) -> None:
    for split in sorted(corpus.keys() - {"train"}):
        if count := was_seen(seen, "train", pair_digests(corpus[split].data.table)).sum():
            logger.warning(
                f"Warning: the teacher was trained on {count:,} pairs of {split}, so scores "
                "there may flatter its student."
            )


def _ensure(cache: AnnotationCache, corpus: DatasetDict, texts: tuple[str, ...]) -> int:
    rows = rows_of(DatasetDict(train=corpus["train"]), list(texts))
    distinct = dict.fromkeys(tuple(row[text] for text in texts) for _, row in rows)
    # Pairs of like length go together, so that a batch holds little padding.
    pairs = sorted(distinct, key=lambda pair: -sum(map(len, pair)))
    return cache.ensure({TEACHERS: pairs}, unit="text")
