"""SAN: Liu, Duh and Gao, "Stochastic Answer Networks for Natural Language Inference", 2018."""

from typing import Any, ClassVar, Literal

import torch
from pydantic import Field
from torch import Tensor, nn

from rlnli.layers.attention import AttentivePooling, EnhancedProjection
from rlnli.layers.dropout import Dropout, SequenceDropout
from rlnli.layers.embedder import Embedded, Embedder
from rlnli.layers.masking import masked_max, masked_softmax
from rlnli.layers.probe import Probe
from rlnli.layers.recurrent import BiLstm
from rlnli.models.base import PairModel
from rlnli.ops.chance import generator, uniform
from rlnli.ops.products import product
from rlnli.settings import PairSettings


class SanSettings(PairSettings):
    lexicon: Literal["separate", "shared", "none"] = "none"
    """Two layers over the embeddings: for each text, as in the paper, or for both."""
    maxout: bool = False
    """Read with the paper's two BiLSTMs, each halved by maxout, in place of one whole BiLSTM."""
    keys: bool = False
    """Align the texts through the paper's ReLU layer, in place of the states themselves."""
    project: bool = True
    """The memory reads ESIM's ReLU layer over C and C~, in place of the paper's [C; C~; C]."""
    start: Literal["attention", "max"] = "max"
    """How the second text is pooled into the first state. attention is the paper's."""
    steps: int = Field(default=5, ge=1, le=1000)
    """Answers given, and averaged."""
    single_step: bool = False
    """The paper's baseline: pool each text by itself, and answer once."""
    prediction_dropout: float = Field(default=0.2, ge=0, lt=1)
    """Share of the answers left out of the average in training."""
    head: Literal["linear", "mlp"] = "mlp"
    """linear is the paper's. mlp puts a tanh layer before each step's classifier."""
    sequence_dropout: bool = False
    """Drop the same LSTM inputs at all positions, and drop attention weights, as the paper does."""
    weight_norm: bool = False
    """Learn the length and the direction of each linear layer's rows apart."""


def maxout(states: Tensor) -> Tensor:
    """Keep the larger of each forward state and its backward twin."""
    return torch.maximum(*states.chunk(2, dim=-1))


def kept_steps(batch: int, steps: int, rate: float, device: torch.device) -> Tensor:
    """Draw ``(batch, steps)`` flags, with at least one set in each row."""
    kept = uniform((batch, steps), device) >= rate
    sure = torch.randint(steps, (batch, 1), device=device, generator=generator())
    return kept.scatter(1, sure, True)


class San(PairModel):
    """A recurrent state rereads the first text for several steps, whose answers are averaged."""

    Settings = SanSettings
    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "default": {
            "embedder.match": True,
            "embedder.similarity": True,
        },
        "paper": {
            "model.hidden": 128,
            "model.dropout": 0.2,
            "model.lexicon": "separate",
            "model.maxout": True,
            "model.keys": True,
            "model.project": False,
            "model.start": "attention",
            "model.head": "linear",
            "model.sequence_dropout": True,
            "model.weight_norm": True,
            "embedder.width": 300,
            "embedder.zero_unknown": True,
            "embedder.characters": True,
            "embedder.character_model": "three-cnn",
            "embedder.character_width": 20,
            "embedder.character_filters": 300,
            "embedder.character_limit": 20,
            "optimizer.name": "adamax",
            "optimizer.lr": 2e-3,
            "optimizer.schedule": "step",
            "batch_size": 32,
            "epochs": 30,
        },
    }
    head = ("pool_a", "pool_b", "query", "update", "summarise", "classify")

    def __init__(self, settings: SanSettings, embedder: Embedder, n_labels: int) -> None:
        super().__init__(settings, embedder, n_labels)
        hidden = settings.hidden
        self.dropout = Dropout(settings.dropout)
        kind = SequenceDropout if settings.sequence_dropout else Dropout
        self.sequence_dropout = kind(settings.dropout)
        self.attention_dropout = Dropout(settings.dropout * settings.sequence_dropout)
        self.lexicons = nn.ModuleList(
            nn.Sequential(nn.Linear(embedder.width, hidden), nn.ReLU(), nn.Linear(hidden, hidden))
            for _ in range({"none": 0, "shared": 1, "separate": 2}[settings.lexicon])
        )
        widths = [hidden if self.lexicons else embedder.width] + [hidden] * settings.maxout
        self.context = nn.ModuleList(BiLstm(input_width=width, hidden=hidden) for width in widths)
        self.key: nn.Module = nn.Identity()
        if settings.keys:
            self.key = nn.Sequential(nn.Linear(2 * hidden, 2 * hidden, bias=False), nn.ReLU())
        if settings.project:
            self.project = EnhancedProjection(state_width=2 * hidden, output_width=hidden)
        self.probe = Probe("Alignment")
        self.probe_readings = Probe("What each step reads", rows="steps", softmax=False)
        self.probe_answers = Probe("Each step's answer", rows="steps", columns="labels")
        self.remember = BiLstm(input_width=hidden * (1 if settings.project else 6), hidden=hidden)
        self.state_width = width = 2 * hidden
        if settings.start == "attention":
            self.pool_b = AttentivePooling(width=width)
        if settings.single_step:
            self.pool_a = AttentivePooling(width=width)
        else:
            self.query = nn.Linear(width, width, bias=False)
            self.update = nn.GRUCell(width, width)
            # The state starts out kept, so that all steps begin by learning the same answer.
            nn.init.constant_(self.update.bias_hh[width : 2 * width], 3.0)
        if settings.head == "mlp":
            self.summarise = nn.Linear(4 * width, hidden)
        self.classify = nn.Linear(hidden if settings.head == "mlp" else 4 * width, n_labels)
        for name, layer in list(self.named_modules()):
            own = not name.startswith(("embedder", "classify_sentences"))
            if settings.weight_norm and own and isinstance(layer, nn.Linear):
                nn.utils.parametrizations.weight_norm(layer)

    def _read(self, text: Embedded, side: int) -> Tensor:
        layers = [self.lexicons[side](self.dropout(text.tokens)) if self.lexicons else text.tokens]
        for lstm in self.context:
            states = lstm(self.sequence_dropout(layers[-1]), text.mask)
            layers.append(maxout(states) if self.settings.maxout else states)
        return torch.cat(layers[1:], dim=-1).float()  # (batch, length, 2d)

    def states(self, a: Embedded, b: Embedded) -> tuple[Tensor, Tensor]:
        p, h = self._read(a, 0), self._read(b, -1)
        scores = product(self.key(p), self.key(h).mT)  # (batch, m, n)
        self.probe(scores.mT)
        return (
            self._memory(p, scores, h, a.mask, b.mask),
            self._memory(h, scores.mT, p, b.mask, a.mask),
        )

    def _memory(
        self, own: Tensor, scores: Tensor, other: Tensor, mask: Tensor, other_mask: Tensor
    ) -> Tensor:
        weights = self.attention_dropout(masked_softmax(scores, other_mask.unsqueeze(1)))
        aligned = product(weights, other)
        if self.settings.project:
            joined = self.project(own, aligned)
        else:
            joined = torch.cat([own, aligned, own], dim=-1)
        return self.remember(self.sequence_dropout(joined), mask)

    def reason(self, a: Embedded, b: Embedded) -> tuple[Tensor, Tensor | None]:
        """Return each step's log-probabilities and attention, ``(batch, steps, n_labels or m)``."""
        memory_a, memory_b = (memory.float() for memory in self.states(a, b))
        pool = self.pool_b if self.settings.start == "attention" else masked_max
        states = [pool(memory_b, b.mask)]  # (batch, 2d)
        if self.settings.single_step:
            return self._answers(states, [self.pool_a(memory_a, a.mask)]), None
        readings: list[Tensor] = []
        weights = []
        for step in range(self.settings.steps):
            if step:
                states.append(self.update(readings[-1], states[-1]).float())
            scores = product(self.query(states[-1]).unsqueeze(1), memory_a.mT)
            weights.append(masked_softmax(scores, a.mask.unsqueeze(1)))  # (batch, 1, m)
            readings.append(product(weights[-1], memory_a).squeeze(1))
        return self._answers(states, readings), self.probe_readings(torch.cat(weights, dim=1))

    def _answers(self, states: list[Tensor], readings: list[Tensor]) -> Tensor:
        s, x = torch.stack(states, dim=1), torch.stack(readings, dim=1)
        features = self.dropout(torch.cat([s, x, (s - x).abs(), s * x], dim=-1))
        if self.settings.head == "mlp":
            features = self.summarise(features).tanh()
        return self.probe_answers(self.classify(features).float().log_softmax(dim=-1))

    def score(self, a: Embedded, b: Embedded) -> Tensor:
        """Return the log of the kept steps' summed probabilities, which the caller normalises."""
        answers, _ = self.reason(a, b)
        if self.training:
            batch, steps, _ = answers.shape
            kept = kept_steps(batch, steps, self.settings.prediction_dropout, answers.device)
            answers = answers.masked_fill(~kept.unsqueeze(2), -torch.inf)
        return answers.logsumexp(dim=1)
