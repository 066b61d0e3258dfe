"""Losses whose gradient ascends the expected reward of a label drawn from the model.

``log_probabilities`` and ``rewards`` are ``(batch, n_labels)``; each loss is ``(batch,)``.
"""

import torch
from torch import Tensor

from rlnli.ops.chance import generator


def exact_loss(log_probabilities: Tensor, rewards: Tensor) -> Tensor:
    return -(log_probabilities.exp() * rewards.detach()).sum(dim=-1)


def draw_labels(log_probabilities: Tensor, samples: int) -> Tensor:
    """Return ``(batch, samples)``. The Gumbel-max trick, unlike multinomial, lets NaN through."""
    scores = log_probabilities.detach().unsqueeze(1).expand(-1, samples, -1)
    return (scores - torch.empty_like(scores).exponential_(generator=generator()).log()).argmax(
        dim=-1
    )


def sampled_loss(log_probabilities: Tensor, rewards: Tensor, draws: Tensor) -> Tensor:
    """REINFORCE on ``draws``. Each draw's baseline is the mean reward of the others.

    A mean that included the draw itself would shrink the gradient by (K - 1) / K.
    """
    earned = rewards.detach().gather(1, draws)
    others = draws.shape[1] - 1
    baseline = (earned.sum(dim=1, keepdim=True) - earned) / others if others else 0.0
    return -((earned - baseline) * log_probabilities.gather(1, draws)).mean(dim=1)
