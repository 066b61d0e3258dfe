"""CSRAN, and its variant with highway layers in place of the stacked BiLSTMs.

Tay, Luu and Hui, "Co-Stack Residual Affinity Networks with Multi-level Attention Refinement for
Matching Text Sequences", EMNLP 2018.
"""

from typing import Any, ClassVar, Literal

import torch
from pydantic import Field
from torch import Tensor, nn

from rlnli.layers.attention import EnhancedProjection, align, standardised
from rlnli.layers.comparison import CafeBlock
from rlnli.layers.dropout import Dropout
from rlnli.layers.embedder import Embedded, Embedder
from rlnli.layers.highway import Highway, feed_forward
from rlnli.layers.masking import pool
from rlnli.layers.probe import Probe
from rlnli.layers.recurrent import BiLstm
from rlnli.models.base import REGULARISED, PairModel
from rlnli.models.cafe import CafeFamilySettings, pair_head
from rlnli.ops.products import product


class CsranSettings(CafeFamilySettings):
    input_depth: int = Field(default=1, ge=0)
    """Highway layers over the embeddings. With none, the stack reads them at their full width."""
    stack: Literal["bilstm", "highway"] = "bilstm"
    """What each layer of the stack is."""
    layers: int = Field(default=2, ge=1)
    """Depth of the stack."""
    refine: bool = True
    """Put a CAFE block before each layer (multi-level attention refinement)."""
    co_stack: bool = True
    """Score tokens by their best pair of layers. False uses the top layer alone."""
    project: bool = True
    """Narrow the aligned states with a ReLU layer, as ESIM does. The paper has none."""
    aggregation_depth: int = Field(default=1, ge=1)
    """BiLSTMs over the aligned states."""


def affinity(a: Tensor, b: Tensor) -> Tensor:
    """Return each pair of tokens' largest dot product over all pairs of layers.

    ``a`` is ``(batch, m, layers, width)``, ``b`` likewise, and the result ``(batch, m, n)``.
    """
    scores = product(a.flatten(1, 2), b.flatten(1, 2).mT)
    return scores.view(*a.shape[:3], *b.shape[1:3]).amax(dim=(2, 4))


_DEFAULT = {
    "embedder.match": True,
    "embedder.similarity": True,
    "embedder.dropout": 0.2,
    "model.input_depth": 0,
    "model.gain": 3.0,
    "model.head_width": 128,
    "optimizer.lr": 2e-3,
}
_PAPER = {
    "model.hidden": 200,
    "model.layers": 3,
    "model.factors": 32,
    "model.standardise": False,
    "model.project": False,
    "model.head_width": 300,
    "model.dropout": 0.2,
    "embedder.width": 300,
    "embedder.characters": True,
    "embedder.character_model": "bilstm",
    "embedder.character_width": 20,
    "embedder.character_filters": 128,
    "optimizer.lr": 1e-3,
    "optimizer.schedule": "step",
    "optimizer.decay": 0.96,
    "optimizer.weight_decay": 1e-8,
    "batch_size": 128,
    "epochs": 50,
    "patience": 5,
}


class Csran(PairModel):
    """Stacked BiLSTMs, each refined by a CAFE block, and aligned across all pairs of layers."""

    Settings = CsranSettings
    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "default": _DEFAULT | {"model.hidden": 96, "model.dropout": 0.15},
        "paper": _PAPER
        | {"model.aggregation_depth": 2, "model.pool": "sum"}
        | {"embedder.pos": "auto", "embedder.pos_width": 10},
    }
    head = ("summarise", "classify")

    def __init__(self, settings: CsranSettings, embedder: Embedder, n_labels: int) -> None:
        super().__init__(settings, embedder, n_labels)
        hidden, rate = settings.hidden, settings.dropout
        self.dropout = Dropout(rate)
        self.encode = feed_forward(
            "highway",
            input_width=embedder.width,
            width=hidden,
            depth=settings.input_depth,
            dropout=rate,
        )
        self.refine, self.stack = nn.ModuleList(), nn.ModuleList()
        width = hidden if settings.input_depth else embedder.width
        for _ in range(settings.layers):
            if settings.refine:
                self.refine.append(block := CafeBlock(width, settings))
                width = block.width
            if settings.stack == "bilstm":
                self.stack.append(BiLstm(input_width=width, hidden=hidden))
                width = 2 * hidden
            else:
                self.stack.append(Highway(width, hidden))
                width = hidden
        self.probe = Probe("Alignment across all layers")
        self.state_width = 2 * hidden
        width *= settings.layers
        if settings.project:
            self.project = EnhancedProjection(state_width=width, output_width=hidden)
        width = hidden if settings.project else 4 * width
        self.aggregate = nn.ModuleList(
            BiLstm(input_width=2 * hidden if depth else width, hidden=hidden)
            for depth in range(settings.aggregation_depth)
        )
        self.summarise = pair_head(self.state_width, settings)
        self.classify = nn.Linear(settings.head_width, n_labels)

    def layer_states(self, a: Embedded, b: Embedded) -> tuple[Tensor, Tensor]:
        """Return every layer's states, ``(batch, length, layers, width)``."""
        p, h = self.encode(a.tokens), self.encode(b.tokens)
        of_a, of_b = [], []
        for depth, layer in enumerate(self.stack):
            if self.settings.refine:
                p, h = self.refine[depth](p, h, mask_a=a.mask, mask_b=b.mask)
            if self.settings.stack == "bilstm":
                p, h = layer(p, a.mask), layer(h, b.mask)
            else:
                p, h = layer(p), layer(h)
                if self.settings.standardise:  # Unlike an LSTM's, these states have no bound.
                    p, h = standardised(p.float()), standardised(h.float())
            of_a.append(p := self.dropout(p))
            of_b.append(h := self.dropout(h))
        return torch.stack(of_a, dim=2), torch.stack(of_b, dim=2)

    def states(self, a: Embedded, b: Embedded) -> tuple[Tensor, Tensor]:
        p, h = self.layer_states(a, b)
        lowest = 0 if self.settings.co_stack else -1
        scores = affinity(p[:, :, lowest:], h[:, :, lowest:])
        self.probe(scores.mT)
        p, h = p.flatten(2).float(), h.flatten(2).float()  # (batch, length, layers * width)
        aligned_p, aligned_h = align(scores, p, h, mask_a=a.mask, mask_b=b.mask)
        return self._aggregate(p, aligned_p, a.mask), self._aggregate(h, aligned_h, b.mask)

    def _aggregate(self, states: Tensor, aligned: Tensor, mask: Tensor) -> Tensor:
        if self.settings.project:
            states = self.dropout(self.project(states, aligned))
        else:
            states = torch.cat([states, aligned, states - aligned, states * aligned], dim=-1)
        for depth, lstm in enumerate(self.aggregate):
            states = lstm(self.dropout(states) if depth else states, mask)
        return states

    def score(self, a: Embedded, b: Embedded) -> Tensor:
        p, h = (
            self.dropout(pool(states, text.mask, self.settings.pool))
            for states, text in zip(self.states(a, b), (a, b), strict=True)
        )
        return self.classify(self.summarise(torch.cat([p, h, p - h, p * h], dim=-1)))


_HIGHWAY = {"model.stack": "highway", "model.head": "dense"}


class CsranHighway(Csran):
    """CSRAN with highway layers as its stack, so that word order enters only in the last BiLSTM."""

    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "default": _DEFAULT
        | _HIGHWAY
        | REGULARISED
        | {"model.hidden": 112, "model.dropout": 0.1, "optimizer.lr": 3e-3},
        "paper": _PAPER | _HIGHWAY | {"model.input_depth": 2},
    }
