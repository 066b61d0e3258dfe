"""From a model's probabilities to a sentence's support. The weights were chosen on dev files."""

import math

from scipy.special import expit

_NEUTRAL = 1 / 3  # Beside an excerpt, "neutral" says less against a claim than beside its whole.
_PER_MISSING_NAME = 3.0  # In log-odds. Models overlook one added date or name in a long sentence.
_REWORDED = 0.8
_LEAST = 1e-9


def support_of(
    entailment: float, contradiction: float | None, overlap: float, missing: int
) -> float:
    """``overlap`` is the share of the sentence's words in its best evidence, from 0 to 1.

    A model errs more on what is reworded or pieced together. So less overlap lowers the support,
    but never carries it across a half, since a paraphrase is as true as a copy.
    """
    against = 1 - entailment
    if contradiction is not None:
        against = contradiction + _NEUTRAL * (against - contradiction)
    odds = math.log(max(entailment, _LEAST) / max(against, _LEAST)) - _PER_MISSING_NAME * missing
    return float(expit(odds - abs(odds) * _REWORDED * (1 - overlap)))
