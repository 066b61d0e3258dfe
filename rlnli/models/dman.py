"""Stage 2 of DMAN, the matcher.

Pan et al., "Discourse Marker Augmented Network with Reinforcement Learning for Natural Language
Inference", ACL 2018.
"""

from typing import Any, ClassVar, Literal

import torch
from torch import Tensor, nn

from rlnli.errors import InputError
from rlnli.layers.attention import AttentivePooling, EnhancedProjection, align
from rlnli.layers.dropout import Dropout
from rlnli.layers.embedder import Embedded, Embedder
from rlnli.layers.masking import masked_max
from rlnli.layers.probe import Probe
from rlnli.layers.recurrent import BiLstm
from rlnli.models.base import REGULARISED, PairModel
from rlnli.models.marker import combine
from rlnli.ops.products import product
from rlnli.settings import EmbedderSettings, PairSettings

_KEEP_DECAY, _KEEP_DECAY_STEPS = 0.97, 5000
_KEEP_FLOOR = 0.5  # Ours: the paper's decay has no end.
_DEFAULT = {
    "embedder.characters": True,
    "embedder.character_filters": 50,
    "embedder.match": True,
    "embedder.pos": "auto",
    "embedder.ner": "auto",
    "embedder.tune_encoder": False,
    "objective.reward": "agreement",
    "objective.ce_weight": 0.5,
    "epochs": 8,
}


class DmanSettings(PairSettings):
    attention: Literal["raw", "softmax"] = "softmax"
    """raw is the paper's: unnormalised scores. softmax cancels the encoder's part of them."""
    head: Literal["linear", "mlp"] = "mlp"
    """linear is the paper's. mlp adds max pooling and a tanh layer, as ESIM has."""
    growing_dropout: bool = False
    """Multiply the keep rate by 0.97 every 5,000 updates, down to 0.5."""
    encoder_only: bool = False
    """Drop the matcher, leaving the marker encoder and a linear classifier."""


class Similarity(nn.Module):
    """``A_ij = v . [p_i; u_j; p_i * u_j; rp; rh]``, without building that vector per cell."""

    def __init__(self, *, width: int, sentence_width: int, sharpness: float) -> None:
        super().__init__()
        self.sizes = [width, width, width, 2 * sentence_width]
        # It starts as a scaled dot product, which aligns like words from the first step.
        weight = torch.zeros(sum(self.sizes))
        weight.split(self.sizes)[2].fill_(sharpness)
        self.weight = nn.Parameter(weight)

    def forward(self, p: Tensor, u: Tensor, sentences: Tensor | None) -> Tensor:
        """Return ``(batch, m, n)``; ``sentences`` is ``[rp; rh]``."""
        of_p, of_u, of_product, of_sentences = self.weight.split(self.sizes)
        scores = product(p * of_product + of_u, u.mT) + product(p, of_p.unsqueeze(1))
        if sentences is None:
            return scores
        return scores + product(sentences, of_sentences).view(-1, 1, 1)


class Dman(PairModel):
    """A matcher that reads a marker encoder and is rewarded for agreeing with the votes."""

    Settings = DmanSettings
    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "default": _DEFAULT,
        "regularised": _DEFAULT
        | REGULARISED
        | {"embedder.similarity": True, "model.dropout": 0.2, "epochs": 6},
        "paper": {
            "model.hidden": 300,
            "model.dropout": 0.1,
            "model.growing_dropout": True,
            "model.attention": "raw",
            "model.head": "linear",
            "embedder.width": 300,
            "embedder.characters": True,
            "embedder.match": True,
            "embedder.pos": "auto",
            "embedder.ner": "auto",
            "objective.reward": "agreement",
            "objective.estimator": "sampled",
            "optimizer.name": "adadelta",
            "optimizer.lr": 0.6,
            "optimizer.schedule": "constant",
            "batch_size": 36,
            "epochs": 30,
            "patience": 5,
        },
    }
    reads_sentences = True
    head = ("pool_a", "pool_b", "summarise", "classify")

    def __init__(self, settings: DmanSettings, embedder: Embedder, n_labels: int) -> None:
        super().__init__(settings, embedder, n_labels)
        hidden, sentence_width = settings.hidden, embedder.sentence_width
        self.dropout = Dropout(settings.dropout)
        if settings.encoder_only:
            self.classify = nn.Linear(4 * sentence_width, n_labels)
            for name, parameter in embedder.named_parameters():
                if not name.startswith("transferred."):
                    parameter.requires_grad_(False)
            return
        self.encode = BiLstm(input_width=embedder.width, hidden=hidden)
        self.similarity = Similarity(
            width=2 * hidden,
            sentence_width=sentence_width,
            # Raw scores are summed over a whole text, so they must start small.
            sharpness=0.05 if settings.attention == "raw" else 1.0,
        )
        self.probe = Probe("Alignment", softmax=settings.attention != "raw")
        self.project = EnhancedProjection(state_width=2 * hidden, output_width=hidden)
        self.compose = BiLstm(input_width=hidden, hidden=hidden)
        self.state_width = 2 * hidden
        self.pool_a = AttentivePooling(width=2 * hidden)
        self.pool_b = AttentivePooling(width=2 * hidden)
        width = 6 * hidden + sentence_width
        if settings.head == "mlp":
            self.summarise = nn.Linear(width + 4 * hidden, hidden)
            width = hidden
        self.classify = nn.Linear(width, n_labels)

    @classmethod
    def check(cls, settings: Any, embedder: EmbedderSettings, *, has_encoder: bool) -> None:
        if settings.encoder_only and not has_encoder:
            raise InputError("model.encoder_only=true needs --encoder.")

    def at_step(self, step: int) -> None:
        if self.settings.growing_dropout:
            first_keep = 1 - self.settings.dropout
            keep = first_keep * _KEEP_DECAY ** (step // _KEEP_DECAY_STEPS)
            self.dropout.rate = 1 - max(keep, min(first_keep, _KEEP_FLOOR))

    def states(self, a: Embedded, b: Embedded) -> tuple[Tensor, Tensor]:
        sentences = None
        if a.sentence is not None and b.sentence is not None:
            sentences = torch.cat([a.sentence, b.sentence], dim=-1)  # (batch, 8d)
        p = self.encode(self.dropout(a.tokens), a.mask)  # (batch, m, 2d)
        u = self.encode(self.dropout(b.tokens), b.mask)  # (batch, n, 2d)
        scores = self.similarity(p, u, sentences)
        self.probe(scores.mT)
        if self.settings.attention == "raw":
            scores = scores * (a.mask.unsqueeze(2) & b.mask.unsqueeze(1))
            aligned_p, aligned_u = product(scores, u), product(scores.mT, p)
        else:
            aligned_p, aligned_u = align(scores, p, u, mask_a=a.mask, mask_b=b.mask)
        return self._compose(p, aligned_p, a.mask), self._compose(u, aligned_u, b.mask)

    def score(self, a: Embedded, b: Embedded) -> Tensor:
        products = []
        if a.sentence is not None and b.sentence is not None:
            if self.settings.encoder_only:
                return self.classify(self.dropout(combine(a.sentence, b.sentence)))
            products = [a.sentence * b.sentence]
        composed_p, composed_u = self.states(a, b)  # (batch, length, 2d)
        pooled_a, pooled_b = self.pool_a(composed_p, a.mask), self.pool_b(composed_u, b.mask)
        features = [pooled_a, pooled_b, pooled_a * pooled_b, *products]
        if self.settings.head == "mlp":
            features += [masked_max(composed_p, a.mask), masked_max(composed_u, b.mask)]
            features = [self.summarise(self.dropout(torch.cat(features, dim=-1))).tanh()]
        return self.classify(self.dropout(torch.cat(features, dim=-1)))

    def _compose(self, states: Tensor, aligned: Tensor, mask: Tensor) -> Tensor:
        return self.compose(self.dropout(self.project(states, aligned)), mask)
