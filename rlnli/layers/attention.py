"""Soft alignment between two texts, and attentive pooling."""

import torch
from torch import Tensor, nn

from rlnli.layers.masking import masked_softmax
from rlnli.ops.linear import linear
from rlnli.ops.products import product


def cosines(a: Tensor, b: Tensor) -> Tensor:
    """Return ``(batch, m, n)``. A vector of zeros has the cosine 0 with any other."""
    unit_a, unit_b = (nn.functional.normalize(own.float(), dim=-1, eps=1e-6) for own in (a, b))
    return product(unit_a, unit_b.mT)


def standardised(states: Tensor) -> Tensor:
    """Centre each vector, at the size for which a plain dot product is a scaled one."""
    width = int(states.shape[-1])
    return torch.layer_norm(states, [width]) * width**-0.25


def attend(scores: Tensor, states: Tensor, mask: Tensor) -> Tensor:
    """Average ``(batch, n, width)`` states by the softmax of each row of ``(batch, m, n)``."""
    return product(masked_softmax(scores, mask.unsqueeze(1)), states)


def align(
    scores: Tensor, a: Tensor, b: Tensor, *, mask_a: Tensor, mask_b: Tensor
) -> tuple[Tensor, Tensor]:
    """Summarise each text for every token of the other.

    Args:
        scores: ``(batch, m, n)``.
        a: ``(batch, m, width)``; ``b`` is ``(batch, n, width)``.

    Returns:
        What the tokens of ``a`` see of ``b``, in the shape of ``a``, and the reverse.
    """
    return attend(scores, b, mask_b), attend(scores.mT, a, mask_a)


class EnhancedProjection(nn.Linear):
    """``ReLU(Linear([x; x~; x - x~; x * x~]))`` of states and what they are aligned with."""

    def __init__(self, *, state_width: int, output_width: int) -> None:
        super().__init__(4 * state_width, output_width)

    def forward(self, states: Tensor, aligned: Tensor) -> Tensor:  # type: ignore[override]
        aligned = aligned.to(states.dtype)
        if torch.is_autocast_enabled(states.device.type):
            parts, weight = [states, aligned, states - aligned, states * aligned], self.weight
        else:
            # In float32 this product is a fifth of a step. The difference is linear, so folding
            # its weights into the first two blocks saves a quarter of that.
            of_states, of_aligned, of_difference, of_product = self.weight.chunk(4, dim=1)
            parts = [states, aligned, states * aligned]
            weight = torch.cat(
                [of_states + of_difference, of_aligned - of_difference, of_product], 1
            )
        return linear(torch.cat(parts, dim=-1), weight, self.bias).relu()


class AttentivePooling(nn.Module):
    """Average a text's states, weighted by a learnt score per token."""

    def __init__(self, *, width: int) -> None:
        super().__init__()
        self.score = nn.Linear(width, 1, bias=False)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        """Pool ``(batch, length, width)`` into ``(batch, width)``."""
        states = states.float()
        return attend(product(states, self.score.weight.T).mT, states, mask).squeeze(1)
