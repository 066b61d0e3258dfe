"""Cross-entropy mixed with a reward: ``J = lambda * CE + (1 - lambda) * RL``."""

from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import Tensor, nn

from rlnli.data.records import NO_LABEL
from rlnli.objectives.reinforce import Estimate, draw_labels, exact_estimate, sampled_estimate
from rlnli.objectives.rewards import reward
from rlnli.settings import SHARE_REWARDS, VOTE_REWARDS, ObjectiveSettings


class Loss(NamedTuple):
    to_minimise: Tensor
    # Batch means by TensorBoard tag. They hold the true objective, not a sampled surrogate.
    curves: dict[str, Tensor]


def with_terms(loss: Loss, terms: Mapping[str, Tensor], settings: ObjectiveSettings) -> Loss:
    """Add a model's own terms, each at the weight that the setting NAME_weight gives it."""
    added = sum(getattr(settings, f"{name}_weight") * term for name, term in terms.items())
    curves = loss.curves | dict(terms) | {"loss": loss.curves["loss"] + added}
    return Loss(loss.to_minimise + added, curves)


def with_reward(
    loss: Loss, estimate: Estimate, settings: ObjectiveSettings, weights: Tensor | float = 1.0
) -> Loss:
    """Mix a cross-entropy with the policy gradient, whatever kind of answer was drawn."""
    share, plain = settings.ce_weight, loss.curves["loss"]
    curves = {"cross_entropy": plain} | loss.curves
    curves |= {name: by_row.mean() for name, by_row in estimate.curves.items()}
    reinforce = -(weights * estimate.curves["reward"]).mean()
    curves |= {"reward": -reinforce, "reinforce": reinforce}
    curves["loss"] = share * plain + (1 - share) * reinforce
    surrogate = (weights * estimate.surrogate).mean()
    return Loss(share * loss.to_minimise + (1 - share) * surrogate, curves)


def inconsistency(log_probabilities: Tensor) -> Tensor:
    """Return the mean of both KL divergences between the two halves of a batch.

    Liang et al., "R-Drop: Regularized Dropout for Neural Networks", NeurIPS 2021.
    """
    one, other = log_probabilities.chunk(2)
    return ((one.exp() - other.exp()) * (one - other)).sum(dim=-1).mean() / 2


def ranked_probability_score(log_probabilities: Tensor, shares: Tensor) -> Tensor:
    """Return each row's mean squared gap between the cumulative distributions over a scale.

    Its optimum is the shares, as cross-entropy's is, but a near miss costs less than a far one.
    """
    return (log_probabilities.exp() - shares).cumsum(dim=-1)[..., :-1].square().mean(dim=-1)


def pair_loss(
    log_probabilities: Tensor,
    *,
    gold: Tensor,
    vote_shares: Tensor,
    settings: ObjectiveSettings,
    weights: Tensor | float = 1.0,
    ordered: bool = False,
    agreement: Tensor | None = None,
) -> Loss:
    """Score ``(batch, n_labels)`` log-probabilities against gold labels and vote shares.

    ``agreement`` is what DMAN's reward pays for each label, if not its share.
    """

    def mean(by_row: Tensor) -> Tensor:
        return (weights * by_row).mean()

    if settings.learns_votes:
        cross_entropy = mean(-(vote_shares * log_probabilities).sum(dim=-1))
    else:
        cross_entropy = mean(nn.functional.nll_loss(log_probabilities, gold, reduction="none"))
    paid = vote_shares if agreement is None or settings.reward in SHARE_REWARDS else agreement
    earned = reward(log_probabilities, paid, settings)
    best = torch.where(gold == NO_LABEL, vote_shares.argmax(dim=-1), gold)
    entropy = -(log_probabilities.exp() * log_probabilities).sum(dim=-1)
    curves = {
        "loss": cross_entropy,
        "cross_entropy": cross_entropy,
        "reward": mean(earned.score),
        "policy_entropy": entropy.mean(),
        "accuracy": (log_probabilities.argmax(dim=-1) == best).float().mean(),
    }
    terms = {}
    if ordered:
        target = vote_shares
        if not settings.learns_votes:
            target = nn.functional.one_hot(gold, vote_shares.shape[-1])
        terms["order"] = mean(ranked_probability_score(log_probabilities, target))
    if settings.reward not in VOTE_REWARDS:  # A task pays any other reward itself.
        return with_terms(Loss(cross_entropy, curves), terms, settings)

    if settings.is_sampled:
        draws = draw_labels(log_probabilities, settings.n_samples)
        drawn = (by_label.gather(1, draws) for by_label in (log_probabilities, earned.by_label))
        estimate = sampled_estimate(*drawn)
    else:
        estimate = exact_estimate(log_probabilities, earned.by_label)
    estimate.curves.update(reward=earned.score, policy_entropy=entropy)  # Both are known exactly.
    mixed = with_reward(Loss(cross_entropy, curves), estimate, settings, weights)
    return with_terms(mixed, terms, settings)
