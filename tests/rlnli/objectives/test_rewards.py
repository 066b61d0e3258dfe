"""The worked case: q = (.2, .6, .2) and p = (.5, .3, .2)."""

import itertools

import pytest
import torch

from rlnli.objectives.rewards import reward
from rlnli.settings import ObjectiveSettings
from tests.rlnli.objectives.test_objectives import P, Q, gradient, loss, sampled_loss

ASCENTS = {"brier": [-0.240, 0.216, 0.024], "log-ratio": [-0.324755, 0.271399, 0.053356]}


@pytest.mark.parametrize("name", ASCENTS)
def test_the_gradient_is_that_of_the_logged_score(name):
    actual = gradient(lambda log_p: loss(log_p, reward=name, ce_weight=0).to_minimise)[0]
    assert (-actual).tolist() == pytest.approx(ASCENTS[name], abs=1e-6)
    for label, step in enumerate(1e-6 * torch.eye(3, dtype=torch.float64)):
        up, down = ((P.log() + sign * step).log_softmax(-1) for sign in (1, -1))
        higher, lower = (loss(own, reward=name).curves["reward"] for own in (up, down))
        assert (higher - lower).item() / 2e-6 == pytest.approx(ASCENTS[name][label], abs=1e-5)


@pytest.mark.parametrize(("name", "samples"), list(itertools.product(ASCENTS, [2, 3, 4])))
def test_over_all_draws_the_sampled_gradient_averages_to_it(name, samples):
    draws = torch.tensor(list(itertools.product(range(3), repeat=samples)))
    chances, n = P[0][draws].prod(dim=1), len(draws)
    earned = reward(P.log(), Q, ObjectiveSettings(reward=name)).by_label.expand(n, 3)
    mean = gradient(lambda log_p: chances * sampled_loss(log_p.expand(n, 3), earned, draws))
    assert (-mean[0]).tolist() == pytest.approx(ASCENTS[name], abs=1e-6)


@pytest.mark.parametrize(
    ("settings", "middle"),
    [
        ({"target": "votes"}, 0.6),
        ({"reward": "brier"}, 0.6),
        ({"reward": "brier", "estimator": "sampled", "samples": 8, "ce_weight": 0}, 0.6),
        ({"reward": "log-ratio", "ce_weight": 0}, 0.5867),
        ({"reward": "log-ratio", "estimator": "sampled", "samples": 8, "ce_weight": 0}, 0.5867),
        ({"reward": "brier", "target": "gold"}, 0.7163),
        ({"reward": "agreement", "target": "votes"}, 0.828),
    ],
)
def test_where_each_objective_ends(settings, middle):
    torch.manual_seed(0)
    logits = P.log().requires_grad_()
    for _ in range(300):
        (step,) = torch.autograd.grad(loss(logits.log_softmax(-1), **settings).to_minimise, logits)
        logits = logits - step
    side = (1 - middle) / 2
    assert logits.softmax(-1)[0].tolist() == pytest.approx([side, middle, side], abs=1e-3)
