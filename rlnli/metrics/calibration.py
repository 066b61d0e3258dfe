"""A temperature, and the thresholds that turn probabilities into decisions."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field
from scipy.optimize import minimize_scalar
from scipy.special import expit, log_softmax, logit

from rlnli.data.label_space import POSITIVE, is_inference
from rlnli.metrics.ratings import ranked_probability_score
from rlnli.settings import Settings

# Rows that a model gets all right, or all wrong, would drive the temperature without end.
TEMPERATURE_RANGE = (0.2, 20.0)
# A symmetric Dirichlet fitted to the votes of SNLI has a total of 0.34, and to MNLI's of 0.39.
_PRIOR_VOTES = 0.35
_PRIOR_VOTES_IN_ALL = 10


def _tempered_logs(probabilities: np.ndarray, temperature: float) -> np.ndarray:
    return log_softmax(np.log(np.maximum(probabilities, 1e-300)) / temperature, axis=1)


def tempered(probabilities: np.ndarray, temperature: float) -> np.ndarray:
    return probabilities if temperature == 1 else np.exp(_tempered_logs(probabilities, temperature))


class Checking(Settings):
    """What turns an inference model's support for a claim into a team's own."""

    slope: float = Field(default=1.0, gt=0)
    """Multiplies the log-odds."""
    shift: float = 0.0
    """Is added to them."""
    threshold: float = Field(default=0.5, ge=0, le=1)
    """The support from which a claim counts as supported."""
    abstain_below: float | None = Field(default=None, ge=0, le=1)

    def rescaled(self, support: np.ndarray) -> np.ndarray:
        return expit(self.slope * logit(support) + self.shift)

    @property
    def rule(self) -> "Calibration":
        return Calibration(threshold=self.threshold, abstain_below=self.abstain_below)


class Calibration(Settings):
    temperature: float = Field(default=1.0, gt=0)
    """Divides the logits."""
    threshold: float | None = Field(default=None, ge=0, le=1)
    """The probability of the second of two labels from which that label is the answer."""
    abstain_below: float | None = Field(default=None, ge=0, le=1)
    """The least probability that an answer needs."""
    checking: Checking | None = None
    """For ``check``, which uses none of the above."""

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        if self.threshold is None:
            return probabilities.argmax(axis=1)
        return (probabilities[:, POSITIVE] >= self.threshold).astype(np.int64)

    def confidence(self, probabilities: np.ndarray) -> np.ndarray:
        return probabilities[np.arange(len(probabilities)), self.decide(probabilities)]

    def abstains(self, probabilities: np.ndarray) -> np.ndarray:
        return self.confidence(probabilities) < (self.abstain_below or 0)


def usual_prior(labels: Sequence[str], n_rows: int) -> float:
    """The prior of inference makes a model of other votes far too unsure.

    Those get only enough to keep a few unanimous rows from asking for certainty.
    """
    if is_inference(labels):
        return _PRIOR_VOTES
    return round(min(_PRIOR_VOTES, _PRIOR_VOTES_IN_ALL / max(n_rows, 1)), 4)


def fit_temperature(
    probabilities: np.ndarray,
    votes: np.ndarray,
    prior: float,
    merge: np.ndarray | None = None,
    *,
    ordered: bool = False,
) -> float:
    """Minimise KL(shares || model), which has one minimum. Rows without votes do not count.

    A row with several votes gets ``prior`` more, spread over the labels, since a few people who
    agree are not certainty. A lone label may stand for any number of votes, so it gets none.
    ``merge`` is ``(n_model_labels, n_voted_labels)``, where the two differ.

    On an ``ordered`` scale, minimise the ranked probability score. It gets no prior, which would
    put votes at the far end of the scale.
    """
    prior = 0 if ordered else prior
    counts = votes + prior / votes.shape[1] * (votes.sum(axis=1, keepdims=True) > 1)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)

    def cost(log_temperature: float) -> float:
        logs = _tempered_logs(probabilities, np.exp(log_temperature))
        if merge is not None:
            logs = np.log(np.maximum(np.exp(logs) @ merge, 1e-300))
        if ordered:
            return ranked_probability_score(shares, np.exp(logs)) @ shares.any(axis=1)
        return -(shares * logs).sum()

    best = minimize_scalar(cost, bounds=np.log(TEMPERATURE_RANGE), method="bounded")
    return float(np.exp(best.x))


def cuts(scores: np.ndarray, hits: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return every threshold from the top down, with the rows and the hits at or above it.

    A threshold lies midway between two scores, so that rounding cannot move a row across it.
    """
    distinct, tie, sizes = np.unique(-scores, return_inverse=True, return_counts=True)
    thresholds = np.append(-(distinct[:-1] + distinct[1:]) / 2, 0)
    return thresholds, sizes.cumsum(), np.bincount(tie, hits).cumsum()


def fit_threshold(scores: np.ndarray, positive: np.ndarray, metric: str) -> float:
    """Return the threshold with the best F1 or accuracy, and of equals the one nearest a half."""
    thresholds, taken, hits = cuts(scores, positive)
    thresholds, taken, hits = np.append(1, thresholds), np.append(0, taken), np.append(0, hits)
    merit = hits / np.maximum(taken + positive.sum(), 1) if metric == "f1" else 2 * hits - taken
    best = thresholds[merit == merit.max()]
    return float(best[np.abs(best - 0.5).argmin()])


def cut_for_coverage(confidence: np.ndarray, coverage: float) -> float:
    """Return the highest confidence at which at least that share of the rows is answered."""
    thresholds, taken, _ = cuts(confidence, confidence)
    return float(thresholds[taken / len(confidence) >= coverage][0])
