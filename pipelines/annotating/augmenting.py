"""A copy of a corpus with new, unlabelled rows in train, for a teacher to label."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pyarrow as pa
from scipy.stats import entropy

from pipelines.annotating.new_rows import RowMaker, Texts
from rlnli.corpus.building import write_corpus
from rlnli.corpus.corpus import Corpus
from rlnli.corpus.request import Records
from rlnli.corpus.rewriting import Row, rows_of
from rlnli.corpus.storage import corpus_record, open_corpus
from rlnli.data.records import (
    BALLOTS,
    MASS,
    NO_LABEL,
    SIDES,
    is_blank_text,
    per_text,
    text_columns,
    text_table,
)
from rlnli.data.rows.options import ReadOptions
from rlnli.data.sameness import comparable
from rlnli.data.tokenizer import MAX_TEXT_CHARACTERS
from rlnli.errors import InputError
from rlnli.saved.corpus_record import CorpusRecord
from rlnli.support.progress import progress_bar
from rlnli.tasks import task_named
from rlnli.tasks.hold_out import VERSION
from rlnli.tasks.pairs import LabelTask
from rlnli.tasks.pairs.predictor import Predictor
from rlnli.tasks.source import chunked, source_of

logger = logging.getLogger(__name__)

_MOST_BY_DEFAULT, _PER_ROW_BY_DEFAULT = 170_000, 8
_MINED_SHARE = 0.1
_CANDIDATES = 3  # For each row that a student chooses.
_TRIES = 5  # For each row wanted. A small corpus runs out of new ones.


def _texts(records: pa.Table) -> list[Texts]:
    columns = (records[name].to_pylist() for name in per_text(records, "text"))
    return list(zip(*columns, strict=True))


def _key(row: Texts) -> Texts:
    return tuple(map(comparable, row))


class _Novelty:
    """Lets a row pass once, unless the corpus has it or it would leak another split."""

    def __init__(self, train: Sequence[Texts], others: Sequence[Texts]) -> None:
        self._known = set(map(_key, train))
        held_out = set(map(_key, others))
        # In some corpora, train has most of the other splits' first texts already.
        self._firsts = {key[0] for key in held_out} - {key[0] for key in self._known}
        self._known |= held_out | {key[::-1] for key in held_out}

    def passing(self, rows: Iterable[Texts]) -> Iterator[Texts]:
        for row in rows:
            if any(is_blank_text(text) or len(text) > MAX_TEXT_CHARACTERS for text in row):
                continue
            if (key := _key(row)) not in self._known and self._firsts.isdisjoint(key):
                self._known.add(key)
                yield row


def _with_dev(corpus: Corpus) -> Corpus:
    """Take now the dev split that training would, so that no new row is made from it."""
    if "dev" in corpus:
        return corpus
    numbers = list(map(str, range(len(corpus["train"]))))
    numbered = corpus["train"].remove_columns("id").add_column("id", numbers)
    splits = task_named(corpus.task).training.splits(numbered, None, VERSION)
    parts = {
        name: corpus["train"].select(map(int, table["id"].to_pylist()), keep_in_memory=True)
        for name, table in (("train", splits.train), ("dev", splits.dev))
    }
    held = {name: part.flatten_indices(keep_in_memory=True) for name, part in parts.items()}
    return Corpus({**corpus, **held}, corpus.task)


def _mined_rows(path: Path, n_texts: int, seed: int) -> Iterator[Texts]:
    mined = open_corpus(path)
    if "train" not in mined or "text_b" not in mined["train"].column_names:
        raise InputError(f"{path} has no train split of pairs. Make one with 'rlnli mine'.")
    pairs = _texts(mined.tables["train"])
    return (pairs[at][:n_texts] for at in np.random.default_rng(seed).permutation(len(pairs)))


def _least_sure(rows: list[Texts], count: int, student: Predictor, task: LabelTask) -> list[Texts]:
    doubts: list[float] = []
    for chunk in chunked(progress_bar("Choosing", "row", rows, total=len(rows))):
        doubts += entropy(student.probabilities(text_table(chunk, task.corpus.schema)).T).tolist()
    return [rows[at] for at in np.sort(np.argsort(doubts, kind="stable")[::-1][:count])]


def _records(rows: Sequence[Texts], origin: str, n_labels: int) -> Iterator[tuple[str, Row]]:
    unlabelled = {"label": NO_LABEL, "votes": [0] * n_labels, MASS: [0] * n_labels, BALLOTS: []}
    for number, row in enumerate(rows, start=1):
        record = unlabelled | {"id": f"{origin}:{number}"}
        for side, text in zip(SIDES if len(row) == 2 else [""], row, strict=True):
            record |= text_columns(text, side)
        yield "train", record


def augment_corpus(
    source: Path,
    out: Path,
    *,
    count: int | None,
    mined: Path | None,
    student: Predictor | None,
    seed: int,
) -> CorpusRecord:
    record, corpus = corpus_record(source), open_corpus(source)
    task = task_named(record.task)
    if not isinstance(task, LabelTask) or "train" not in corpus:
        raise InputError(f"{source} has no train split of pairs or texts.")
    if record.annotations or record.teachers:
        raise InputError(f"{source} is annotated or taught already. Augment it before that.")
    if student:
        data = source_of(corpus, ReadOptions(), "train")
        data.records(task_named(student.fitted_to(data).task))  # Refuses the other shape.
    corpus = _with_dev(corpus)
    others = {split: _texts(table) for split, table in corpus.tables.items()}
    train = others.pop("train")
    novelty = _Novelty(train, list(chain(*others.values())))
    count = count or min(_MOST_BY_DEFAULT, _PER_ROW_BY_DEFAULT * len(train))

    from_prose = _mined_rows(mined, task.n_texts, seed) if mined else iter(())
    taken = list(islice(novelty.passing(from_prose), int(_MINED_SHARE * count)))
    wanted = count - len(taken)
    candidates = wanted * (_CANDIDATES if student else 1)
    new = islice(novelty.passing(islice(RowMaker(train, seed), _TRIES * candidates)), candidates)
    made = list(progress_bar("Making", "row", new, total=candidates))
    if student:
        made = _least_sure(made, wanted, student, task)
    if len(made) < wanted:
        logger.warning(
            f"The texts of train gave only {len(made) + len(taken):,} of {count:,} rows."
        )

    sources = [*record.sources, f"train: {len(made):,} unlabelled {task.unit} made from its own"]
    if mined:
        sources.append(f"train: {len(taken):,} unlabelled {task.unit} from {mined.name}")
    n_labels = len(record.labels)
    rows = chain(
        rows_of(corpus), _records(made, "made", n_labels), _records(taken, "mined", n_labels)
    )
    notes = {split: Counter(counts) for split, counts in record.notes.items()}
    records = Records(corpus["train"].features, rows, sources, notes)
    return write_corpus(out, records, task.name, task.corpus)
