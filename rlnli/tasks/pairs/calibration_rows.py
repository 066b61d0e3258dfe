"""The rows that a run fits its temperature on."""

import logging
import zlib

import numpy as np
import pyarrow as pa
from scipy.stats import ttest_ind_from_stats

from rlnli.data.records import per_text
from rlnli.data.targets import gold_and_votes
from rlnli.errors import InputError
from rlnli.metrics.agreement import pairwise_agreement
from rlnli.models.config import Config
from rlnli.saved.seen import current_digests, pair_digests, read_seen, was_seen
from rlnli.tasks.splits import Splits

logger = logging.getLogger(__name__)

_HELD_OUT_SHARE, _MOST_HELD_OUT = 0.1, 2000
_FEWEST_TO_HOLD_OUT = 200  # On fewer, the temperature's noise outweighs a bias of dev's.
_UNLIKE = 0.001


def _dev_is_unlike_train(splits: Splits) -> bool:
    train, dev = (
        pairwise_agreement(gold_and_votes(rows)[1]) for rows in (splits.train, splits.dev)
    )
    if _HELD_OUT_SHARE * len(train) < _FEWEST_TO_HOLD_OUT or len(dev) < 2:
        return False
    figures = [figure for rows in (train, dev) for figure in (rows.mean(), rows.std(), len(rows))]
    if not ttest_ind_from_stats(*figures).pvalue < _UNLIKE:
        return False
    logger.info(
        f"Two votes on a row agree {train.mean():.1%} of the time in train and {dev.mean():.1%} in "
        "dev, so a temperature from dev would mislead."
    )
    return True


def _held_out(train: pa.Table) -> np.ndarray | None:
    """Mark rows with several votes if there are any, and all that share their first text."""
    totals = gold_and_votes(train)[1].sum(axis=1)
    firsts = train[per_text(train, "text")[0]].to_pylist()
    hashes = np.array([zlib.crc32(str(text).encode()) for text in firsts])
    eligible = np.sort(hashes[totals > 1 if (totals > 1).any() else totals > 0])
    wanted = min(round(_HELD_OUT_SHARE * len(eligible)), _MOST_HELD_OUT)
    is_held = np.isin(hashes, eligible[:wanted])
    return is_held if 0 < is_held.sum() <= len(is_held) / 2 else None


def _untrained_dev(splits: Splits, config: Config) -> pa.Table | None:
    """A model is too sure of the rows that it was trained on, so they would mislead."""
    is_trained = np.isin(current_digests(splits.dev), current_digests(splits.train))
    if config.init:
        is_trained |= was_seen(read_seen(config.init), "train", pair_digests(splits.dev))
    if not is_trained.any():
        return splits.dev
    rest = splits.dev.filter(~is_trained)
    if not gold_and_votes(splits.dev)[1][~is_trained].any():
        logger.warning("No temperature is fitted: the model trains on every labelled row of dev.")
        return None
    logger.info(f"The temperature leaves out {is_trained.sum():,} rows of dev that are trained on.")
    return rest


def usual_calibration(splits: Splits, config: Config) -> str:
    has_votes = (gold_and_votes(splits.dev)[1].sum(axis=1) > 1).any()
    is_due = has_votes or config.objective.reward in ("map", "custom")  # They sharpen a model.
    if not (config.objective.learns_votes or (config.calibrate == "auto" and is_due)):
        return "none"
    is_better = _dev_is_unlike_train(splits) and _held_out(splits.train) is not None
    return "held-out" if is_better else "dev"


def calibration_rows(splits: Splits, config: Config) -> tuple[pa.Table, pa.Table | None]:
    """Return the rows left to train on, and those for the temperature."""
    if config.calibrate != "held-out":
        return splits.train, _untrained_dev(splits, config) if config.calibrate == "dev" else None
    if (is_held := _held_out(splits.train)) is None:
        raise InputError("train has too few first texts with votes to hold out. Use calibrate=dev.")
    logger.info(f"Holding out {is_held.sum():,} rows of train to fit the temperature on.")
    return splits.train.filter(~is_held), splits.train.filter(is_held)
