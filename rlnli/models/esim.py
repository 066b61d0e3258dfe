"""ESIM: Chen et al., "Enhanced LSTM for Natural Language Inference", ACL 2017."""

from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from rlnli.layers.attention import EnhancedProjection, align
from rlnli.layers.dropout import Dropout
from rlnli.layers.embedder import Embedded, Embedder
from rlnli.layers.masking import pool
from rlnli.layers.probe import Probe
from rlnli.layers.recurrent import BiLstm
from rlnli.models.base import PairModel
from rlnli.ops.products import product
from rlnli.settings import PairSettings


class Esim(PairModel):
    """Two BiLSTMs around a soft alignment of the texts."""

    Settings = PairSettings
    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "default": {"embedder.match": True},
        "paper": {
            "model.hidden": 300,
            "model.dropout": 0.5,
            "embedder.width": 300,
            "embedder.tune_words": True,
            "optimizer.lr": 4e-4,
            "optimizer.schedule": "constant",
            "optimizer.clip": 10.0,
            "batch_size": 32,
            "max_length": 100,
            "epochs": 64,
            "patience": 7,
        },
    }
    head = ("summarise", "classify")

    def __init__(self, settings: PairSettings, embedder: Embedder, n_labels: int) -> None:
        super().__init__(settings, embedder, n_labels)
        hidden = settings.hidden
        self.dropout = Dropout(settings.dropout)
        self.encode = BiLstm(input_width=embedder.width, hidden=hidden)
        self.probe = Probe("Alignment")
        self.project = EnhancedProjection(state_width=2 * hidden, output_width=hidden)
        self.compose = BiLstm(input_width=hidden, hidden=hidden)
        self.state_width = 2 * hidden
        self.summarise = nn.Linear(8 * hidden, hidden)
        self.classify = nn.Linear(hidden, n_labels)

    def states(self, a: Embedded, b: Embedded) -> tuple[Tensor, Tensor]:
        states_a = self.encode(self.dropout(a.tokens), a.mask)  # (batch, m, 2d)
        states_b = self.encode(self.dropout(b.tokens), b.mask)  # (batch, n, 2d)
        scores = product(states_a, states_b.mT)  # (batch, m, n)
        self.probe(scores.mT)
        aligned_a, aligned_b = align(scores, states_a, states_b, mask_a=a.mask, mask_b=b.mask)
        return (
            self.compose(self.dropout(self.project(states_a, aligned_a)), a.mask),
            self.compose(self.dropout(self.project(states_b, aligned_b)), b.mask),
        )

    def score(self, a: Embedded, b: Embedded) -> Tensor:
        p, h = self.states(a, b)
        pooled = torch.cat([pool(p, a.mask, "meanmax"), pool(h, b.mask, "meanmax")], dim=-1)
        return self.classify(self.dropout(self.summarise(self.dropout(pooled)).tanh()))
