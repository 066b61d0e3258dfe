from itertools import product

import numpy as np
import pytest
from scipy.special import expit

from rlnli.metrics.calibrating import Goals
from rlnli.metrics.calibration import Calibration
from rlnli.metrics.evaluation import Answers, LabelMatch
from rlnli.metrics.support import SUPPORT, balanced_accuracy, fit_checking, roc_auc


@pytest.mark.parametrize("seed", range(3))
def test_scores_match_counting(seed):
    generator = np.random.default_rng(seed)
    support, gold = generator.integers(5, size=40) / 4, generator.random(40) < 0.3
    wins = [(a > b) + (a == b) / 2 for a, b in product(support[gold], support[~gold])]
    assert roc_auc(support, gold) == pytest.approx(np.mean(wins))
    said = support > 0.5
    recalls = said[gold].mean(), (~said[~gold]).mean()
    assert balanced_accuracy(said, gold) == pytest.approx(np.mean(recalls))


def test_the_fit_finds_the_line_that_made_the_labels():
    generator = np.random.default_rng(0)
    odds = generator.normal(0, 4, 20_000)
    gold = (generator.random(len(odds)) < expit(0.5 * odds - 1)).astype(int)
    given, digests = expit(np.stack([-odds, odds], axis=1)), np.arange(len(odds))[:, None]
    match, votes = LabelMatch(SUPPORT, [0, 1]), np.eye(2, dtype=int)[gold]
    answers = Answers(match, given, Calibration(), gold, votes, None, digests)
    fit = fit_checking(answers, Goals(coverage=0.5))
    assert (fit.slope, fit.shift) == pytest.approx((0.5, -1), abs=0.1)
    support = fit.rescaled(given[:, 1])
    abstains = fit.rule.abstains(np.stack([1 - support, support], axis=1))
    assert abstains.mean() == pytest.approx(0.5, abs=0.01)
