"""What a pair should be given: its gold label and its votes."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rlnli.data.records import NO_LABEL


def gold_and_votes(records: pa.Table) -> tuple[np.ndarray, np.ndarray]:
    """Return ``(n_rows,)`` labels and ``(n_rows, n_labels)`` counts. A bare label is one vote."""
    gold = records["label"].to_numpy().astype(np.int64)
    votes = pc.list_flatten(records["votes"]).to_numpy().reshape(len(gold), -1).copy()
    bare = (votes.sum(axis=1) == 0) & (gold != NO_LABEL)
    votes[bare, gold[bare]] = 1
    return gold, votes
