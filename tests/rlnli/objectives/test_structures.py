"""Every span of five tokens and every ordering of four, against the expected reward's gradient."""

import itertools

import numpy as np
import pytest
import torch

from rlnli.layers.pointer import FLOOR, best_spans
from rlnli.metrics.rankings import average_precision
from rlnli.objectives.reinforce import exact_estimate, sampled_estimate
from rlnli.objectives.structures import (
    average_precisions,
    draw_orderings,
    draw_spans,
    ordering_log_probabilities,
    span_log_probabilities,
)

ORDERINGS = torch.tensor(list(itertools.permutations(range(4))))


def random_scores(*shape):
    chance = torch.Generator().manual_seed(0)
    return torch.randn(shape, generator=chance, dtype=torch.float64).requires_grad_()


def spans_by_hand(scores, longest):
    spans = [(s, e) for s in range(5) for e in range(s, 5) if e - s < (longest or 5)]
    return spans, torch.stack([scores[0, s] + scores[1, e] for s, e in spans]).softmax(0)


def orderings_by_hand(scores):
    def chance(order):
        return torch.stack([scores[order[rank:]].softmax(0)[0] for rank in range(4)]).prod()

    return torch.stack(list(map(chance, ORDERINGS)))


def assert_unbiased(scores, chances, log_probabilities, rewards, samples):
    """Average the estimator over all that it could draw, each by its true chance."""
    draws = torch.tensor(list(itertools.product(range(len(chances)), repeat=samples)))
    estimate = sampled_estimate(log_probabilities[draws], rewards[draws])
    mean = (chances.detach()[draws].prod(dim=1) * estimate.surrogate).sum()
    (expected,) = torch.autograd.grad((chances * rewards).sum(), scores)
    assert expected.abs().max() > 1e-3
    torch.testing.assert_close(-torch.autograd.grad(mean, scores)[0], expected)


@pytest.mark.parametrize("samples", [1, 2, 3])
@pytest.mark.parametrize("longest", [None, 2])
def test_the_estimator_for_spans_averages_to_the_gradient(longest, samples):
    scores = random_scores(2, 5)
    spans, chances = spans_by_hand(scores, longest)
    ours = span_log_probabilities(scores[None], longest)[0]
    overlaps = [2 * len({*range(s, e + 1)} & {1, 2}) / (e - s + 3) for s, e in spans]
    logs = torch.stack([ours[s, e - s] for s, e in spans])
    assert_unbiased(scores, chances, logs, torch.tensor(overlaps).double(), samples)


@pytest.mark.parametrize("samples", [1, 2, 3])
@pytest.mark.parametrize("right", [[0, 1, 0, 0], [1, 0, 0, 1], [1, 1, 0, 1]])
@pytest.mark.parametrize("whole", [False, True])
def test_the_estimator_for_orderings_averages_to_the_gradient(right, samples, whole):
    scores, right = random_scores(4), torch.tensor(right).bool()
    logs = ordering_log_probabilities(scores, ORDERINGS, right | whole)
    rewards = average_precisions(right[ORDERINGS], torch.ones(24, 4)).double()
    assert_unbiased(scores, orderings_by_hand(scores), logs, rewards, samples)


@pytest.mark.parametrize("gold", [[0, 1, 0, 1], [1, -1, 0, 0], [0, 0, 0, 0], [-1, -1, -1, -1]])
def test_orderings_earn_the_average_precision_that_evaluate_reports(gold):
    in_order = torch.tensor(gold)[ORDERINGS]
    labelled = [row[row >= 0].numpy() for row in in_order]
    expected = [average_precision(-np.arange(len(r)), r) if len(r) else 0 for r in labelled]
    assert average_precisions(in_order == 1, in_order >= 0).tolist() == pytest.approx(expected)


@pytest.mark.parametrize("longest", [None, 2])
def test_spans_are_drawn_by_their_chances_and_never_from_padding(longest):
    torch.manual_seed(0)
    scores = random_scores(2, 5).detach()
    spans, chances = spans_by_hand(scores, longest)
    padded = torch.nn.functional.pad(scores, (0, 3), value=FLOOR)[None]
    ends, logs = draw_spans(span_log_probabilities(padded, longest), 20_000)
    drawn = torch.tensor([spans.index(tuple(span)) for span in ends[0].tolist()])
    assert (drawn.bincount() / 20_000).tolist() == pytest.approx(chances.tolist(), abs=0.015)
    torch.testing.assert_close(logs[0].exp(), chances[drawn])
    assert list(spans[chances.argmax()]) == best_spans(padded, longest)[0][0].tolist()


def test_orderings_are_drawn_by_their_chances():
    torch.manual_seed(0)
    scores = random_scores(4)
    shares = (draw_orderings(scores, 20_000)[:, None] == ORDERINGS).all(dim=2).double().mean(dim=0)
    assert shares.tolist() == pytest.approx(orderings_by_hand(scores).tolist(), abs=0.015)


def test_scores_that_are_not_numbers_reach_the_loss():
    ends, logs = draw_spans(span_log_probabilities(torch.full((1, 2, 4), torch.nan), None), 3)
    assert not ends.any()
    assert logs.isnan().all()


def test_the_curves_of_a_worked_case():
    logs, rewards = (
        torch.tensor([[0.5, 0.25, 0.25]] * 2).log(),
        torch.tensor([[3, 0, 0], [1.0] * 3]),
    )
    sampled, exact = sampled_estimate(logs, rewards).curves, exact_estimate(logs, rewards).curves
    assert sampled["reward"].tolist() == sampled["baseline"].tolist() == pytest.approx([1, 1])
    assert sampled["advantage_spread"].tolist() == pytest.approx([4.5**0.5, 0])  # 3, -1.5, -1.5
    assert exact["baseline"].tolist() == pytest.approx([1.5, 1])
    assert exact["advantage_spread"].tolist() == pytest.approx([1.5, 0], abs=1e-6)
    assert exact["policy_entropy"].tolist() == pytest.approx([1.5 * np.log(2)] * 2)
    assert sampled["constant_reward"].tolist() == exact["constant_reward"].tolist() == [0, 1]
