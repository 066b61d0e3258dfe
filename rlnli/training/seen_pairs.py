"""The record of the pairs that a run has seen."""

import logging
from typing import TYPE_CHECKING

import numpy as np

from rlnli.data.records import TEACHERS
from rlnli.saved.run_folder import PRETRAINED_KEYS
from rlnli.saved.seen import Seen, current_digests, pair_digests, read_seen, was_seen, write_seen
from rlnli.settings import flatten
from rlnli.tasks.pairs.splits import Splits

if TYPE_CHECKING:
    from rlnli.training.plan import Plan

logger = logging.getLogger(__name__)


def _inherited(plan: "Plan", splits: Splits) -> list[Seen]:
    settings = flatten(plan.config.model_dump())
    sources = [plan.encoder, plan.config.init, *map(settings.get, PRETRAINED_KEYS)]
    if TEACHERS in splits.train.column_names:
        sources += splits.corpora
    return [read_seen(source) for source in sources if source]


def record_seen(plan: "Plan", splits: Splits) -> None:
    """A run has also seen what its teachers, and the runs that it builds on, saw."""
    inherited = _inherited(plan, splits)
    if any(inherited):
        digests = pair_digests(splits.dev)
        trained_on = [was_seen(seen, "train", digests) for seen in inherited]
        if count := np.any(trained_on, axis=0).sum():
            logger.warning(
                f"Warning: a model that this run learns from was trained on {count:,} pairs of "
                "dev, so the dev scores may flatter it."
            )
    orders = ("ab", "ba") if splits.task == "paraphrase" else ("ab",)
    parts = [
        {"train": current_digests(splits.train, sides), "dev": current_digests(splits.dev, sides)}
        for sides in orders
    ]
    write_seen(plan.folder.path, [*parts, read_seen(plan.folder.path), *inherited])
