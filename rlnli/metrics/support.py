"""How well a score of support tells supported claims from the rest, and fitting it to labels."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_expit, logit
from scipy.stats import rankdata

from rlnli.data.label_space import POSITIVE, LabelSpace
from rlnli.errors import InputError
from rlnli.metrics.calibrating import Goals, with_abstention
from rlnli.metrics.calibration import Calibration, Checking, fit_threshold
from rlnli.metrics.evaluation import Answers, interval, scores

SUPPORT = LabelSpace(
    ("unsupported", "supported"),
    "binary",
    (
        *((no, "supported") for no in ("not_supported", "partially_supported", "contradicted")),
        *((no, "entailment") for no in ("not_entailment", "neutral", "contradiction")),
        *((no, "supports") for no in ("refutes", "not_enough_info")),
        ("inconsistent", "consistent"),
        ("unfaithful", "faithful"),
    ),
)
_OF_PAIRS_ALONE = ("by_agreement", "by_coverage", "uniform")


def roc_auc(support: np.ndarray, is_supported: np.ndarray) -> float:
    """The chance that a supported claim outscores an unsupported one. A tie counts as a half."""
    positives = int(is_supported.sum())
    wins = rankdata(support)[is_supported].sum() - positives * (positives + 1) / 2
    pairs = positives * (len(support) - positives)
    return float(wins / pairs) if pairs else np.nan


def balanced_accuracy(said_supported: np.ndarray, is_supported: np.ndarray) -> float:
    """The mean of both labels' recalls, which is the area under a curve with one point."""
    return roc_auc(said_supported.astype(float), is_supported)


def _columns(answers: Answers) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    rows = answers.of_rows(answers.labelled)
    said = rows.calibration.decide(rows.probabilities) == POSITIVE
    return rows.probabilities[:, POSITIVE], said, rows.gold == POSITIVE


def separation(answers: Answers) -> dict[str, float | None]:
    """Both scores are None unless both labels occur."""
    support, said, gold = _columns(answers)
    found = {"roc_auc": roc_auc(support, gold), "balanced_accuracy": balanced_accuracy(said, gold)}
    return {name: None if np.isnan(value) else value for name, value in found.items()}


def support_scores(answers: Answers, groups: list[str | None]) -> dict[str, Any]:
    usual = {name: value for name, value in scores(answers).items() if name not in _OF_PAIRS_ALONE}
    found = {"n": usual["n"], **separation(answers), **usual}
    support, said, gold = _columns(answers)
    if found["roc_auc"] is not None:
        found["intervals"]["roc_auc"] = interval(roc_auc, support, gold)
        found["intervals"]["balanced_accuracy"] = interval(balanced_accuracy, said, gold)
    members: dict[str, list[int]] = {}
    for at in np.flatnonzero(answers.labelled).tolist():
        if (group := groups[at]) is not None:
            members.setdefault(group, []).append(at)
    parts = {group: answers.of_rows(np.array(rows)) for group, rows in sorted(members.items())}
    found["by_group"] = [
        {"group": group, "n": len(part.gold), "supported": float(part.gold.mean())}
        | separation(part)
        for group, part in parts.items()
    ]
    return found


def checked_under(raw: Answers, checking: Checking) -> Answers:
    """Return what a checker that was fitted to nothing would have answered with this fit."""
    support = checking.rescaled(raw.probabilities[:, POSITIVE])
    probabilities = np.stack([1 - support, support], axis=1)
    return replace(raw, model_probabilities=probabilities, model_calibration=checking.rule)


def _fitted_line(support: np.ndarray, votes: np.ndarray) -> Checking:
    """Platt's scaling. His softened targets keep the line finite if the labels do not overlap."""
    shares, odds = votes[:, POSITIVE] / votes.sum(axis=1), logit(support.clip(1e-9, 1 - 1e-9))
    positives, negatives = shares.sum(), (1 - shares).sum()
    targets = shares * (positives + 1) / (positives + 2) + (1 - shares) / (negatives + 2)

    def cross_entropy(line: np.ndarray) -> float:
        fitted = line[0] * odds + line[1]
        return -np.mean(targets * log_expit(fitted) + (1 - targets) * log_expit(-fitted))

    slope, shift = minimize(cross_entropy, [1.0, 0.0]).x
    if slope <= 0:
        raise InputError(
            "The supported claims of these rows get no more support than the others, so there is "
            "nothing to fit. See whether the labels are swapped, or label more rows."
        )
    return Checking(slope=slope, shift=shift)


def fit_checking(raw: Answers, goals: Goals, kept: Checking | None = None) -> Checking:
    """Fit to a checker's answers without any fit. Of ``kept``, only the thresholds change."""
    labelled, voted = raw.of_rows(raw.labelled), raw.of_rows(raw.voted)
    is_supported = labelled.gold == POSITIVE
    if is_supported.all() or not is_supported.any():
        raise InputError("Calibrating a check needs both supported and unsupported claims.")
    line = kept or _fitted_line(voted.probabilities[:, POSITIVE], voted.votes)
    fitted = checked_under(labelled, line)
    # For true probabilities, balanced accuracy is best where the threshold is the label's share.
    threshold = float(is_supported.mean())
    if goals.threshold:
        threshold = fit_threshold(fitted.probabilities[:, POSITIVE], is_supported, goals.threshold)
    rule = with_abstention(Calibration(threshold=threshold), fitted, goals)
    return line.model_copy(update={"threshold": threshold, "abstain_below": rule.abstain_below})
