"""MwAN: Tan et al., "Multiway Attention Networks for Modeling Sentence Pairs", IJCAI 2018.

Matching runs one way: each token of the second text (P) reads the first (Q).
"""

from typing import Any, ClassVar, Literal

import torch
from torch import Tensor, nn

from rlnli.errors import InputError
from rlnli.layers.attention import attend
from rlnli.layers.dropout import Dropout
from rlnli.layers.embedder import Embedded, Embedder
from rlnli.layers.masking import masked_max, masked_mean
from rlnli.layers.probe import Probe
from rlnli.layers.recurrent import BiGru
from rlnli.models.base import PairModel
from rlnli.ops.products import product
from rlnli.settings import EmbedderSettings, PairSettings

WAYS = ("concat", "bilinear", "dot", "minus")
_CELLS_PER_CHUNK = 2**24  # Bounds the (batch, m, n, 2d) tensor of a long pair.


class MwanSettings(PairSettings):
    concat: bool = True
    """Attend by v . tanh(W1 q + W2 p)."""
    bilinear: bool = True
    """Attend by q W p."""
    dot: bool = True
    """Attend by v . tanh(W (q * p))."""
    minus: bool = True
    """Attend by v . tanh(W (q - p))."""
    matching: Literal["concat", "product"] = "product"
    """A token and what it read are joined as [q; p], as in the paper, or as [p - q; p * q]."""
    gate: bool = True
    """Gate each way's features."""
    inside: bool = True
    """Run a BiGRU over each way."""
    share_inside: bool = True
    """Give all ways the same gate and BiGRU."""
    mix: Literal["attention", "mean"] = "attention"
    """How the ways are combined at each token."""
    pool: Literal["attention", "mean", "max"] = "attention"
    """How the second text's states become one vector."""


class Way(nn.Module):
    """Scores ``(batch, m, n)`` of each token of P against each of Q, both ``2d`` wide."""

    def __init__(self, kind: str, hidden: int) -> None:
        super().__init__()
        self.kind, width = kind, 2 * hidden
        self.of_q = nn.Linear(width, width if kind == "bilinear" else hidden, bias=False)
        if kind == "concat":
            self.of_p = nn.Linear(width, hidden, bias=False)
        if kind == "bilinear":
            nn.init.eye_(self.of_q.weight)  # It aligns like words from the first step.
        else:
            self.v = nn.Linear(hidden, 1, bias=False)

    def forward(self, p: Tensor, q: Tensor) -> Tensor:
        if self.kind == "bilinear":
            return product(self.of_q(p), q.mT)
        if self.kind != "dot":  # A sum can be projected first and broadcast after.
            p, q = self.of_p(p) if self.kind == "concat" else -self.of_q(p), self.of_q(q)
        q, scores = q.float().unsqueeze(1), []
        chunks = [p.float().unsqueeze(2)]
        if not torch.onnx.is_in_onnx_export():  # A graph cannot vary their number.
            chunks = list(chunks[0].split(max(1, _CELLS_PER_CHUNK // q.numel()), dim=1))
        for rows in chunks:
            cells = product(rows * q, self.of_q.weight.T) if self.kind == "dot" else rows + q
            scores.append(product(cells.tanh(), self.v.weight[0]))
        return torch.cat(scores, dim=1)


class Scorer(nn.Module):
    """``v . tanh(W x + c)``, where ``c`` is learnt, or projected from a context."""

    def __init__(self, *, width: int, hidden: int, context_width: int = 0) -> None:
        super().__init__()
        self.project = nn.Linear(width, hidden, bias=not context_width)
        if context_width:
            self.of_context = nn.Linear(context_width, hidden, bias=False)
        self.v = nn.Linear(hidden, 1, bias=False)

    def forward(self, states: Tensor, context: Tensor | None = None) -> Tensor:
        projected = self.project(states)
        if context is not None:
            projected = projected + self.of_context(context)
        return product(projected.tanh(), self.v.weight[0])


class Inside(nn.Module):
    """``BiGRU(sigmoid(Wg x) * x)``."""

    def __init__(self, settings: MwanSettings) -> None:
        super().__init__()
        width = 4 * settings.hidden
        self.gate = nn.Linear(width, width, bias=False) if settings.gate else None
        self.gru = BiGru(input_width=width, hidden=settings.hidden) if settings.inside else None

    def forward(self, features: Tensor, mask: Tensor) -> Tensor:
        if self.gate is not None:
            features = self.gate(features).sigmoid() * features
        return features if self.gru is None else self.gru(features, mask)


class Mwan(PairModel):
    """Four kinds of attention, each aggregated by a BiGRU, and mixed at each token."""

    Settings = MwanSettings
    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "default": {
            "model.hidden": 80,
            "model.dropout": 0.2,
            "embedder.match": True,
            "embedder.similarity": True,
        },
        "paper": {
            "model.hidden": 150,
            "model.dropout": 0.2,
            "model.matching": "concat",
            "embedder.width": 300,
            "optimizer.name": "adadelta",
            "optimizer.lr": 1.0,
            "optimizer.eps": 1e-6,
            "optimizer.schedule": "step",
            "batch_size": 128,
            "epochs": 30,
        },
    }
    head = ("pool_q", "pool_p", "summarise", "classify")

    def __init__(self, settings: MwanSettings, embedder: Embedder, n_labels: int) -> None:
        super().__init__(settings, embedder, n_labels)
        hidden = settings.hidden
        self.state_width = width = 2 * hidden
        self.dropout = Dropout(settings.dropout)
        self.encode = BiGru(input_width=embedder.width, hidden=hidden)
        self.ways = nn.ModuleDict({way: Way(way, hidden) for way in WAYS if getattr(settings, way)})
        self.probes = nn.ModuleDict({way: Probe(f"Attention: {way}") for way in self.ways})
        self.inside = nn.ModuleList(
            Inside(settings) for _ in range(1 if settings.share_inside else len(self.ways))
        )
        way_width = width if settings.inside else 2 * width
        mixes = settings.mix == "attention" and len(self.ways) > 1
        self.mix = Scorer(width=way_width, hidden=hidden) if mixes else None
        self.aggregate = BiGru(input_width=way_width, hidden=hidden)
        if settings.pool == "attention":
            self.pool_q = Scorer(width=width, hidden=hidden)
            self.pool_p = Scorer(width=width, hidden=hidden, context_width=width)
        self.summarise = nn.Linear(width, hidden)
        self.classify = nn.Linear(hidden, n_labels)

    @classmethod
    def check(cls, settings: Any, embedder: EmbedderSettings, *, has_encoder: bool) -> None:
        if not any(getattr(settings, way) for way in WAYS):
            raise InputError(f"mwan needs at least one of model.{', model.'.join(WAYS)}.")

    def readings(self, p: Tensor, q: Tensor, mask_q: Tensor) -> Tensor:
        """Return what each token of P reads of Q, ``(ways, batch, m, 2d)``."""
        scores = (self.probes[name](way(p, q)) for name, way in self.ways.items())
        return torch.stack([attend(own, q, mask_q) for own in scores])

    def shares(self, by_way: Tensor) -> Tensor:
        """Return each way's weight at each token, ``(ways, batch, m)``."""
        scores = torch.zeros_like(by_way[..., 0]) if self.mix is None else self.mix(by_way)
        return scores.softmax(dim=0)

    def states(self, a: Embedded, b: Embedded) -> tuple[Tensor, Tensor]:
        q = self.encode(self.dropout(a.tokens), a.mask).float()  # (batch, n, 2d)
        p = self.encode(self.dropout(b.tokens), b.mask).float()  # (batch, m, 2d)
        read = self.readings(p, q, a.mask)
        parts = [read, p.expand_as(read)]
        if self.settings.matching == "product":
            parts = [p - read, p * read]
        features = self.dropout(torch.cat(parts, dim=-1))  # (ways, batch, m, 4d)
        # Ways that share their weights run as one larger batch.
        by_way = torch.cat(
            [
                inside(own.flatten(0, 1), b.mask.repeat(len(own), 1))
                for inside, own in zip(self.inside, features.chunk(len(self.inside)), strict=True)
            ]
        ).reshape(*read.shape[:3], -1)
        mixed = (self.shares(by_way).unsqueeze(3) * by_way).sum(dim=0)
        return q, self.aggregate(self.dropout(mixed), b.mask)

    def score(self, a: Embedded, b: Embedded) -> Tensor:
        q, p = self.states(a, b)
        if self.settings.pool == "attention":
            of_q = attend(self.pool_q(q).unsqueeze(1), q, a.mask)  # (batch, 1, 2d)
            pooled = attend(self.pool_p(p, of_q).unsqueeze(1), p, b.mask).squeeze(1)
        else:
            pooled = (masked_mean if self.settings.pool == "mean" else masked_max)(p, b.mask)
        return self.classify(self.summarise(self.dropout(pooled)).relu())
