from itertools import product

import numpy as np
import pytest

from rlnli.data.roles import tag_set
from rlnli.tasks.roles.viterbi import constrained_decode

TAGS = tag_set(["ARG0", "ARG1"])


def is_valid(path, predicate):
    tags = [TAGS[tag] for tag in path]
    continues = all(
        tag[0] != "I" or before[2:] == tag[2:]
        for before, tag in zip(["O", *tags], tags, strict=False)
    )
    return continues and [n for n, tag in enumerate(tags) if tag == "B-V"] == [predicate]


@pytest.mark.parametrize("seed", range(8))
def test_it_equals_a_search_of_every_sequence(seed):
    chance = np.random.default_rng(seed)
    scores, lengths = 3 * chance.normal(size=(5, 4, len(TAGS))), np.array([4, 1, 3, 2, 4])
    predicates = chance.integers(lengths)
    paths = constrained_decode(scores, lengths, predicates)
    for path, own, n, predicate in zip(paths.tolist(), scores, lengths, predicates, strict=True):
        valid = [p for p in product(range(len(TAGS)), repeat=n) if is_valid(p, predicate)]
        best = max(valid, key=lambda p, own=own: sum(own[n, tag] for n, tag in enumerate(p)))
        assert path == [*best, *[0] * (4 - n)]


def test_a_valid_argmax_is_kept():
    best = [TAGS.index(tag) for tag in ("B-ARG0", "I-ARG0", "B-V", "I-V", "B-ARG1", "B-ARG1", "O")]
    scores = np.eye(len(TAGS))[None, best]
    assert constrained_decode(scores, np.array([7]), np.array([2])).tolist() == [best]
