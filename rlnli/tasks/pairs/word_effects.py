"""What each word of a single text does to the answer, found by leaving it out."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy.special import logit

from rlnli.data.records import NO_LABEL, single_table
from rlnli.data.tokenizer import tokenize
from rlnli.tasks.pairs.matching import Match
from rlnli.tasks.pairs.predictor import Predictor

_MOST_PASSES = 64  # A longer text loses several words at a time.
_SUREST = 1e-9


class Stretch(NamedTuple):
    text: str
    effect: float | None = None  # The log-odds that the answer owes to it. None between words.
    shade: float = 0.0  # The size of that, from 0 to 1.


def word_effects(model: Predictor, row: pa.Table, match: Match, label: int) -> list[Stretch]:
    """Return the row's whole text in stretches, or none if it has no answer or is one word."""
    text = row["text"][0].as_py()
    # A model reads no more words than this, whether it counts words or their pieces.
    offsets = tokenize(text)[1][: max(scorer.reader.max_length for scorer in model.scorers)]
    if label == NO_LABEL or len(offsets) < 2:
        return []
    groups = np.array_split(np.array(offsets), min(len(offsets), _MOST_PASSES))
    spans = [(group[0, 0], group[-1, 1]) for group in groups]
    read = text[: spans[-1][1]]
    variants = [read, *(f"{read[:start]} {read[end:]}" for start, end in spans)]
    table = single_table(" ".join(variant.split()) for variant in variants)
    shares = (model.probabilities(table) @ match.matrix)[:, label]
    whole, *without = logit(shares.clip(_SUREST, 1 - _SUREST))
    effects = whole - np.array(without)
    scale = np.abs(effects).max(initial=1)  # Small effects stay pale.
    stretches, done = [], 0
    for (start, end), effect in zip(spans, effects.tolist(), strict=True):
        stretches += [
            Stretch(text[done:start]),
            Stretch(text[start:end], effect, abs(effect) / scale),
        ]
        done = end
    return [*stretches, Stretch(text[done:])]
