"""The train and dev tables of a model that answers with spans. A row is a passage."""

import logging
from collections import Counter

import numpy as np
import pyarrow as pa
from datasets import Dataset

from rlnli.data.passages import PASSAGE_FEATURES, answered_passages, question_of
from rlnli.errors import InputError
from rlnli.tasks.hold_out import VERSION, hold_out
from rlnli.tasks.pairs.splits import Splits, require_dataset, table_of

logger = logging.getLogger(__name__)

_FLAT = ("context", "question", "answers")


def passages_of(dataset: Dataset, split: str) -> pa.Table:
    """Read a split of a span corpus, or the hub's layout with a row for each question."""
    require_dataset(dataset, split)
    if len(dataset) and set(PASSAGE_FEATURES) <= set(dataset.column_names):
        return table_of(dataset, list(PASSAGE_FEATURES))
    if not set(_FLAT) <= set(dataset.column_names):
        raise InputError(
            f"dcn needs questions on passages, and {split} has none: it needs rows, and the "
            f"columns {', '.join(_FLAT)}. Or make a corpus with 'rlnli prepare --task span'."
        )
    notes: Counter[str] = Counter()
    rows = enumerate(dataset.with_format(None), start=1)
    questions = (question_of(row, f"{split}, row {number}", number) for number, row in rows)
    passages = answered_passages(questions, notes)
    for reason, count in notes.items():
        logger.warning(f"Skipped in {split}: {count:,} {reason}.")
    if not passages:
        raise InputError(f"{split} has no question with an answer.")
    return pa.Table.from_pylist(passages, PASSAGE_FEATURES.arrow_schema)


def make_span_splits(train: Dataset, dev: Dataset | None, version: str | None = VERSION) -> Splits:
    table = passages_of(train, "train")
    if dev is not None:
        return Splits(table, passages_of(dev, "dev"), [])
    texts, every = table["text"].to_pylist(), np.ones(len(table), bool)
    table, dev_table = hold_out(table, texts, labelled=every, version=version)
    if not len(table):
        raise InputError("One passage is too few to hold some out for dev.")
    return Splits(table, dev_table, [])
