"""The CAFE block: align each token, and squeeze each comparison with it into one number."""

from typing import Literal

import torch
from pydantic import Field
from torch import Tensor, nn

from rlnli.layers.attention import align, attend, standardised
from rlnli.layers.probe import Probe
from rlnli.ops.products import product
from rlnli.settings import PairSettings


class ComparisonSettings(PairSettings):
    compress: Literal["fm", "linear", "relu", "relu2"] = "fm"
    """What makes a number of a comparison: a factorisation machine, or an ablation's layers."""
    factors: int = Field(default=10, ge=1)
    """Rank of the factorisation machines."""
    gain: float = Field(default=1.0, gt=0)
    """Multiplies the block's numbers, which else start far smaller than the states beside them."""
    standardise: bool = True
    """Standardise what a block compares. Without it, high learning rates blow the squares up."""
    inter: bool = True
    """Compare each token with what it aligns with in the other text."""
    cat: bool = True
    """Compare by concatenation."""
    sub: bool = True
    """Compare by difference."""
    mul: bool = True
    """Compare by element-wise product."""


class FactorisationMachine(nn.Module):
    """``w0 + w . x + sum_{i<j} (V_i . V_j) x_i x_j``, in time linear in the width."""

    def __init__(self, width: int, factors: int) -> None:
        super().__init__()
        self.linear = nn.Linear(width, 1)
        self.factors = nn.Parameter(nn.init.xavier_uniform_(torch.empty(width, factors)))

    def forward(self, inputs: Tensor) -> Tensor:
        """Turn ``(..., width)`` into ``(..., 1)``, in float32: the squares nearly cancel."""
        inputs = inputs.float()
        sums = product(inputs, torch.cat([self.linear.weight.T, self.factors], dim=1))
        squares = product(inputs * inputs, self.factors.square().sum(dim=1, keepdim=True))
        pairwise = (sums[..., 1:].square().sum(dim=-1, keepdim=True) - squares) / 2
        return self.linear.bias + sums[..., :1] + pairwise


def _compressor(width: int, settings: ComparisonSettings) -> nn.Module:
    if settings.compress == "fm":
        return FactorisationMachine(width, settings.factors)
    if settings.compress == "linear":
        return nn.Linear(width, 1)
    inner = [nn.Linear(width, width), nn.ReLU()] if settings.compress == "relu2" else []
    return nn.Sequential(*inner, nn.Linear(width, 1), nn.ReLU())


_COMPARISONS = {
    "cat": lambda states, aligned: torch.cat([states, aligned], dim=-1),
    "sub": torch.sub,
    "mul": torch.mul,
}


class Comparison(nn.Module):
    """``[FM([x; x~]); FM(x - x~); FM(x * x~)]``, with the layer that keys its alignment."""

    def __init__(self, width: int, settings: ComparisonSettings) -> None:
        super().__init__()
        self.gain = settings.gain
        key = nn.Linear(width, width)
        nn.init.eye_(key.weight)  # It aligns like words from the first step.
        self.key = nn.Sequential(key, nn.ReLU())
        self.compress = nn.ModuleDict(
            {
                way: _compressor(2 * width if way == "cat" else width, settings)
                for way in _COMPARISONS
                if getattr(settings, way)
            }
        )

    def forward(self, states: Tensor, aligned: Tensor) -> list[Tensor]:
        return [
            self.gain * compress(_COMPARISONS[way](states, aligned))  # type: ignore[operator]
            for way, compress in self.compress.items()
        ]


class CafeBlock(nn.Module):
    """Append to each token three numbers from its own text and three from the other."""

    def __init__(self, width: int, settings: ComparisonSettings) -> None:
        super().__init__()
        self.standardise = settings.standardise
        self.intra = Comparison(width, settings)
        self.inter = Comparison(width, settings) if settings.inter else None
        self.probe = Probe("Alignment")
        self.width = width + len(self.intra.compress) * (1 + settings.inter)

    def forward(
        self, a: Tensor, b: Tensor, *, mask_a: Tensor, mask_b: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Turn ``(batch, length, r)`` into ``(batch, length, r + 6)``, zero at padding."""
        a, b = a.float(), b.float()
        parts_a, parts_b = [a], [b]
        if self.standardise:
            a, b = standardised(a), standardised(b)
        parts_a += self._within(a, mask_a)
        parts_b += self._within(b, mask_b)
        if self.inter is not None:
            scores = product(self.inter.key(a), self.inter.key(b).mT)  # (batch, m, n)
            self.probe(scores.mT)
            aligned_a, aligned_b = align(scores, a, b, mask_a=mask_a, mask_b=mask_b)
            parts_a += self.inter(a, aligned_a)
            parts_b += self.inter(b, aligned_b)
        return (
            torch.cat(parts_a, dim=-1) * mask_a.unsqueeze(2),
            torch.cat(parts_b, dim=-1) * mask_b.unsqueeze(2),
        )

    def _within(self, states: Tensor, mask: Tensor) -> list[Tensor]:
        keys = self.intra.key(states)
        return self.intra(states, attend(product(keys, keys.mT), states, mask))
