"""DCN's dynamic pointer, which revises its guess of an answer's ends until the guess repeats."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

FLOOR = -1e30  # The score of padding. Two of them still add up to a finite number.


class Pointing(NamedTuple):
    scores: Tensor  # (batch, iterations, 2, m): of each token as the start, and as the end.
    ran: Tensor  # (batch, iterations). An iteration that a row did not run has scores of zero.


class _Scorer(nn.Module):
    """The highway maxout network, or the ablation's two plain layers."""

    def __init__(self, hidden: int, pool_size: int, *, highway: bool) -> None:
        super().__init__()
        self._pool_size = pool_size = pool_size if highway else 1
        self.guess = nn.Linear(5 * hidden, hidden, bias=False)
        # Together these are the first layer, over [u; r].
        self.of_token = nn.Linear(2 * hidden, pool_size * hidden)
        self.of_guess = nn.Linear(hidden, pool_size * hidden, bias=False)
        self.second = nn.Linear(hidden, pool_size * hidden) if highway else None
        self.last = nn.Linear(hidden * (1 + highway), pool_size)

    def _maxout(self, values: Tensor) -> Tensor:
        if self._pool_size == 2:  # The gradient of amax takes four passes, and that of relu one.
            one, other = values.chunk(2, dim=-1)
            return one + (other - one).relu()
        return values.unflatten(-1, (self._pool_size, -1)).amax(dim=-2)

    def forward(self, of_tokens: Tensor, guess: Tensor) -> Tensor:
        """Score ``(batch, m, k * d)`` outputs of ``of_token`` under a ``(batch, 5d)`` guess."""
        first = of_tokens + self.of_guess(self.guess(guess).tanh()).unsqueeze(1)
        if self.second is None:
            return self.last(first.relu()).squeeze(2).float()
        first = self._maxout(first)
        both = torch.cat([first, self._maxout(self.second(first))], dim=-1)
        return self._maxout(self.last(both)).squeeze(2).float()


class DynamicPointer(nn.Module):
    def __init__(self, *, hidden: int, pool_size: int, highway: bool) -> None:
        super().__init__()
        self.cell = nn.LSTMCell(4 * hidden, hidden)
        self.scorers = nn.ModuleList(_Scorer(hidden, pool_size, highway=highway) for _ in range(2))

    def forward(self, states: Tensor, mask: Tensor, iterations: int, *, stop: bool) -> Pointing:
        """Point into ``(batch, m, 2d)`` states. With ``stop``, a row ends once it repeats."""
        batch, length = mask.shape
        scores = states.new_zeros(batch, iterations, 2, length, dtype=torch.float32)
        ran = mask.new_zeros(batch, iterations)
        # The largest product does not depend on the iteration.
        of_tokens = [scorer.of_token(states) for scorer in self.scorers]  # type: ignore[operator]
        going = torch.arange(batch, device=mask.device)
        span = going.new_zeros(batch, 2)
        ends = [states[:, 0], states[:, 0]]  # U_s and U_e
        memory = None
        for iteration in range(iterations):
            memory = self.cell(torch.cat(ends, dim=-1), memory)
            pointed = []
            for side, scorer in enumerate(self.scorers):  # The end's scorer sees the new start.
                own = scorer(of_tokens[side], torch.cat([memory[0], *ends], dim=-1))
                scores[going, iteration, side] = own = own.masked_fill(~mask[going], FLOOR)
                pointed.append(own.argmax(dim=-1))
                ends[side] = states[going, pointed[-1]]
            ran[going, iteration] = True
            before, span = span, torch.stack(pointed, dim=1)
            moved = (span != before).any(dim=1)
            if stop and 0 < iteration < iterations - 1 and not moved.all():
                if not moved.any():
                    break
                kept = moved.nonzero()[:, 0]
                going, span = going[kept], span[kept]
                of_tokens = [own.index_select(0, kept) for own in of_tokens]
                ends, memory = [own[kept] for own in ends], (memory[0][kept], memory[1][kept])
        return Pointing(scores, ran)


def best_spans(scores: Tensor, longest: int | None) -> tuple[Tensor, Tensor]:
    """Return the ``(batch, 2)`` ends with the best sum and start <= end, and that sum.

    Args:
        scores: ``(batch, 2, m)``.
        longest: the most tokens in a span.
    """
    starts, ends = scores.unbind(dim=1)
    if longest is None:
        best_start, at = starts.cummax(dim=1)
    else:
        width = min(longest, starts.shape[1])
        padded = nn.functional.pad(starts, (width - 1, 0), value=-torch.inf)
        best_start, back = padded.unfold(1, width, 1).max(dim=2)
        at = back + torch.arange(1 - width, starts.shape[1] - width + 1, device=scores.device)
    total, end = (best_start + ends).max(dim=1)
    return torch.stack([at.gather(1, end[:, None])[:, 0], end], dim=1), total
