"""DRCN.

Kim, Kang and Kwak, "Semantic Sentence Matching with Densely-connected Recurrent and Co-attentive
Information", AAAI 2019.
"""

from typing import Any, ClassVar, Literal, NamedTuple

import torch
from pydantic import Field
from torch import Tensor, nn

from rlnli.layers.attention import align, cosines
from rlnli.layers.dropout import Dropout
from rlnli.layers.embedder import Embedded, Embedder
from rlnli.layers.masking import masked_max
from rlnli.layers.probe import Probe
from rlnli.layers.recurrent import BiLstm
from rlnli.models.base import PairModel
from rlnli.settings import PairSettings

Connection = Literal["dense", "residual", "off"]


class DrcnSettings(PairSettings):
    layers: int = Field(default=3, ge=1)
    """BiLSTMs in the stack."""
    attention: bool = True
    """Follow each BiLSTM with co-attention."""
    sharpness: float = Field(default=10.0, gt=0)
    """Multiplies the cosines. At the paper's 1, weights differ by at most 7.4 times."""
    carry_embeddings: bool = True
    """Pass the embeddings on to every layer."""
    carry_recurrent: Connection = "dense"
    """Pass on all earlier BiLSTM states, their sum, or only the newest."""
    carry_attentive: Connection = "dense"
    """The same for the attention's results."""
    autoencoders: bool = True
    """Compress the features after every third layer and after the last."""
    bottleneck: int = Field(default=200, ge=1)
    """Width of the compressed features."""
    head_width: int = Field(default=256, ge=1)
    """Width of the two layers before the classifier."""
    batch_norm: bool | Literal["auto"] = False
    """Normalise those layers. auto does so for every task but paraphrase."""
    word_dropout: float = Field(default=0.2, ge=0, lt=1)
    """Drop rate of the word and character embeddings."""


class Stack:
    """One text's features since the last bottleneck: ``[h; a; older h and a; embeddings]``."""

    def __init__(self, base: Tensor, settings: DrcnSettings) -> None:
        self._connections = (settings.carry_recurrent, settings.carry_attentive)
        self._newest: list[Tensor] = []
        self._older = [base] if settings.carry_embeddings else []
        self.features = base

    def add(self, *streams: Tensor) -> None:
        """Take a layer's states, and its attention's result if there is one."""
        newest, kept = list(streams), []
        for stream, before in enumerate(self._newest):
            if self._connections[stream] == "dense":
                kept.append(before)
            elif self._connections[stream] == "residual":
                newest[stream] = newest[stream] + before
        self._newest, self._older = newest, kept + self._older
        self.features = torch.cat(newest + self._older, dim=-1)


class Compressed(NamedTuple):
    features: Tensor  # (batch, length, width)
    code: Tensor  # (batch, length, bottleneck)
    mask: Tensor


class _BatchNorm(nn.BatchNorm1d):
    def forward(self, inputs: Tensor) -> Tensor:
        if len(inputs) > 1:
            return super().forward(inputs.float())
        # One row has no variance, so it takes the running statistics.
        return nn.functional.batch_norm(
            inputs.float(), self.running_mean, self.running_var, self.weight, self.bias
        )


class Drcn(PairModel):
    """Densely connected BiLSTMs and co-attention, kept narrow by autoencoders."""

    Settings = DrcnSettings
    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "default": {
            "model.hidden": 64,
            "model.dropout": 0.1,
            "embedder.match": True,
            "embedder.similarity": True,
            "optimizer.lr": 2e-3,
        },
        "paper": {
            "model.hidden": 100,
            "model.layers": 5,
            "model.sharpness": 1.0,
            "model.head_width": 1000,
            "model.batch_norm": "auto",
            "model.dropout": 0.2,
            "model.word_dropout": 0.5,
            "embedder.width": 300,
            "embedder.tune_words": True,
            "embedder.fixed_copy": True,
            "embedder.characters": True,
            "embedder.character_filters": 32,
            "embedder.match": True,
            "embedder.match_flags": 1,
            "optimizer.name": "rmsprop",
            "optimizer.lr": 1e-3,
            "optimizer.schedule": "plateau",
            "optimizer.decay": 0.85,
            "optimizer.weight_decay": 1e-6,
            "max_length": 35,
            "epochs": 50,
            "patience": 7,
        },
    }
    head = ("decode", "summarise", "classify")

    def __init__(self, settings: DrcnSettings, embedder: Embedder, n_labels: int) -> None:
        super().__init__(settings, embedder, n_labels)
        self.word_dropout, self.dropout = Dropout(settings.word_dropout), Dropout(settings.dropout)
        self.read, self.encode, self.decode = nn.ModuleList(), nn.ModuleDict(), nn.ModuleDict()
        self.probe = Probe("Alignment")
        # Widths come from passing empty features through the same wiring.
        stack = Stack(torch.empty(0, embedder.width), settings)
        for layer in range(1, settings.layers + 1):
            self.read.append(BiLstm(input_width=stack.features.shape[1], hidden=settings.hidden))
            stack.add(*[torch.empty(0, 2 * settings.hidden)] * (1 + settings.attention))
            if settings.autoencoders and (layer % 3 == 0 or layer == settings.layers):
                self.encode[str(layer)] = nn.Linear(stack.features.shape[1], settings.bottleneck)
                self.decode[str(layer)] = nn.Linear(settings.bottleneck, stack.features.shape[1])
                stack = Stack(torch.empty(0, settings.bottleneck), settings)
        self.state_width = stack.features.shape[1]
        self.summarise = nn.Sequential()
        for width in (5 * self.state_width, settings.head_width):
            norm = [_BatchNorm(settings.head_width)] if settings.batch_norm else []
            self.summarise.extend(
                [Dropout(settings.dropout), nn.Linear(width, settings.head_width), *norm, nn.ReLU()]
            )
        self.classify = nn.Linear(settings.head_width, n_labels)

    @classmethod
    def for_task(cls, settings: Any, task: str) -> Any:
        if settings.batch_norm != "auto":
            return settings
        return settings.model_copy(update={"batch_norm": task != "paraphrase"})

    def _dropped(self, tokens: Tensor) -> Tensor:
        lexical, rest = tokens.tensor_split([self.embedder.lexical_width], dim=-1)
        return torch.cat([self.word_dropout(lexical), rest], dim=-1)

    def _climb(
        self, a: Embedded, b: Embedded
    ) -> tuple[tuple[Tensor, Tensor], dict[str, list[Compressed]]]:
        """Return the top features, and what each autoencoder was given, by its layer."""
        settings, compressed = self.settings, {}
        p, q = (Stack(self._dropped(text.tokens), settings) for text in (a, b))
        for layer, lstm in enumerate(self.read, start=1):
            states_p, states_q = lstm(p.features, a.mask), lstm(q.features, b.mask)
            if settings.attention:
                scores = settings.sharpness * cosines(states_p, states_q)
                self.probe(scores.mT)
                seen_p, seen_q = align(scores, states_p, states_q, mask_a=a.mask, mask_b=b.mask)
                p.add(states_p, seen_p)
                q.add(states_q, seen_q)
            else:
                p.add(states_p)
                q.add(states_q)
            if (name := str(layer)) in self.encode:
                compressed[name] = [
                    Compressed(x, self.encode[name](self.dropout(x)).relu(), mask)
                    for x, mask in ((p.features, a.mask), (q.features, b.mask))
                ]
                p, q = (Stack(text.code, settings) for text in compressed[name])
        return (p.features, q.features), compressed

    def states(self, a: Embedded, b: Embedded) -> tuple[Tensor, Tensor]:
        return self._climb(a, b)[0]

    def score_with_terms(self, a: Embedded, b: Embedded) -> tuple[Tensor, dict[str, Tensor]]:
        (top_p, top_q), compressed = self._climb(a, b)
        p, q = masked_max(top_p, a.mask), masked_max(top_q, b.mask)
        logits = self.classify(self.summarise(torch.cat([p, q, p + q, p - q, (p - q).abs()], -1)))
        if not (self.training and compressed):
            return logits, {}
        errors = [self._reconstruction(name, texts) for name, texts in compressed.items()]
        return logits, {"reconstruction": torch.stack(errors).sum()}

    def _reconstruction(self, layer: str, texts: list[Compressed]) -> Tensor:
        """Return the mean squared error over the real tokens of both texts."""
        codes = torch.cat([text.code[text.mask] for text in texts])
        targets = torch.cat([text.features.detach()[text.mask] for text in texts])
        # Every batch has its own count of tokens, and bfloat16 would compile kernels for each.
        with torch.autocast(codes.device.type, enabled=False):
            decoded = self.decode[layer](codes.float())
        error = nn.functional.mse_loss(decoded, targets.float(), reduction="sum")
        return error / max(targets.numel(), 1)
