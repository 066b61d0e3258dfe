"""ESIM: Chen et al., "Enhanced LSTM for Natural Language Inference", ACL 2017."""

from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from rlnli.layers.attention import EnhancedProjection, align
from rlnli.layers.dropout import Dropout
from rlnli.layers.embedder import Embedded, Embedder
from rlnli.layers.masking import masked_max, masked_mean
from rlnli.layers.products import product
from rlnli.layers.recurrent import BiLstm
from rlnli.models.base import PairModel
from rlnli.settings import ModelSettings


class Esim(PairModel):
    Settings = ModelSettings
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

    def __init__(self, settings: ModelSettings, embedder: Embedder, n_labels: int) -> None:
        super().__init__(settings, embedder, n_labels)
        hidden = settings.hidden
        self.dropout = Dropout(settings.dropout)
        self.encode = BiLstm(input_width=embedder.width, hidden=hidden)
        self.project = EnhancedProjection(state_width=2 * hidden, output_width=hidden)
        self.compose = BiLstm(input_width=hidden, hidden=hidden)
        self.summarise = nn.Linear(8 * hidden, hidden)
        self.classify = nn.Linear(hidden, n_labels)

    def score(self, a: Embedded, b: Embedded) -> Tensor:
        states_a = self.encode(self.dropout(a.tokens), a.mask)  # (batch, m, 2d)
        states_b = self.encode(self.dropout(b.tokens), b.mask)  # (batch, n, 2d)
        aligned_a, aligned_b = align(
            product(states_a, states_b.mT), states_a, states_b, mask_a=a.mask, mask_b=b.mask
        )
        pooled = torch.cat(
            [self._infer(states_a, aligned_a, a.mask), self._infer(states_b, aligned_b, b.mask)],
            dim=-1,
        )  # (batch, 8d)
        return self.classify(self.dropout(self.summarise(self.dropout(pooled)).tanh()))

    def _infer(self, states: Tensor, aligned: Tensor, mask: Tensor) -> Tensor:
        """Compose one text's local inferences and pool them into ``(batch, 4d)``."""
        local = self.project(states, aligned)
        composed = self.compose(self.dropout(local), mask)
        return torch.cat([masked_mean(composed, mask), masked_max(composed, mask)], dim=-1)
