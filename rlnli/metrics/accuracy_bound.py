"""A confidence above which a model is as accurate as asked, on new rows too.

Each threshold gets an exact binomial test of "the rows above it are less accurate than asked".
The tests run from the most confident rows down and stop at the first failure, which needs no
correction for their number. One early mistake would end such a sequence, so there are a few
starts, fixed by the number of rows alone. They share the risk, and a sequence that reaches the
next start hands its share on (the fallback procedure for ordered hypotheses).
"""

import math

import numpy as np
from scipy.special import bdtrc, rel_entr

from rlnli.errors import InputError
from rlnli.metrics.calibration import cuts

RISK = 0.1  # The share of samples whose threshold may fall short.
_START_RATIO = 4


def fewest_rows(accuracy: float, risk: float = RISK) -> int:
    """Return how many rows show the accuracy if all of them are right."""
    return math.ceil(math.log(risk) / math.log(accuracy))


def _starts(n_rows: int, accuracy: float) -> np.ndarray:
    """Return the numbers of answered rows at which a sequence of tests starts."""
    count = 1 + math.ceil(math.log(n_rows / fewest_rows(accuracy), _START_RATIO))
    while fewest_rows(accuracy, RISK / count) > n_rows:
        count -= 1
    return np.geomspace(fewest_rows(accuracy, RISK / count), n_rows, count).round()


def cut_for_accuracy(confidence: np.ndarray, correct: np.ndarray, accuracy: float) -> float:
    """Return the lowest confidence that the tests accept. The rows must be independent."""
    if accuracy >= 1:
        raise InputError("No number of rows can show an accuracy of 1. Ask for less, such as 0.99.")
    if len(correct) < fewest_rows(accuracy):
        raise InputError(
            f"Showing an accuracy of {accuracy:g} needs at least {fewest_rows(accuracy):,} "
            f"distinct labelled rows, if all are right, and there are {len(correct):,}. Label "
            "more, ask for less, or choose a coverage instead."
        )
    thresholds, taken, hits = cuts(confidence, correct)
    p_values = bdtrc(hits - 1, taken, accuracy)  # Of at least that many hits.
    starts = _starts(len(correct), accuracy)
    shares = np.bincount(np.searchsorted(taken, starts), minlength=len(taken)) * RISK / len(starts)
    level, accepted = 0.0, None
    for threshold, p_value, share in zip(thresholds, p_values, shares, strict=True):
        level += share
        if level and p_value <= level:
            accepted = float(threshold)
        else:
            level = 0.0
    if accepted is None:
        raise InputError(_why_not(taken, hits, accuracy))
    return accepted


def _why_not(taken: np.ndarray, hits: np.ndarray, accuracy: float) -> str:
    n_rows, rates = int(taken[-1]), hits / taken
    start = f"No threshold can be shown to give accuracy {accuracy:g} from {n_rows:,} rows."
    # Chernoff's bound: the evidence of k rows at a rate is k times KL(rate || accuracy).
    divergence = rel_entr(rates, accuracy) + rel_entr(1 - rates, 1 - accuracy)
    evidence = np.where(rates > accuracy, taken * divergence, 0)
    if not evidence.any():
        return f"{start} The most on these is {rates.max():.3f}. Ask for less."
    best = evidence.argmax()
    enough = math.log((len(_starts(n_rows, accuracy)) + 1) / RISK)
    needed = math.ceil(n_rows * max(enough / evidence[best], 2))
    return (
        f"{start} Of the {taken[best]:,} most confident, {hits[best]:,.0f} are right. At that rate "
        f"it needs about {needed:,} rows. Label more, ask for less, or choose a coverage instead."
    )
