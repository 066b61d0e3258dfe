"""A classifier of single texts around InferSent's encoder: Conneau et al., EMNLP 2017."""

from typing import Any, ClassVar

import torch
from torch import nn

from rlnli.errors import InputError
from rlnli.features.batches import PairBatch
from rlnli.layers.dropout import Dropout
from rlnli.layers.embedder import Embedder
from rlnli.layers.masking import masked_max
from rlnli.layers.recurrent import BiLstm
from rlnli.layers.transferred import TransferredMatcher
from rlnli.models.base import Model, Output, PairClassifier
from rlnli.settings import EmbedderSettings, ModelSettings


class BilstmSettings(ModelSettings):
    symmetric: ClassVar[bool] = False  # One text has one order.


class Bilstm(PairClassifier, Model):
    """For single texts: a BiLSTM over words, pooled by its maximum. Small and fast."""

    Settings = BilstmSettings
    tasks = ("classification", "text-rating")
    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "default": {"embedder.characters": True, "batch_size": 32, "epochs": 10},
        "paper": {
            "model.hidden": 2048,
            "model.dropout": 0.0,
            "optimizer.name": "sgd",
            "optimizer.lr": 0.1,
            "optimizer.schedule": "plateau",
            "optimizer.decay": 0.2,
            "epochs": 20,
        },
    }

    def __init__(self, settings: BilstmSettings, embedder: Embedder, n_labels: int) -> None:
        super().__init__(settings, embedder, n_labels)
        if isinstance(embedder.transferred, TransferredMatcher):
            raise InputError("A matcher reads pairs, so only a marker encoder can feed bilstm.")
        self.dropout = Dropout(settings.dropout)
        self.lstm = BiLstm(input_width=embedder.width, hidden=settings.hidden)
        self.classify = nn.Linear(2 * settings.hidden + embedder.sentence_width, n_labels)

    @classmethod
    def check(cls, settings: Any, embedder: EmbedderSettings, *, has_encoder: bool) -> None:
        if embedder.match or embedder.similarity:
            raise InputError("embedder.match and embedder.similarity need a second text.")

    def in_order(self, batch: PairBatch) -> Output:
        (text,) = self.embedder.pair(batch)
        pooled = masked_max(self.lstm(self.dropout(text.tokens), text.mask), text.mask)
        if text.sentence is not None:
            pooled = torch.cat([pooled, text.sentence], dim=-1)
        return Output(self.classify(self.dropout(pooled)).float().log_softmax(-1), {})
