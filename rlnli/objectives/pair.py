"""Cross-entropy mixed with the agreement reward: ``J = lambda * CE + (1 - lambda) * RL``."""

from collections.abc import Mapping
from typing import NamedTuple

from torch import Tensor, nn

from rlnli.objectives.reinforce import draw_labels, exact_loss, sampled_loss
from rlnli.settings import ObjectiveSettings


class Loss(NamedTuple):
    to_minimise: Tensor
    # Batch means by TensorBoard tag. They hold the true objective, not a sampled surrogate.
    curves: dict[str, Tensor]


def with_terms(loss: Loss, terms: Mapping[str, Tensor], settings: ObjectiveSettings) -> Loss:
    """Add a model's own terms, each at the weight that the setting NAME_weight gives it."""
    added = sum(getattr(settings, f"{name}_weight") * term for name, term in terms.items())
    curves = loss.curves | dict(terms) | {"loss": loss.curves["loss"] + added}
    return Loss(loss.to_minimise + added, curves)


def inconsistency(log_probabilities: Tensor) -> Tensor:
    """Return the mean of both KL divergences between the two halves of a batch.

    Liang et al., "R-Drop: Regularized Dropout for Neural Networks", NeurIPS 2021.
    """
    one, other = log_probabilities.chunk(2)
    return ((one.exp() - other.exp()) * (one - other)).sum(dim=-1).mean() / 2


def pair_loss(
    log_probabilities: Tensor, *, gold: Tensor, vote_shares: Tensor, settings: ObjectiveSettings
) -> Loss:
    """Score ``(batch, n_labels)`` log-probabilities against gold labels and vote shares."""
    cross_entropy = nn.functional.nll_loss(log_probabilities, gold)
    reinforce = exact_loss(log_probabilities, vote_shares).mean()
    curves = {
        "loss": cross_entropy,
        "cross_entropy": cross_entropy,
        "reward": -reinforce,
        "policy_entropy": -(log_probabilities.exp() * log_probabilities).sum(dim=-1).mean(),
        "accuracy": (log_probabilities.argmax(dim=-1) == gold).float().mean(),
    }
    if settings.reward == "none":
        return Loss(cross_entropy, curves)

    weight = settings.ce_weight
    curves["reinforce"] = reinforce
    curves["loss"] = weight * cross_entropy + (1 - weight) * reinforce
    if settings.estimator == "exact":
        return Loss(curves["loss"], curves)
    draws = draw_labels(log_probabilities, settings.samples)
    surrogate = sampled_loss(log_probabilities, vote_shares, draws).mean()
    return Loss(weight * cross_entropy + (1 - weight) * surrogate, curves)
