"""Fitting a whole calibration to a model's answers on labelled pairs."""

import logging
from dataclasses import dataclass, replace

import numpy as np

from rlnli.data.label_space import POSITIVE
from rlnli.errors import InputError
from rlnli.metrics import calibration as fitting
from rlnli.metrics.accuracy_bound import cut_for_accuracy
from rlnli.metrics.calibration import Calibration, tempered
from rlnli.metrics.evaluation import Answers
from rlnli.support.wording import option

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Goals:
    temperature: float | None = None  # None fits one.
    prior: float | None = None  # None takes the usual one.
    threshold: str | None = None  # The metric that a threshold between two labels maximises.
    accuracy: float | None = None
    coverage: float | None = None

    def __post_init__(self) -> None:
        if self.accuracy is not None and self.coverage is not None:
            raise InputError(
                f"Abstaining takes {option('accuracy')} or {option('coverage')}, not both."
            )
        for name, share in (("accuracy", self.accuracy), ("coverage", self.coverage)):
            if share is not None and not 0 < share <= 1:
                raise InputError(f"{option(name)} takes a share above 0 and up to 1, such as 0.9.")
        if self.prior is not None and not 0 <= self.prior < float("inf"):
            raise InputError(f"{option('prior')} takes a number of votes, from 0 up.")
        if self.threshold not in (None, "f1", "accuracy"):
            raise InputError(f"{option('threshold')} takes 'f1' or 'accuracy'.")


def under(raw: Answers, calibration: Calibration) -> Answers:
    """Return what a model without a calibration would have answered with this one."""
    given = tempered(raw.model_probabilities, calibration.temperature)
    return replace(raw, model_probabilities=given, model_calibration=calibration)


def _temperature(raw: Answers, prior: float | None) -> float:
    if prior is None:
        prior = fitting.usual_prior(raw.labels, len(raw.votes))
    found = fitting.fit_temperature(
        raw.model_probabilities, raw.votes, prior, raw.match.matrix, ordered=bool(raw.points)
    )
    if min(abs(found / end - 1) for end in fitting.TEMPERATURE_RANGE) < 0.01:
        logger.warning(
            "The temperature is at the end of its range: the model is right, or wrong, on "
            "nearly all of these rows. Use more of them, and ones that it has not seen."
        )
    return found


def _once_each(answers: Answers) -> Answers:
    """Keep the first row of each pair, since a repeat is no new evidence."""
    _, firsts = np.unique(answers.digests[:, -1], return_index=True)
    if repeats := len(answers.gold) - len(firsts):
        logger.info(f"{repeats:,} rows repeat another, and count once towards the accuracy.")
    return answers.of_rows(firsts)


def fit_calibration(raw: Answers, goals: Goals) -> Calibration:
    """Fit to the answers that a model gave without any calibration."""
    rule = Calibration(temperature=goals.temperature or _temperature(raw, goals.prior))
    labelled = raw.of_rows(raw.labelled)
    if goals.threshold:
        scores = under(labelled, rule).probabilities[:, POSITIVE]
        threshold = fitting.fit_threshold(scores, labelled.gold == POSITIVE, goals.threshold)
        rule = raw.match.turned(rule.model_copy(update={"threshold": threshold}))
    return with_abstention(rule, labelled, goals)


def with_abstention(rule: Calibration, labelled: Answers, goals: Goals) -> Calibration:
    least = None
    if goals.accuracy is not None:
        distinct = under(_once_each(labelled), rule)
        least = cut_for_accuracy(distinct.model_confidence, distinct.model_correct, goals.accuracy)
    elif goals.coverage is not None:
        least = fitting.cut_for_coverage(under(labelled, rule).model_confidence, goals.coverage)
    return rule.model_copy(update={"abstain_below": least})
