"""The train and dev tables of a role labeller."""

import numpy as np
import pyarrow as pa
from datasets import Dataset

from rlnli.data.records import ANNOTATIONS, MAX_LABELS
from rlnli.data.roles import frame_fault, tag_set
from rlnli.errors import InputError
from rlnli.tasks.hold_out import VERSION, hold_out
from rlnli.tasks.pairs.splits import Splits, require_dataset, table_of


def _records(dataset: Dataset, split: str) -> pa.Table:
    require_dataset(dataset, split)
    if not {"tokens", "srl"} <= set(dataset.column_names) or not len(dataset):
        raise InputError(
            f"srl trains on sentences with roles, and {split} has none: it needs rows, and the "
            "columns tokens and srl. Make such a corpus with 'rlnli prepare --task srl'."
        )
    table = table_of(dataset, ["tokens", "srl", "group"])
    try:
        frames = pa.array(table["srl"].to_pylist(), ANNOTATIONS["srl"])
        texts = table["tokens"].cast(pa.list_(pa.string())).to_pylist()
        for row, (tokens, own) in enumerate(zip(texts, frames.to_pylist(), strict=True), start=1):
            if None in tokens or not all(span["role"] for frame in own for span in frame):
                raise InputError(f"{split}, row {row}: a token or a role is missing.")
            for fault in filter(None, (frame_fault(frame, len(tokens)) for frame in own)):
                raise InputError(f"{split}, row {row}: {fault}.")
    except (TypeError, pa.ArrowException) as error:
        raise InputError(
            f"{split}: tokens must be lists of strings, and srl lists of frames, each a list of "
            "spans with a role, a start and an end."
        ) from error
    return table


def make_role_splits(train: Dataset, dev: Dataset | None, version: str | None = VERSION) -> Splits:
    table = _records(train, "train")
    if dev is None:
        texts = list(map(" ".join, table["tokens"].to_pylist()))
        table, dev_table = hold_out(
            table, texts, labelled=np.ones(len(table), bool), version=version
        )
        if not len(table):
            raise InputError("One sentence is too few to hold some out for dev.")
    else:
        dev_table = _records(dev, "dev")
    roles = {span["role"] for own in table["srl"].to_pylist() for frame in own for span in frame}
    if not 2 <= len(roles) <= MAX_LABELS:
        raise InputError(f"Training needs 2 to {MAX_LABELS:,} roles, and has {len(roles):,}.")
    return Splits(table, dev_table, tag_set(roles))
