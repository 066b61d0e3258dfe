"""The role labeller: He et al., "Deep Semantic Role Labeling: What Works and What's Next", 2017."""

from typing import Any, ClassVar, NamedTuple

import torch
from pydantic import Field
from torch import Tensor, nn

from rlnli.errors import InputError
from rlnli.features.batches import TextBatch
from rlnli.layers.dropout import Dropout
from rlnli.layers.embedder import Embedder
from rlnli.layers.highway_lstm import AlternatingHighwayLstm
from rlnli.layers.recurrent import BiLstm
from rlnli.models.base import Model
from rlnli.settings import EmbedderSettings, ModelSettings

_DETECTOR_LAYERS = 2
_FLAG_WIDTH = 100
_FARTHEST = 16  # Tokens farther from the predicate than this share a distance vector.


class SrlSettings(ModelSettings):
    layers: int = Field(default=4, ge=1, le=64)
    """Highway layers, which alternate in direction."""
    recurrent_dropout: float = Field(default=0.1, ge=0, lt=1)
    """Drop rate of their states, with one mask per sequence."""
    detector_hidden: int = Field(default=128, ge=1)
    """Hidden size of each direction of the predicate detector."""
    context: bool = True
    """Feed the detector's states and the distance to the predicate in. The paper has a flag."""
    residual: bool = True
    """Put a layer norm before each highway layer, and a skip around it. The paper has neither."""
    sequence_loss: bool = True
    """Train on a frame's likelihood among valid BIO sequences. The paper takes each tag alone."""


class Reading(NamedTuple):
    """What is computed once per sentence, however many predicates it has."""

    tokens: Tensor  # (batch, length, width)
    mask: Tensor  # (batch, length)
    detection: Tensor  # (batch, length): the logit that a token is a predicate


class RoleModel(Model):
    """Finds the predicates of a sentence, and labels the spans of their arguments."""

    Settings = SrlSettings
    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "default": {
            "embedder.characters": True,
            "embedder.character_filters": 50,
            "model.dropout": 0.2,
            "select": "f1_detected",  # In use, nobody gives it the predicates.
            "batch_size": 16,
            "max_length": 256,
            "epochs": 14,
        },
        "paper": {
            "model.hidden": 300,
            "model.layers": 8,
            "model.dropout": 0.0,
            "model.detector_hidden": 100,
            "model.context": False,
            "model.residual": False,
            "model.sequence_loss": False,
            "embedder.tune_words": True,
            "optimizer.name": "adadelta",
            "optimizer.lr": 1.0,
            "optimizer.eps": 1e-6,
            "optimizer.schedule": "constant",
            "optimizer.clip": 1.0,
            "select": "f1",
            "batch_size": 25,  # Sentences, which hold about the paper's 80 predicates.
            "max_length": 256,
            "epochs": 500,
            "patience": 20,
        },
    }
    tasks = ("srl",)

    def __init__(self, settings: SrlSettings, embedder: Embedder, n_labels: int) -> None:
        super().__init__(settings, embedder, n_labels)
        hidden, states = settings.hidden, 2 * settings.detector_hidden
        self.dropout = Dropout(settings.dropout)
        self.detector = nn.ModuleList(
            BiLstm(input_width=states if n else embedder.width, hidden=settings.detector_hidden)
            for n in range(_DETECTOR_LAYERS)
        )
        self.detect = nn.Linear(states, 1)
        if settings.context:
            self.as_token_and_predicate = nn.Linear(embedder.width + states, 2 * hidden)
            self.distance = nn.Embedding(2 * _FARTHEST + 1, hidden)
            nn.init.normal_(self.distance.weight, std=0.3)
        else:
            self.flag = nn.Embedding(2, _FLAG_WIDTH)
        self.encode = AlternatingHighwayLstm(
            input_width=hidden if settings.context else embedder.width + _FLAG_WIDTH,
            hidden=hidden,
            layers=settings.layers,
            dropout=settings.recurrent_dropout,
            residual=settings.residual,
        )
        self.classify = nn.Linear(hidden, n_labels)

    @classmethod
    def check(cls, settings: Any, embedder: EmbedderSettings, *, has_encoder: bool) -> None:
        tags = embedder.pos or embedder.ner or embedder.srl
        if has_encoder or embedder.match or embedder.similarity or embedder.contextual or tags:
            raise InputError("srl reads words and characters: no match flags, tags or encoder.")

    def read(self, text: TextBatch) -> Reading:
        embedded = self.embedder(text)
        states = tokens = self.dropout(embedded.tokens)
        for layer in self.detector:
            states = self.dropout(layer(states, embedded.mask))
        if self.settings.context:
            tokens = self.as_token_and_predicate(torch.cat([tokens, states], dim=-1))
        return Reading(tokens.float(), embedded.mask, self.detect(states).squeeze(2).float())

    def label(self, reading: Reading, predicates: Tensor) -> Tensor:
        """Return log-probabilities of the tags, ``(n_predicates, length, n_labels)``.

        Args:
            predicates: ``(n_predicates, 2)``: each one's row in the batch, and its position.
        """
        rows, positions = predicates.unbind(dim=1)
        mask = reading.mask[rows]
        distances = torch.arange(mask.shape[1], device=mask.device) - positions.unsqueeze(1)
        if self.settings.context:
            as_token, as_predicate = reading.tokens.chunk(2, dim=-1)
            cells = rows * mask.shape[1] + positions
            inputs = nn.functional.gelu(
                as_token.index_select(0, rows)
                + as_predicate.flatten(0, 1).index_select(0, cells).unsqueeze(1)
                + self.distance(distances.clamp(-_FARTHEST, _FARTHEST) + _FARTHEST)
            )
        else:
            flags = self.flag((distances == 0).long())
            inputs = torch.cat([reading.tokens.index_select(0, rows), flags], dim=-1)
        # Batches differ in their count of predicates, and bfloat16 would compile kernels for each.
        with torch.autocast(mask.device.type, enabled=False):
            return self.classify(self.encode(inputs, mask)).log_softmax(dim=-1)

    def forward(self, text: TextBatch, predicates: Tensor) -> tuple[Reading, Tensor]:
        reading = self.read(text)
        return reading, self.label(reading, predicates)
