"""Training on the truth that is inferred from the votes, and without some people's votes."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from rlnli.crowd.annotators import Annotators
from rlnli.crowd.consensus import infer_consensus
from rlnli.data.ballots import NAMELESS, Ballots, ballots_of, require_annotators, without_annotators
from rlnli.data.records import BALLOTS, NO_LABEL
from rlnli.data.targets import (
    Targets,
    elected,
    gold_and_mass,
    gold_and_votes,
    teachers_votes,
    vote_shares,
)
from rlnli.errors import InputError
from rlnli.settings import ObjectiveSettings
from rlnli.tasks.splits import Splits

logger = logging.getLogger(__name__)


def _are_voted(ballots: Ballots) -> np.ndarray:
    """Mark the rows that the crowd voted on. One nameless label may be an expert's, and stays."""
    named = ballots.tally(ballots.annotators != NAMELESS).any(axis=1)
    return named | (ballots.tally().sum(axis=1) > 1)


def with_consensus(
    targets: Targets, train: pa.Table, settings: ObjectiveSettings, seed: int, *, ordered: bool
) -> Targets:
    """Aim at each row's posterior, and reward agreement with the reliable annotators."""
    ballots = ballots_of(train)
    if settings.max_votes:
        ballots = ballots.cut_to(targets.votes, seed)
    found = infer_consensus(ballots, ordered=ordered)
    if not found.evidence.any():
        logger.warning("No row of train has two votes, so the consensus is the votes as they are.")
        return targets
    if not ballots.names:
        logger.warning("The votes have no annotators' ids, so the consensus weighs them alike.")
    is_voted, majority = _are_voted(ballots), elected(targets.votes)
    best = np.where(is_voted, found.probabilities.argmax(axis=1), targets.gold)
    overturned = (is_voted & (majority != NO_LABEL) & (majority != best)).sum()
    logger.info(f"The consensus overturns {overturned:,} majorities of train.")
    n_votes, taught = targets.votes.sum(axis=1, keepdims=True), teachers_votes(train, settings)

    def beside_teachers(shares: np.ndarray) -> np.ndarray:
        return np.where(is_voted[:, None], vote_shares(n_votes * shares + taught), targets.shares)

    weights = Annotators(ballots, found.evidence, ordered=ordered).weights()
    return targets._replace(
        gold=best,
        shares=beside_teachers(found.probabilities),
        agreement=beside_teachers(vote_shares(ballots.tally(weights))),
    )


def consensus_beside(rows: pa.Table, train: pa.Table, *, ordered: bool) -> np.ndarray:
    """Return the truth of rows that do not train. Train's votes help to know their voters."""
    wanted = ("label", "votes", BALLOTS)
    parts = [part.select([n for n in wanted if n in part.column_names]) for part in (rows, train)]
    ballots = ballots_of(pa.concat_tables(parts, promote_options="permissive"))
    truth = infer_consensus(ballots, ordered=ordered).probabilities[: len(rows)]
    is_voted = _are_voted(ballots)[: len(rows), None]
    return np.where(is_voted, truth, vote_shares(gold_and_mass(rows)[1]))


def leaving_out(splits: Splits, names: Sequence[str], points: Sequence[float]) -> Splits:
    """Remove their votes from train and dev. ``points`` are those of an ordered scale."""
    require_annotators([splits.train, splits.dev], names)
    train, dev = (without_annotators(table, names, points) for table in (splits.train, splits.dev))
    if (dev["label"].to_numpy() == NO_LABEL).all():
        raise InputError("Without those annotators, dev has no row with a gold label.")
    cast, left = (gold_and_votes(table)[1].sum() for table in (splits.train, train))
    if not left:
        raise InputError("Without those annotators, train has no votes.")
    logger.info(f"Leaving out {cast - left:,} of the {cast:,} votes of train, and theirs in dev.")
    votes = gold_and_mass(train)[1]
    shares = vote_shares(votes[votes.any(axis=1)]).mean(axis=0)
    return replace(splits, train=train, dev=dev, label_shares=shares.tolist())
