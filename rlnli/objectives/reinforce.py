"""The policy gradient, for any answer that a model draws with a known probability."""

from typing import NamedTuple

import torch
from torch import Tensor

from rlnli.ops.chance import generator


class Estimate(NamedTuple):
    surrogate: Tensor  # (batch,). Descending it ascends the expected reward.
    curves: dict[str, Tensor]  # Each (batch,), by TensorBoard tag.


def _curves(
    log_probabilities: Tensor, rewards: Tensor, baselines: Tensor, shares: Tensor | float
) -> dict[str, Tensor]:
    """Average over each row's answers, which count by their ``shares``."""

    def mean(by_answer: Tensor) -> Tensor:
        return (shares * by_answer).sum(dim=1).detach()

    return {
        "reward": mean(rewards),
        "baseline": mean(baselines),
        "advantage_spread": mean((rewards - baselines).square()).sqrt(),
        "policy_entropy": -mean(log_probabilities),
        "constant_reward": (rewards.amax(dim=1) == rewards.amin(dim=1)).to(rewards),
    }


def exact_estimate(log_probabilities: Tensor, rewards: Tensor) -> Estimate:
    """Sum over ``(batch, n_answers)``, which are all the answers that there are."""
    chances, rewards = log_probabilities.exp(), rewards.detach()
    expected = (chances * rewards).sum(dim=1, keepdim=True)
    return Estimate(-expected[:, 0], _curves(log_probabilities, rewards, expected, chances))


def sampled_estimate(log_probabilities: Tensor, rewards: Tensor) -> Estimate:
    """REINFORCE on ``(batch, samples)`` draws. Each one's baseline is the others' mean reward.

    A mean that included the draw itself would shrink the gradient by (K - 1) / K.
    """
    rewards, samples = rewards.detach(), rewards.shape[1]
    baselines = (rewards.sum(dim=1, keepdim=True) - rewards) / max(1, samples - 1)
    surrogate = -((rewards - baselines) * log_probabilities).mean(dim=1)
    return Estimate(surrogate, _curves(log_probabilities, rewards, baselines, 1 / samples))


def draw_labels(log_probabilities: Tensor, samples: int) -> Tensor:
    """Return ``(batch, samples)``. The Gumbel-max trick, unlike multinomial, lets NaN through."""
    scores = log_probabilities.detach().unsqueeze(1).expand(-1, samples, -1)
    noise = torch.empty_like(scores).exponential_(generator=generator())
    return (scores - noise.log()).argmax(dim=-1)
