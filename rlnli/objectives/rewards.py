"""What each label earns, and the score whose gradient REINFORCE then follows.

With ``p`` the model's probabilities and ``q`` the shares of the votes:

=========  ====================  ==============  ==================
Name       Reward of label a     Score           Best p
=========  ====================  ==============  ==================
agreement  q(a)                  sum p q         The majority label
brier      2 q(a) - 2 p(a)       -sum (p - q)^2  q
log-ratio  log q(a) - log p(a)   -KL(p || q)     q, smoothed
=========  ====================  ==============  ==================
"""

from typing import NamedTuple

from torch import Tensor

from rlnli.settings import ObjectiveSettings


class Reward(NamedTuple):
    by_label: Tensor  # (batch, n_labels). A gradient through it would move the optimum.
    score: Tensor  # (batch,). Only under agreement is it the mean reward.


def reward(log_probabilities: Tensor, shares: Tensor, settings: ObjectiveSettings) -> Reward:
    """With no reward set, return the agreement, which every run plots."""
    log_p = log_probabilities.detach()
    p = log_p.exp()
    if settings.reward == "brier":
        return Reward(2 * (shares - p), -(p - shares).square().sum(dim=-1))
    if settings.reward == "log-ratio":
        smoothed = (1 - settings.smoothing) * shares + settings.smoothing / shares.shape[-1]
        by_label = smoothed.log() - log_p
        return Reward(by_label, (p * by_label).sum(dim=-1))
    return Reward(shares, (p * shares).sum(dim=-1))
