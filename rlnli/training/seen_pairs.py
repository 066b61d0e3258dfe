"""The record of the pairs that a run has seen."""

from pathlib import Path
from typing import TYPE_CHECKING

from rlnli.seen import pair_digests, read_seen, write_seen
from rlnli.training.splits import Splits

if TYPE_CHECKING:
    from rlnli.training.plan import Plan


def record_seen(plan: "Plan", splits: Splits) -> None:
    """A run has also seen what the runs that it builds on saw."""
    init = Path(plan.config.init) if plan.config.init else None
    runs = filter(None, (plan.folder.path, plan.encoder, init))
    own = {"train": pair_digests(splits.train), "dev": pair_digests(splits.dev)}
    write_seen(plan.folder.path, [own, *map(read_seen, runs)])
