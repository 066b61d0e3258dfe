"""The word vectors that stanza's models share, which it calls a pretrain."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import torch
from stanza.models.common.pretrain import Pretrain, PretrainedWordVocab
from stanza.models.common.vocab import VOCAB_PREFIX

from rlnli.errors import InputError
from rlnli.features.vectors import read_vectors
from rlnli.support.outputs import replacing

_FREQUENT_WORDS = 100_000
_RANDOM_WIDTH = 32


def write_pretrain(path: Path, words: Iterable[str], vectors: Path | None) -> None:
    """Keep the vectors of ``words`` and of the file's most frequent words.

    With no file, repeated words get random vectors: the constituency trainer must have some.
    """
    counts = Counter(word.lower() for word in words)
    if vectors is None:
        random = np.random.default_rng(0)
        table = {w: random.normal(0, 0.4, _RANDOM_WIDTH) for w, n in counts.items() if n > 1}
        width = _RANDOM_WIDTH
    else:
        found = read_vectors(vectors, wanted=counts, keep_first=_FREQUENT_WORDS)
        # stanza looks words up in lower case. Other spellings stand in where that one is missing.
        table = {word.lower(): vector for word, vector in reversed(found.items())}
        table.update((word, vector) for word, vector in found.items() if word in table)
        if counts.keys().isdisjoint(table):
            raise InputError(f"{vectors} has a vector for no word of the treebanks.")
        width = len(next(iter(table.values())))
    rows = np.array([*np.zeros((len(VOCAB_PREFIX), width)), *table.values()], dtype=np.float32)
    vocabulary = PretrainedWordVocab([word.replace(" ", "\xa0") for word in table], lower=True)
    with replacing(path) as partial:
        Pretrain(vocab=vocabulary, emb=torch.from_numpy(rows)).save(str(partial))
