from itertools import permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from rlnli.data.label_space import LabelSpace
from rlnli.metrics.agreement import krippendorff_alpha
from rlnli.metrics.calibration import fit_temperature, tempered
from rlnli.metrics.labels import classification_report

POINTS = (-2.0, 0.0, 1.0, 5.0)


def test_the_scores_of_a_scale_equal_scipys():
    chance = np.random.default_rng(0)
    given, votes = chance.dirichlet([1] * 4, 30), chance.multinomial(3, [0.25] * 4, 30)
    votes[0] = 0
    found = classification_report(given, votes.argmax(axis=1), votes, points=POINTS).metrics
    rows = list(zip(given[1:], votes[1:], strict=True))
    means = np.array([[np.average(POINTS, weights=side) for side in row] for row in rows]).T
    wanted = {
        "wasserstein": np.mean([stats.wasserstein_distance(POINTS, POINTS, *row) for row in rows]),
        "mae": np.abs(means[0] - means[1]).mean(),
        "pearson": stats.pearsonr(*means).statistic,
        "spearman": stats.spearmanr(*means).statistic,
        "soft_cross_entropy": np.mean([stats.entropy(q) + stats.entropy(q, p) for p, q in rows]),
    }
    assert {name: found[name] for name in wanted} == pytest.approx(wanted)


@settings(max_examples=40)
@given(st.lists(st.lists(st.integers(0, 4), min_size=1, max_size=4), min_size=1, max_size=6))
def test_ordinal_alpha_equals_its_definition(items):
    alpha = krippendorff_alpha(np.array([np.bincount(v, minlength=5) for v in items]), ordered=True)
    items = [votes for votes in items if len(votes) > 1]
    pooled = [vote for votes in items for vote in votes]
    if len(set(pooled)) < 2:
        assert alpha is None
        return

    def disagreement(votes):
        total = 0
        for a, b in permutations(votes, 2):
            between = sum(min(a, b) <= vote <= max(a, b) for vote in pooled)
            total += (between - (pooled.count(a) + pooled.count(b)) / 2) ** 2
        return total / (len(votes) - 1)

    assert alpha == pytest.approx(1 - sum(map(disagreement, items)) / disagreement(pooled))


@given(st.floats(-2, 5).map(lambda value: round(value, 6)))
def test_a_split_rating_is_one_vote_with_the_rating_as_its_mean(value):
    mass = LabelSpace.ordered(["5", "0", "-2", "1"]).mass(f"{value:f}", "")
    assert sum(mass.values()) == 1 and max(mass) - min(mass) <= 1 and min(mass.values()) >= 0
    assert sum(POINTS[at] * share for at, share in mass.items()) == pytest.approx(value, abs=1e-9)


def test_the_temperature_of_a_scale_minimises_the_ranked_probability_score():
    chance = np.random.default_rng(0)
    given = chance.dirichlet([0.5] * 5, 40)
    votes = np.array([chance.multinomial(4, row) for row in tempered(given, 2)])
    votes[:10] = 0

    def score(temperature):
        gaps = tempered(given, temperature)[10:].cumsum(axis=1) - votes[10:].cumsum(axis=1) / 4
        return np.square(gaps).sum()

    best = min(np.geomspace(0.5, 8, 400), key=score)
    assert fit_temperature(given, votes, 0.35, ordered=True) == pytest.approx(best, rel=0.01)
