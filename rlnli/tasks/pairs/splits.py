"""The train and dev tables of a run on pairs, from the splits of a corpus."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from datasets import Dataset

from rlnli.data.ballots import renumbered
from rlnli.data.label_space import POSITIVE, LabelSpace
from rlnli.data.records import BALLOTS, MASS, MAX_LABELS, NO_LABEL, TEACHERS, per_text
from rlnli.data.tagging import read_provenance
from rlnli.data.targets import gold_and_mass, vote_shares
from rlnli.errors import InputError
from rlnli.metrics.rankings import question_numbers
from rlnli.support.wording import option
from rlnli.tasks.hold_out import hold_out
from rlnli.tasks.pairs import LabelTask
from rlnli.tasks.splits import Splits, table_of

_PER_TEXT = ("text", "tokens", "pos", "ner", "lemma", "tree", "srl")
_KEPT = [
    "id",
    "label",
    "votes",
    MASS,
    BALLOTS,
    "group",
    *(name + end for name in _PER_TEXT for end in ("", "_a", "_b")),
]


def _matrix(lists: pa.Array, width: int, fault: str) -> np.ndarray:
    """A split may have been changed since it was prepared, so its lists are checked."""
    values = pc.list_flatten(lists).to_numpy(zero_copy_only=False)
    if set(pc.list_value_length(lists).unique().to_pylist()) - {width} or not (values >= 0).all():
        raise InputError(fault)
    return values.reshape(-1, width)


def _teachers(answers: pa.Array, width: int) -> np.ndarray:
    """Add up the probabilities that each row has from its teachers."""
    lists = pc.struct_field(pc.list_flatten(answers), "probabilities")
    values = _matrix(lists, width, f"train: each of {TEACHERS} must have {width} probabilities.")
    sums = np.zeros((len(answers), width))
    rows = np.repeat(np.arange(len(answers)), pc.list_value_length(answers).fill_null(0))
    np.add.at(sums, rows, values)
    return sums


def _records(dataset: Dataset, labels: LabelSpace, split: str) -> pa.Table:
    """Return its rows with their labels in the run's order, to which they are matched by name."""
    table = table_of(dataset, [*_KEPT, TEACHERS] if split == "train" else _KEPT)
    names = dataset.features["label"].names
    places = [
        labels.names.index(name) if name in labels.names else labels.find(name) for name in names
    ]
    if None in places:
        raise InputError(
            f"{split} has the unknown label '{names[places.index(None)]}'. "
            f"The labels are: {', '.join(labels.names)}."
        )
    moves = np.eye(len(labels.names), dtype=np.int32)[
        np.array(places)
    ]  # (its labels, the run's labels)

    def in_order(matrix: np.ndarray) -> pa.Array:
        if places != list(range(len(labels.names))):
            matrix = matrix @ moves
        return pa.FixedSizeListArray.from_arrays(matrix.ravel(), len(labels.names))

    fault = f"{split}: each row's votes must be {len(names)} whole counts."
    votes = _matrix(table["votes"], len(names), fault)
    if votes.dtype.kind not in "iu":
        raise InputError(fault)
    gold = np.array([*places, NO_LABEL])[table["label"].fill_null(NO_LABEL).to_numpy()]
    columns = {"label": pa.array(gold), "votes": in_order(votes)}
    if MASS in table.column_names:
        fault = f"{split}: each row's {MASS} must be {len(names)} numbers."
        columns[MASS] = in_order(_matrix(table[MASS], len(names), fault))
    if TEACHERS in table.column_names:
        columns[TEACHERS] = in_order(_teachers(table[TEACHERS].combine_chunks(), len(names)))
    if places != list(range(len(names))) and BALLOTS in table.column_names:
        columns[BALLOTS] = renumbered(table[BALLOTS], np.array(places))
    return pa.table({name: table[name] for name in table.column_names} | columns)


def _scored(task: LabelTask, table: pa.Table, split: str) -> np.ndarray:
    """Mark the rows that a score counts. To rank, those are the right answers."""
    gold = table["label"].to_numpy()
    if not (gold != NO_LABEL).any():
        advice = ""
        if split == "dev":
            advice = f" Even a teacher's student needs some: prepare a labelled {option('dev')}."
        raise InputError(f"{split} has too few rows with a gold label.{advice}")
    if task.ranks and not (gold == POSITIVE).any():
        raise InputError(f"{split} has too few questions with a right answer.")
    return np.asarray(gold == POSITIVE if task.ranks else gold != NO_LABEL)


def pair_splits(task: LabelTask, train: Dataset, dev: Dataset | None, rule: str | None) -> Splits:
    labels = task.label_space(train.features["label"].names)
    if not 2 <= (count := len(labels.names)) <= MAX_LABELS:
        raise InputError(f"Training needs 2 to {MAX_LABELS:,} labels, and has {count:,}.")
    table = _records(train, labels, "train")
    if dev is None:
        table, dev_table = hold_out(
            table,
            table[per_text(table, "text")[0]].to_pylist(),
            labelled=_scored(task, table, "train"),
            ranks=task.ranks,
            either_order=task.either_order,
            rule=rule,
        )
        dev_table = dev_table.select([name for name in dev_table.column_names if name in _KEPT])
    else:
        dev_table = _records(dev, labels, "dev")
    if dev is None or task.ranks:  # Else teachers or tied votes may be all that train has.
        _scored(task, table, "train")
    _scored(task, dev_table, "dev")

    annotators = read_provenance(train.info.description)
    for column, record in read_provenance(None if dev is None else dev.info.description).items():
        if annotators.get(column, record).checksum != record.checksum:
            raise InputError(f"train and dev have {column} from different annotators.")
    votes = gold_and_mass(table)[1]
    voted = votes[votes.sum(axis=1) > 0]
    meaning = task.name.encode() if task.labels else b""
    return Splits(
        task.name,
        table,
        dev_table,
        list(labels.names),
        annotators,
        label_shares=vote_shares(voted).mean(axis=0).tolist() if len(voted) else None,
        corpora=sorted({Path(file["filename"]).parent.parent for file in train.cache_files}),
        meaning=meaning + question_numbers(dev_table).tobytes() if task.ranks else meaning,
    )
