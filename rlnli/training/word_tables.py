"""A corpus's words and their first vectors, from a vector file."""

import logging
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from rlnli.errors import InputError
from rlnli.features.columns import word_counts
from rlnli.features.vectors import read_vectors
from rlnli.models.config import Config
from rlnli.tasks.splits import Splits

logger = logging.getLogger(__name__)


def corpus_vectors(
    config: Config, counts: Mapping[str, int], splits: Splits
) -> dict[str, np.ndarray]:
    path = Path(config.vectors or "")
    seen = {*counts, *word_counts(splits.dev)}
    logger.info("Reading word vectors from %s", path)
    vectors = read_vectors(
        path,
        wanted=seen | set(map(str.lower, seen)),
        keep_first=config.embedder.keep_words,
        encoding=config.vectors_encoding,
    )
    covered = sum(n for word, n in counts.items() if word in vectors or word.lower() in vectors)
    if not covered:
        raise InputError(f"{path} has no vector for any word of the corpus.")
    logger.info("They cover %.1f%% of training tokens.", 100 * covered / sum(counts.values()))
    return vectors
