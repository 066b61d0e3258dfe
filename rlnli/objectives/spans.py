"""The cross-entropy of an answer's two ends, summed over the pointer's iterations."""

from torch import Tensor

from rlnli.objectives.pair import Loss


def span_loss(scores: Tensor, ran: Tensor, gold: Tensor) -> Loss:
    """Score ``(batch, iterations, 2, m)`` against ``(batch, 2)`` tokens, where ``ran`` is set."""
    index = gold[:, None, :, None].expand(*scores.shape[:3], 1)
    by_iteration = -scores.log_softmax(dim=-1).gather(3, index).sum(dim=(2, 3)) * ran
    counts = ran.sum(dim=1, keepdim=True)
    loss = by_iteration.sum(dim=1).mean()
    curves = {
        "loss": loss,
        "first_loss": by_iteration[:, 0].mean(),
        "last_loss": by_iteration.gather(1, counts - 1).mean(),
        "iterations": counts.float().mean(),
    }
    return Loss(loss, curves)
