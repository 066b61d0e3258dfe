"""How much of the answer comes from an encoder that learnt apart from its matcher."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
from scipy.special import softmax
from torch import nn

from rlnli.models.base import PairModel

Predict = Callable[[Any], np.ndarray]  # From encoded pairs to (n_rows, n_labels) probabilities.

# Few, since dev may be small. With 0 the matcher answers alone.
SHARES = (0.0, 0.25, 0.5, 0.75, 1.0)


def choose_share(
    network: nn.Module, predict: Predict, merit: Callable[[Predict], tuple[float, float]]
) -> dict[str, float]:
    """Give the network the share that scores best, and return it as a metric."""
    share = network.encoder_share if isinstance(network, PairModel) else None
    if share is None:
        return {}

    @cache
    def alone(pairs: Any, end: float) -> np.ndarray:
        share.fill_(end)
        return np.log(np.maximum(predict(pairs), 1e-30))

    def mixed(weight: float, pairs: Any) -> np.ndarray:
        return softmax((1 - weight) * alone(pairs, 0.0) + weight * alone(pairs, 1.0), axis=1)

    best = max(SHARES, key=lambda weight: merit(partial(mixed, weight)))
    share.fill_(best)
    return {"encoder_share": best}
