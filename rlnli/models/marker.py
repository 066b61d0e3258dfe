"""Stage 1 of DMAN (Pan et al., ACL 2018): predict the marker that joins two clauses."""

from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from rlnli.errors import InputError
from rlnli.layers.dropout import Dropout
from rlnli.layers.embedder import Embedded, Embedder
from rlnli.layers.sentence_encoder import SentenceEncoder
from rlnli.layers.transferred import TransferredEncoder
from rlnli.models.base import PairModel
from rlnli.settings import EmbedderSettings, PairSettings


def combine(first: Tensor, second: Tensor) -> Tensor:
    """Return ``[r1; r2; r1 + r2; r1 * r2]``. The paper's third block is a sum, not a difference."""
    return torch.cat([first, second, first + second, first * second], dim=-1)


class MarkerSettings(PairSettings):
    second_only: bool = False
    """Hide the first clause: the baseline that shows how much the pairing matters."""


class MarkerModel(PairModel):
    """The sentence encoder that 'rlnli pretrain' trains on mined markers."""

    Settings = MarkerSettings
    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "default": {"model.dropout": 0.2, "epochs": 4, "select": "macro_f1"},
        "paper": {
            "model.hidden": 300,
            "model.dropout": 0.2,
            "embedder.width": 300,
            "optimizer.name": "sgd",
            "optimizer.lr": 0.1,
            "optimizer.schedule": "halve",
            "epochs": 10,
        },
    }

    def __init__(self, settings: MarkerSettings, embedder: Embedder, n_labels: int) -> None:
        super().__init__(settings, embedder, n_labels)
        self.dropout = Dropout(settings.dropout)
        self.encoder = SentenceEncoder(input_width=embedder.width, hidden=settings.hidden)
        self.classify = nn.Linear(4 * self.encoder.width, n_labels)

    @classmethod
    def check(cls, settings: Any, embedder: EmbedderSettings, *, has_encoder: bool) -> None:
        tags = embedder.pos or embedder.ner or embedder.srl
        vectors = embedder.fixed_copy or embedder.similarity or embedder.contextual
        if has_encoder or embedder.characters or embedder.match or tags or vectors:
            raise InputError(
                "The marker encoder reads words alone: no characters, match flags, tags, further "
                "vectors or encoder."
            )

    def for_transfer(self) -> TransferredEncoder:
        return TransferredEncoder(words=self.embedder.words, encoder=self.encoder)

    def score(self, a: Embedded, b: Embedded) -> Tensor:
        second = self.encoder(b.tokens, b.mask)  # (batch, 4d)
        if self.settings.second_only:
            first = torch.zeros_like(second)
        else:
            first = self.encoder(a.tokens, a.mask)
        return self.classify(self.dropout(combine(first, second)))
