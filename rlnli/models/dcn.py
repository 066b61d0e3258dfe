"""DCN: Xiong, Zhong and Socher, "Dynamic Coattention Networks for Question Answering", ICLR 2017.

In a batch, ``a`` is the document and ``b`` the question.
"""

from typing import Any, ClassVar, Literal

import torch
from pydantic import Field
from torch import Tensor, nn

from rlnli.errors import InputError
from rlnli.features.batches import PairBatch
from rlnli.layers.attention import attend
from rlnli.layers.dropout import Dropout
from rlnli.layers.embedder import Embedded, Embedder
from rlnli.layers.pointer import DynamicPointer, Pointing
from rlnli.layers.recurrent import BiLstm, Lstm
from rlnli.models.base import Model
from rlnli.ops.products import product
from rlnli.settings import EmbedderSettings, ModelSettings


class DcnSettings(ModelSettings):
    bidirectional: bool = True
    """Encode in both directions, with half the hidden size each. The paper reads one way."""
    attention: Literal["coattention", "first-level", "none"] = "coattention"
    """first-level drops the question's summaries; none reads the question, then the document."""
    scorer: Literal["hmn", "mlp"] = "hmn"
    """The highway maxout network, or two plain layers."""
    pool_size: int = Field(default=2, ge=1)
    """How many linear pieces a maxout unit has."""
    iterations: int = Field(default=4, ge=1, le=1000)
    """The most guesses that the pointer makes."""
    train_all_iterations: bool = False
    """In training, go on after a guess has repeated."""
    longest_answer: int | None = Field(default=20, ge=1)
    """The most tokens in a final answer."""


def _with_sentinel(states: Tensor, mask: Tensor, sentinel: Tensor) -> tuple[Tensor, Tensor]:
    """Put it first, where padding does not move it."""
    joined = torch.cat([sentinel.expand(len(states), 1, -1), states.float()], dim=1)
    return joined, nn.functional.pad(mask, (1, 0), value=True)


class Dcn(Model):
    """Answers a question with a span of a passage: coattention, then a pointer that revises."""

    Settings = DcnSettings
    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "default": {
            "model.hidden": 96,
            "model.dropout": 0.15,
            "embedder.characters": True,
            "embedder.character_filters": 24,
            "embedder.match": True,
            "embedder.similarity": True,
            "batch_size": 32,
            "max_length": 300,
            "epochs": 3,
        },
        "paper": {
            "model.hidden": 200,
            "model.dropout": 0.3,
            "model.bidirectional": False,
            "model.pool_size": 16,
            "model.longest_answer": None,
            "embedder.width": 300,
            "embedder.zero_unknown": True,
            "optimizer.lr": 1e-3,
            "optimizer.schedule": "constant",
            "batch_size": 32,
            "max_length": 600,
            "epochs": 20,
            "patience": 3,
        },
    }
    tasks = ("span",)
    can_be_averaged = False

    def __init__(self, settings: DcnSettings, embedder: Embedder, n_labels: int) -> None:
        super().__init__(settings, embedder, n_labels)
        hidden = settings.hidden
        self.dropout = Dropout(settings.dropout)
        reader, directions = (BiLstm, 2) if settings.bidirectional else (Lstm, 1)
        self.encode = reader(input_width=embedder.width, hidden=hidden // directions)
        if settings.attention != "none":
            self.sentinels = nn.Parameter(0.1 * torch.randn(2, hidden))
            self.project = nn.Linear(hidden, hidden)
            nn.init.eye_(self.project.weight)  # It aligns like words from the first step.
        parts = {"coattention": 3, "first-level": 2, "none": 1}[settings.attention]
        self.fuse = BiLstm(input_width=parts * hidden, hidden=hidden)
        self.pointer = DynamicPointer(
            hidden=hidden, pool_size=settings.pool_size, highway=settings.scorer == "hmn"
        )

    @classmethod
    def check(cls, settings: Any, embedder: EmbedderSettings, *, has_encoder: bool) -> None:
        if settings.bidirectional and settings.hidden % 2:
            raise InputError("With model.bidirectional, model.hidden must be even.")
        if True in (embedder.pos, embedder.ner, embedder.srl):
            raise InputError("dcn reads no tags, since a corpus of spans has none.")
        if has_encoder and not embedder.encoder_tokens:
            raise InputError("dcn reads an encoder's token states alone, so it needs them on.")

    def _after_question(self, document: Embedded, question: Embedded) -> Tensor:
        """Return the document's states from one pass over the question and then the document."""
        tokens = torch.cat([question.tokens, document.tokens], dim=1)
        mask = torch.cat([question.mask, document.mask], dim=1)
        order = mask.argsort(dim=1, descending=True, stable=True)  # Padding goes last.
        closed_up = tokens.take_along_dim(order.unsqueeze(2), dim=1)
        states = self.encode(self.dropout(closed_up), mask.gather(1, order))
        back = order.argsort(dim=1)[:, question.mask.shape[1] :]
        return states.take_along_dim(back.unsqueeze(2), dim=1)

    def _coattended(self, document: Embedded, question: Embedded) -> Tensor:
        (d, mask_d), (q, mask_q) = (
            _with_sentinel(self.encode(self.dropout(text.tokens), text.mask), text.mask, sentinel)
            for text, sentinel in zip((document, question), self.sentinels, strict=True)
        )
        q = self.project(q).tanh().float()  # (batch, n + 1, d)
        affinity = product(d, q.mT)  # (batch, m + 1, n + 1)
        if self.settings.attention == "coattention":
            q = torch.cat([q, attend(affinity.mT, d, mask_d)], dim=-1)
        return torch.cat([d[:, 1:], attend(affinity[:, 1:], q, mask_q)], dim=-1)

    def states(self, document: Embedded, question: Embedded) -> Tensor:
        """Return U, ``(batch, m, 2d)``."""
        read = self._after_question if self.settings.attention == "none" else self._coattended
        return self.fuse(self.dropout(read(document, question)), document.mask)

    def forward(self, batch: PairBatch) -> Pointing:
        document, question = self.embedder.pair(batch)
        stop = not (self.training and self.settings.train_all_iterations)
        states = self.dropout(self.states(document, question))
        return self.pointer(states, document.mask, self.settings.iterations, stop=stop)
