"""Spans and orderings as policies: how each is drawn, and its log-probability."""

import torch
from torch import Tensor, nn

from rlnli.ops.chance import generator


def span_log_probabilities(scores: Tensor, longest: int | None) -> Tensor:
    """Turn ``(batch, 2, m)`` scores of both ends into ``(batch, start, end - start)``.

    One softmax covers the spans that prediction searches, so its likeliest is the model's answer.
    """
    starts, ends = scores.unbind(dim=1)
    width = min(longest or starts.shape[1], starts.shape[1])
    ends = nn.functional.pad(ends, (0, width - 1), value=-torch.inf).unfold(1, width, 1)
    totals = starts.unsqueeze(2) + ends
    return totals.flatten(1).log_softmax(dim=1).view(totals.shape)


def draw_spans(log_probabilities: Tensor, samples: int) -> tuple[Tensor, Tensor]:
    """Return the ``(batch, samples, 2)`` first and last tokens, and their log-probabilities."""
    flat, width = log_probabilities.flatten(1), log_probabilities.shape[2]
    chances = flat.detach().exp().nan_to_num(0)
    chances[:, 0] += chances.sum(dim=1) == 0  # So that a NaN reaches the loss, which reports it.
    draws = chances.multinomial(samples, replacement=True, generator=generator())
    first = draws // width
    return torch.stack([first, first + draws % width], dim=2), flat.gather(1, draws)


def draw_orderings(scores: Tensor, samples: int) -> Tensor:
    """Return ``(samples, n)`` candidates, best first, by sorting scores plus Gumbel noise."""
    noise = scores.new_empty(samples, len(scores)).exponential_(generator=generator())
    return (scores.detach() - noise.log()).argsort(dim=1, descending=True)


def ordering_log_probabilities(scores: Tensor, orderings: Tensor, needed: Tensor) -> Tensor:
    """Plackett-Luce: each rank is a softmax over the candidates that are left.

    Only the ranks up to the last ``needed`` candidate count. The order of the rest changes no
    reward, so its gradient would be noise alone.
    """
    worst_first = orderings.flip(1)
    placed = scores[worst_first]
    counts = needed[worst_first].cumsum(dim=1) > 0
    return ((placed - placed.logcumsumexp(dim=1)) * counts).sum(dim=1)


def average_precisions(right: Tensor, ranked: Tensor) -> Tensor:
    """Score ``(samples, n)`` orderings. Candidates that are not ``ranked`` take no place."""
    precisions = right.cumsum(dim=1) / ranked.cumsum(dim=1).clamp(min=1)
    return (precisions * right).sum(dim=1) / right.sum(dim=1).clamp(min=1)
