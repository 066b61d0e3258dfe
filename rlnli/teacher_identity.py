"""The name by which a corpus knows a model that taught it."""

import hashlib

from rlnli.predictor import Predictor, scorers_of


def digest_of(predictor: Predictor) -> str:
    """Digest what decides the probabilities before calibration.

    A corpus knows its teachers by this, so it must never change for a model.
    """
    scorers = scorers_of(predictor)
    others = [own.share for own in scorers[1:]]
    parts = [
        (*own.identity(), own.labels, own.reader.max_length, share, own.temperature)
        for own, share in zip(scorers, [1 - sum(others), *others], strict=True)
    ]
    return hashlib.sha256(repr(parts).encode()).hexdigest()
