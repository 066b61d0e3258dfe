"""The likelihood of each predicate's tags, and of which tokens are predicates."""

from torch import Tensor, nn

from rlnli.objectives.pair import Loss

IGNORED = -1


def role_loss(
    log_probabilities: Tensor,
    detection: Tensor,
    *,
    tags: Tensor,
    is_predicate: Tensor,
    mask: Tensor,
) -> Loss:
    """Sum over tokens and average over sentences.

    Batches hold sentences of one length, so a mean over tokens would favour the short ones.

    Args:
        log_probabilities: ``(n_predicates, length, n_tags)``.
        detection: ``(batch, length)`` logits, like ``is_predicate`` and ``mask``.
        tags: ``(n_predicates, length)``, ``IGNORED`` at padding.
    """
    of_tags = nn.functional.nll_loss(
        log_probabilities.flatten(0, 1), tags.flatten(), ignore_index=IGNORED, reduction="sum"
    )
    of_predicates = nn.functional.binary_cross_entropy_with_logits(
        detection, is_predicate.float(), weight=mask.float(), reduction="sum"
    )
    curves = {"tag_loss": of_tags / len(mask), "predicate_loss": of_predicates / len(mask)}
    loss = curves["tag_loss"] + curves["predicate_loss"]
    return Loss(loss, curves | {"loss": loss})
