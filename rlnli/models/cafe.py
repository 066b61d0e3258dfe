"""CAFE: Tay, Luu and Hui, "Compare, Compress and Propagate", EMNLP 2018."""

from typing import Any, ClassVar, Literal

import torch
from pydantic import Field
from torch import Tensor, nn

from rlnli.layers.comparison import CafeBlock, ComparisonSettings
from rlnli.layers.dropout import Dropout
from rlnli.layers.embedder import Embedded, Embedder
from rlnli.layers.highway import LayerKind, feed_forward
from rlnli.layers.masking import POOLED_WIDTHS, pool
from rlnli.layers.recurrent import BiLstm, Lstm
from rlnli.models.base import REGULARISED, PairModel


class CafeFamilySettings(ComparisonSettings):
    pool: Literal["meanmax", "sum"] = "meanmax"
    """How a text's states become one vector."""
    head: LayerKind = "highway"
    """The two layers before the classifier."""
    head_width: int = Field(default=200, ge=1)
    """Their width."""


class CafeSettings(CafeFamilySettings):
    input_layers: LayerKind = "highway"
    """The two layers over the embeddings."""
    bidirectional: bool = False
    """Read with a BiLSTM, not one LSTM from left to right."""


def pair_head(state_width: int, settings: CafeFamilySettings) -> nn.Sequential:
    """Return the layers over both pooled texts, their difference and their product."""
    return feed_forward(
        settings.head,
        input_width=4 * POOLED_WIDTHS[settings.pool] * state_width,
        width=settings.head_width,
        depth=2,
        dropout=settings.dropout,
    )


class Cafe(PairModel):
    """Alignments compressed by factorisation machines into six numbers a token, then an LSTM."""

    Settings = CafeSettings
    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "default": REGULARISED
        | {
            "model.hidden": 160,
            "model.head_width": 128,
            "model.gain": 6.0,
            "model.dropout": 0.1,
            "embedder.dropout": 0.15,
            "embedder.match": True,
            "embedder.similarity": True,
            "optimizer.lr": 2e-3,
        },
        "paper": {
            "model.hidden": 300,
            "model.head_width": 300,
            "model.standardise": False,
            "model.dropout": 0.2,
            "embedder.width": 300,
            "embedder.characters": True,
            "embedder.pos": "auto",
            "optimizer.lr": 3e-4,
            "optimizer.schedule": "constant",
            "optimizer.weight_decay": 1e-6,
            "batch_size": 128,
            "epochs": 50,
            "patience": 5,
        },
    }
    head = ("summarise", "classify")

    def __init__(self, settings: CafeSettings, embedder: Embedder, n_labels: int) -> None:
        super().__init__(settings, embedder, n_labels)
        hidden, rate = settings.hidden, settings.dropout
        self.dropout = Dropout(rate)
        self.encode = feed_forward(
            settings.input_layers, input_width=embedder.width, width=hidden, depth=2, dropout=rate
        )
        self.compare = CafeBlock(hidden, settings)
        reader = BiLstm if settings.bidirectional else Lstm
        self.propagate = reader(input_width=self.compare.width, hidden=hidden)
        self.state_width = hidden * (1 + settings.bidirectional)
        self.summarise = pair_head(self.state_width, settings)
        self.classify = nn.Linear(settings.head_width, n_labels)

    def states(self, a: Embedded, b: Embedded) -> tuple[Tensor, Tensor]:
        compared_a, compared_b = self.compare(
            self.encode(a.tokens), self.encode(b.tokens), mask_a=a.mask, mask_b=b.mask
        )  # (batch, length, d + 6)
        return self.propagate(compared_a, a.mask), self.propagate(compared_b, b.mask)

    def score(self, a: Embedded, b: Embedded) -> Tensor:
        p, h = (
            pool(self.dropout(states), text.mask, self.settings.pool)  # (batch, 2d)
            for states, text in zip(self.states(a, b), (a, b), strict=True)
        )
        return self.classify(self.summarise(torch.cat([p, h, p * h, p - h], dim=-1)))
