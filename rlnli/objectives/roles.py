"""The likelihood of each predicate's tags, and of which tokens are predicates."""

import torch
from torch import Tensor, nn

from rlnli.objectives.pair import Loss

IGNORED = -1
_FLOOR = -30  # Of a log-probability. A product of two then stays within float32.


def log_valid_mass(log_probabilities: Tensor, mask: Tensor) -> Tensor:
    """Return, for each row, the log-probability that independently drawn tags are valid BIO.

    Args:
        log_probabilities: ``(n_rows, length, n_tags)``, with tags as ``tag_set`` numbers them.
        mask: ``(n_rows, length)``.
    """
    n_rows, _, n_tags = log_probabilities.shape
    tags = torch.arange(n_tags, device=mask.device)
    is_inside, gap = (tags > 0) & (tags % 2 == 0), tags - tags.unsqueeze(1)
    allowed = (~is_inside | (gap == 0) | (gap == 1)).to(log_probabilities)  # (previous, next)
    shares = (tags == 0).to(allowed).expand(n_rows, -1)  # As if an O came before the text.
    masses = []
    with torch.autocast(mask.device.type, enabled=False):
        for step in log_probabilities.clamp(min=_FLOOR).exp().unbind(dim=1):
            reached = (shares @ allowed) * step
            masses.append(reached.sum(dim=1, keepdim=True))
            shares = reached / masses[-1]
    return (torch.cat(masses, dim=1).log() * mask).sum(dim=1)


def role_loss(
    log_probabilities: Tensor,
    detection: Tensor,
    *,
    tags: Tensor,
    is_predicate: Tensor,
    mask: Tensor,
    whole_sequences: bool,
    batch_size: int,
) -> Loss:
    """Sum over tokens, and divide by the average batch's sentences, so all tokens weigh the same.

    Args:
        log_probabilities: ``(n_predicates, length, n_tags)``.
        detection: ``(batch, length)`` logits, like ``is_predicate`` and ``mask``.
        tags: ``(n_predicates, length)``, ``IGNORED`` at padding.
        whole_sequences: give no weight to the tag sequences that decoding rules out.
    """
    of_tags = nn.functional.nll_loss(
        log_probabilities.flatten(0, 1), tags.flatten(), ignore_index=IGNORED, reduction="sum"
    )
    if whole_sequences:
        of_tags = of_tags + log_valid_mass(log_probabilities, tags != IGNORED).sum()
    of_predicates = nn.functional.binary_cross_entropy_with_logits(
        detection, is_predicate.float(), weight=mask.float(), reduction="sum"
    )
    curves = {"tag_loss": of_tags / batch_size, "predicate_loss": of_predicates / batch_size}
    loss = curves["tag_loss"] + curves["predicate_loss"]
    return Loss(loss, curves | {"loss": loss})
