import itertools

import numpy as np
import pytest
import torch

from rlnli.models.config import build_config
from rlnli.objectives.pair import inconsistency, pair_loss
from rlnli.objectives.reinforce import draw_labels, exact_estimate, sampled_estimate
from rlnli.settings import ObjectiveSettings
from tests.helpers import build_model, make_splits, make_task, toy_pairs

P = torch.tensor([[0.5, 0.3, 0.2]], dtype=torch.float64)
Q = torch.tensor([[0.2, 0.6, 0.2]], dtype=torch.float64)
ASCENT = torch.tensor([[-0.060, 0.084, -0.024]], dtype=torch.float64)
GOLD = torch.tensor([1])


def gradient(loss_of):
    logits = P.log().requires_grad_()
    return torch.autograd.grad(loss_of(logits.log_softmax(-1)).sum(), logits)[0]


def sampled_loss(log_p, rewards, draws):
    return sampled_estimate(log_p.gather(1, draws), rewards.gather(1, draws)).surrogate


def loss(log_p, votes=Q, **settings):
    gold = GOLD.expand(len(log_p))
    return pair_loss(log_p, gold=gold, vote_shares=votes, settings=ObjectiveSettings(**settings))


def test_the_exact_gradient_is_the_one_worked_by_hand():
    torch.testing.assert_close(gradient(lambda log_p: exact_estimate(log_p, Q).surrogate), -ASCENT)


@pytest.mark.parametrize("samples", [1, 2, 3, 4])
def test_over_all_draws_the_sampled_gradient_averages_to_the_exact_one(samples):
    draws = torch.tensor(list(itertools.product(range(3), repeat=samples)))
    chances, n = P[0][draws].prod(dim=1), len(draws)
    mean = gradient(lambda log_p: chances * sampled_loss(log_p.expand(n, 3), Q.expand(n, 3), draws))
    torch.testing.assert_close(mean, -ASCENT)


def test_the_baseline_cancels_a_reward_that_all_labels_share():
    draws = torch.tensor([[0, 0, 2]])
    assert not gradient(lambda log_p: sampled_loss(log_p, torch.ones(1, 3), draws)).any()


def test_labels_are_drawn_with_the_models_probabilities():
    torch.manual_seed(0)
    shares = draw_labels(P.log(), 20_000)[0].bincount() / 20_000
    torch.testing.assert_close(shares, P[0].float(), atol=0.01, rtol=0)


def test_the_sampled_objective_follows_the_exact_one_and_logs_its_true_value():
    torch.manual_seed(0)
    sampled = {"reward": "agreement", "estimator": "sampled", "votes": Q.expand(20_000, 3)}
    noisy = gradient(lambda log_p: loss(log_p.expand(20_000, 3), **sampled).to_minimise)
    exact = gradient(lambda log_p: loss(log_p, reward="agreement").to_minimise)
    torch.testing.assert_close(noisy, exact, atol=2e-3, rtol=0)
    assert not torch.equal(noisy, exact)
    curves = loss(P.log().expand(20_000, 3), **sampled).curves
    assert curves["reward"].item() == pytest.approx(0.32)
    assert curves["loss"].item() == pytest.approx(0.2 * 1.203973 - 0.8 * 0.32, abs=1e-6)
    assert curves["policy_entropy"].item() == pytest.approx(1.029653, abs=1e-6)


def test_a_weight_of_one_is_plain_cross_entropy():
    assert loss(P.log(), reward="agreement", ce_weight=1).to_minimise == -P[0, 1].log()


def test_on_a_single_vote_the_reward_only_rescales_cross_entropy():
    one_vote = torch.tensor([[0.0, 1.0, 0.0]])
    mixed = gradient(lambda log_p: loss(log_p, one_vote, reward="agreement").to_minimise)
    plain = gradient(lambda log_p: loss(log_p, one_vote).to_minimise)
    torch.testing.assert_close(mixed, (0.2 + 0.8 * 0.3) * plain)


def test_inconsistency_is_the_mean_of_both_divergences():
    both = (P * (P / Q).log()).sum() + (Q * (Q / P).log()).sum()
    torch.testing.assert_close(inconsistency(torch.cat([P, P, Q, P]).log()), both / 2 / 2)


@pytest.mark.parametrize("dropout", [0, 0.5])
def test_two_passes_differ_by_their_dropout_alone(dropout):
    def loss_at(weight):
        keys = {"model.dropout": dropout, "objective.consistency_weight": weight}
        blueprint, network = build_model("esim", keys)
        splits = make_splits(toy_pairs(), toy_pairs())
        task = make_task(splits, blueprint, build_config("esim", None, keys))
        return task.loss(network.train(), np.arange(5))

    total, curves = loss_at(3)
    assert (curves["consistency"] > 1e-6) == (dropout > 0)
    torch.testing.assert_close(total, curves["cross_entropy"] + 3 * curves["consistency"])
    assert torch.allclose(total, loss_at(0).to_minimise) == (dropout == 0)
