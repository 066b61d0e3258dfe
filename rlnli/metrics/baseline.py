"""The score to beat: that of giving every pair the same label shares."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np

from rlnli.data.targets import vote_shares
from rlnli.metrics.calibration import Calibration
from rlnli.metrics.evaluation import OF_LABELS_ALONE, Answers, LabelMatch
from rlnli.metrics.names import METRICS

logger = logging.getLogger(__name__)


def label_shares(votes: np.ndarray) -> np.ndarray | None:
    voted = votes[votes.sum(axis=1) > 0]
    return vote_shares(voted).mean(axis=0) if len(voted) else None


def against_prior(answers: Answers, shares: np.ndarray, source: str) -> dict[str, Any]:
    """Score the shares, and warn if the answers are no better. ``source`` says whose they are."""
    constant = replace(
        answers,
        match=LabelMatch(answers.match.space, list(range(len(shares)))),
        model_probabilities=np.tile(shares, (len(answers.gold), 1)),
        model_calibration=Calibration(),
    )
    shown, decisive = list(METRICS), ["accuracy", "kl"] if answers.questions is None else ["map"]
    if answers.labels_alone:
        shown, decisive = [name for name in shown if name in OF_LABELS_ALONE], ["accuracy"]
    if answers.points:
        decisive = ["mae"] if answers.labels_alone else ["wasserstein", "mae"]
    model, prior = answers.report.metrics, constant.report.metrics
    failures = []
    for name in decisive:
        if METRICS[name].sign * (model[name] - prior[name]) < 1e-9:
            failures.append(f"{name} {model[name]:.4f} against {prior[name]:.4f}")
    if failures:
        logger.warning(
            f"Warning: the model does not beat the baseline that gives every row the label shares "
            f"of {source}: {', '.join(failures)}."
        )
    return {
        "prior": {name: value for name, value in prior.items() if name in shown},
        "prior_shares": dict(zip(answers.labels, shares.tolist(), strict=True)),
        "prior_source": source,
        "beats_prior": not failures,
    }
