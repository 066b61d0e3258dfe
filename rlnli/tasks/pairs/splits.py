"""The train and dev tables of a run, from whatever data sets the caller has."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from datasets import ClassLabel, Dataset

from rlnli.data.pair_tasks import (
    POSITIVE,
    TASK_LABELS,
    PairTask,
    check_task,
    label_indices,
    read_task,
)
from rlnli.data.records import MAX_LABELS, NO_LABEL, SIDES, TEACHERS, check_text
from rlnli.data.tagging import Provenance, read_provenance
from rlnli.data.tokenizer import tokenize
from rlnli.errors import InputError
from rlnli.metrics.rankings import question_numbers
from rlnli.tasks.hold_out import VERSION, hold_out

_NO_LABEL_VALUES = (None, "", "-", "-1", NO_LABEL)
_TEXT_NAMES = {
    "a": ("text_a", "premise", "sentence1", "question1", "question"),
    "b": ("text_b", "hypothesis", "sentence2", "question2", "answer"),
}
_PER_TEXT = ("tokens", "pos", "ner", "lemma", "tree", "srl")
_KEPT = ["group", *(f"{name}_{side}" for name in _PER_TEXT for side in SIDES)]


@dataclass(frozen=True)
class Splits:
    train: pa.Table
    dev: pa.Table
    labels: list[str]
    annotators: dict[str, Provenance] = field(default_factory=dict)  # By column.
    task: PairTask = "nli"
    corpora: Sequence[Path] = ()  # The folders that train was read from.
    hold_out_version: str | None = None  # Of the rule that takes a missing dev from train.

    def fingerprint(self, annotations: Collection[str] = (), *, raw: bool = False) -> str:
        """Digest the data, however Arrow has chunked it. Trees, roles and text count if read."""
        unread = {f"{n}_{side}" for n in ("tree", "srl") if n not in annotations for side in SIDES}
        unread |= set() if raw else {f"text_{side}" for side in SIDES}
        digest = hashlib.sha256(repr(self.labels).encode())
        if self.task != "nli":  # Runs from before there were tasks must still resume.
            digest.update(self.task.encode())
        if self.task == "ranking":
            digest.update(question_numbers(self.dev).tobytes())
        for table in (self.train, self.dev):
            for name in sorted(set(table.column_names) - {"group", *unread}):
                for start in range(0, len(table), 10_000):
                    digest.update(repr(table[name].slice(start, 10_000).to_pylist()).encode())
        return digest.hexdigest()


def table_of(dataset: Dataset, names: Sequence[str]) -> pa.Table:
    """Return those of the columns that it has, in the order of rows that the data set shows."""
    dataset = dataset.select_columns([name for name in names if name in dataset.column_names])
    # A shuffled data set comes as one Arrow chunk per row, which costs far more than the row.
    pieces = dataset.with_format("arrow").iter(10_000)
    return pa.concat_tables(
        piece.combine_chunks() if piece.column(0).num_chunks > 20 else piece for piece in pieces
    )


def _label_values(dataset: Dataset) -> list[Any]:
    """Return each row's label, with NaN, the blank of pandas, as None."""
    values = table_of(dataset, ["label"])["label"].to_pylist()
    return [value if value == value else None for value in values]


def _label_names(dataset: Dataset) -> list[str]:
    feature = dataset.features["label"]
    if isinstance(feature, ClassLabel):
        return list(feature.names)
    return [str(value) for value in sorted(set(_label_values(dataset)) - {*_NO_LABEL_VALUES})]


def _label_index(name: str, labels: list[str], task: PairTask) -> int | None:
    if task in TASK_LABELS:
        return label_indices(task).get(name.strip().lower())
    return labels.index(name) if name in labels else None


def _gold(dataset: Dataset, labels: list[str], task: PairTask, split: str) -> pa.Array:
    feature = dataset.features["label"]
    indices: dict[Any, int] = dict.fromkeys(_NO_LABEL_VALUES, NO_LABEL)
    values = _label_values(dataset)
    for value in [value for value in dict.fromkeys(values) if value not in indices]:
        name = feature.int2str(value) if isinstance(feature, ClassLabel) else str(value)
        index = _label_index(name, labels, task)
        if index is None:
            others = ", or 0 and 1, or False and True" if task in TASK_LABELS else ""
            raise InputError(
                f"{split}, row {values.index(value) + 1}: unknown label '{name}'. "
                f"The labels are: {', '.join(labels)}{others}."
            )
        indices[value] = index
    return pa.array([indices[value] for value in values], pa.int64())


def _votes(
    dataset: Dataset, table: pa.Table, labels: list[str], task: PairTask, split: str
) -> pa.Array:
    if "votes" not in table.column_names:
        return pa.array([[0] * len(labels)] * len(table), pa.list_(pa.int32()))
    feature, votes = dataset.features["label"], table["votes"]
    names = feature.names if isinstance(feature, ClassLabel) else []
    order, in_order = [_label_index(name, labels, task) for name in names], [*range(len(labels))]
    is_reversed = task in TASK_LABELS and order == in_order[::-1]
    if order != in_order and not is_reversed:
        raise InputError(
            f"{split}: votes are counts in the labels' order, so 'label' must be a "
            "datasets.ClassLabel, the same in train and dev."
        )
    are_counts = (
        hasattr(votes.type, "value_type")
        and pa.types.is_integer(votes.type.value_type)
        and pc.list_value_length(votes).unique().to_pylist() == [len(labels)]
        and (pc.list_flatten(votes).to_numpy() >= 0).all()
    )
    if not are_counts:
        raise InputError(f"{split}: each row's votes must be {len(labels)} whole counts.")
    return pa.array([row[::-1] for row in votes.to_pylist()], votes.type) if is_reversed else votes


def _teachers(dataset: Dataset, labels: list[str], task: PairTask) -> pa.Array:
    """Add up the probabilities that each row has from its teachers."""
    names = getattr(dataset.features["label"], "names", [])
    if len(names) != len(labels):
        raise InputError(f"train has {TEACHERS}, so 'label' must be a datasets.ClassLabel.")
    answers = table_of(dataset, [TEACHERS])[TEACHERS].combine_chunks()
    lists = pc.struct_field(pc.list_flatten(answers), "probabilities")
    values = pc.list_flatten(lists).to_numpy(zero_copy_only=False)
    if set(pc.list_value_length(lists).to_pylist()) - {len(labels)} or not (values >= 0).all():
        raise InputError(f"train: each of {TEACHERS} must have {len(labels)} probabilities.")
    sums = np.zeros((len(dataset), len(labels)))
    rows = np.repeat(np.arange(len(dataset)), pc.list_value_length(answers).fill_null(0))
    np.add.at(sums, rows, values.reshape(-1, len(labels)))
    order = np.argsort([_label_index(name, labels, task) or 0 for name in names])
    return pa.FixedSizeListArray.from_arrays(sums[:, order].ravel(), len(labels))


def pair_records(dataset: Dataset, labels: list[str], task: PairTask, split: str) -> pa.Table:
    table = table_of(dataset, ["label", "votes", *_KEPT, *_TEXT_NAMES["a"], *_TEXT_NAMES["b"]])
    present = table.column_names
    columns = {"label": _gold(dataset, labels, task, split)}
    columns["votes"] = _votes(dataset, table, labels, task, split)
    for side in SIDES:
        names = _TEXT_NAMES[side]
        name = next((name for name in names if name in present), None)
        if name is None:
            raise InputError(f"{split} needs a column named {' or '.join(names)}.")
        columns[f"text_{side}"] = table[name]
        if f"tokens_{side}" not in present:
            texts = enumerate(table[name].to_pylist(), start=1)
            tokens = [tokenize(check_text(text, f"{split}, row {row}"))[0] for row, text in texts]
            columns[f"tokens_{side}"] = pa.array(tokens, pa.list_(pa.string()))
    return pa.table(columns | {name: table[name] for name in _KEPT if name in present})


def _require_gold(table: pa.Table, split: str) -> pa.Table:
    if not (table["label"].to_numpy() != NO_LABEL).any():
        raise InputError(f"{split} has too few rows with a gold label.")
    return table


def _require_right_answer(table: pa.Table, split: str) -> None:
    if not (table["label"].to_numpy() == POSITIVE).any():
        raise InputError(f"{split} has too few questions with a right answer.")


def _hold_out_pairs(
    table: pa.Table, task: PairTask, version: str | None
) -> tuple[pa.Table, pa.Table]:
    gold, texts = table["label"].to_numpy(), table["text_a"].to_pylist()
    labelled = gold != NO_LABEL
    if task == "ranking":
        _require_right_answer(table, "train")
        # Counting right answers, not rows, makes sure that dev has a question to score.
        labelled = gold == POSITIVE
    return hold_out(table, texts, labelled=labelled, task=task, version=version)


def require_dataset(dataset: object, split: str) -> None:
    if not isinstance(dataset, Dataset):
        raise InputError(f"{split} must be a datasets.Dataset, not {type(dataset).__name__}.")


def make_splits(
    train: Dataset, dev: Dataset | None, task: PairTask | None = None, version: str | None = VERSION
) -> Splits:
    """Without a ``task``, it is the one that ``train`` carries from its corpus, or else nli."""
    for split, dataset in (("train", train), ("dev", train if dev is None else dev)):
        require_dataset(dataset, split)
        if "srl" in dataset.column_names:
            raise InputError(f"{split} holds sentences with roles, which train --model srl.")
        if "questions" in dataset.column_names and "label" not in dataset.column_names:
            raise InputError(f"{split} holds questions on passages, which train --model dcn.")
        if "label" not in dataset.column_names or not len(dataset):
            raise InputError(f"{split} needs rows, and a column named label.")
    task = read_task(train.info.description) if task is None else check_task(task)
    labels = list(TASK_LABELS.get(task) or _label_names(train))
    if not 2 <= len(labels) <= MAX_LABELS:
        raise InputError(f"Training needs 2 to {MAX_LABELS:,} labels, and has {len(labels):,}.")
    table = pair_records(train, labels, task, "train")
    if TEACHERS in train.column_names:
        table = table.append_column(TEACHERS, _teachers(train, labels, task))
    if dev is None:
        table, dev_table = _hold_out_pairs(_require_gold(table, "train"), task, version)
        _require_gold(table, "train")
        dev_table = dev_table.select([n for n in dev_table.column_names if n != TEACHERS])
    else:
        dev_table = pair_records(dev, labels, task, "dev")
    if task == "ranking":
        _require_right_answer(table, "train")
        _require_right_answer(dev_table, "dev")
    annotators = read_provenance(train.info.description)
    for column, record in read_provenance(None if dev is None else dev.info.description).items():
        if annotators.get(column, record).checksum != record.checksum:
            raise InputError(f"train and dev have {column} from different annotators.")
    corpora = sorted({Path(file["filename"]).parent.parent for file in train.cache_files})
    return Splits(table, _require_gold(dev_table, "dev"), labels, annotators, task, corpora)
