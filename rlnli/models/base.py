"""What the training loop and the predictor need of a model."""

import math
from typing import Any, ClassVar, NamedTuple

import torch
from pydantic import BaseModel
from torch import Tensor, nn

from rlnli.features.batches import PairBatch
from rlnli.layers.dropout import Dropout
from rlnli.layers.embedder import Embedded, Embedder, WordVectors
from rlnli.layers.transferred import TransferredEncoder, TransferredMatcher
from rlnli.ops.chance import uniform
from rlnli.settings import EmbedderSettings

# For the defaults of the models that overfit 81,000 pairs before they have learnt them.
REGULARISED = {
    "objective.consistency_weight": 1.0,
    "optimizer.name": "adamw",
    "optimizer.weight_decay": 0.05,
}


class Network(nn.Module):
    """Anything that the loop trains. It knows no loss."""

    Settings: ClassVar[type[BaseModel]]
    # Dotted keys by preset name. Every model has "default" and "paper".
    presets: ClassVar[dict[str, dict[str, Any]]]
    tasks: ClassVar[tuple[str, ...]]  # Those that it serves, by their names in the registry.
    can_be_averaged: ClassVar[bool] = True  # Whether several of it make an ensemble.

    def __init__(self, settings: Any) -> None:
        super().__init__()
        self.settings = settings

    @classmethod
    def check(cls, settings: Any, embedder: EmbedderSettings, *, has_encoder: bool) -> None:
        """Raise ``InputError`` for settings that are valid alone but not together."""

    @classmethod
    def for_task(cls, settings: Any, task: str) -> Any:
        """Settle the settings that depend on the task."""
        return settings

    @property
    def trains_in_parts(self) -> bool:
        """Say whether threads may each take some rows of a batch, and draw from ``ops.chance``."""
        return not any(isinstance(module, nn.BatchNorm1d) for module in self.modules())

    def at_step(self, step: int) -> None:
        """Follow any schedule of the model's own. Called before each update."""

    def count_parameters(self) -> int:
        """Count as the papers do, without word tables."""
        tables = (module for module in self.modules() if isinstance(module, WordVectors))
        in_tables = sum(table.numel() for words in tables for table in words.parameters())
        return sum(parameter.numel() for parameter in self.parameters()) - in_tables


class Model(Network):
    """A network around the one embedder."""

    reads_trees: ClassVar[bool] = False
    # Whether it has its own use for an encoder's sentence vectors.
    reads_sentences: ClassVar[bool] = False

    def __init__(self, settings: Any, embedder: Embedder, n_labels: int) -> None:
        super().__init__(settings)
        self.embedder = embedder


class Output(NamedTuple):
    log_probabilities: Tensor  # (batch, n_labels), in float32
    terms: dict[str, Tensor]  # Scalars by name, which the objective may add to its loss.
    of_encoder: Tensor | None = None  # In training, the answer of an encoder that learns apart.


class SentenceHead(nn.Linear):
    """Logits from an encoder's two sentence vectors. They start at zero."""

    def __init__(self, *, width: int, n_labels: int, dropout: float) -> None:
        super().__init__(4 * width, n_labels, bias=False)
        nn.init.zeros_(self.weight)
        self.dropout = Dropout(dropout)

    def forward(self, a: Tensor, b: Tensor) -> Tensor:  # type: ignore[override]
        return super().forward(self.dropout(torch.cat([a, b, (a - b).abs(), a * b], dim=-1)))


class PairClassifier(Network):
    """Scores the labels of a pair."""

    tasks: ClassVar[tuple[str, ...]] = ("nli", "paraphrase", "ranking", "rating", "similarity")

    @property
    def last_layer(self) -> nn.Module | None:
        """The layer that turns each row's features into logits, if they can be read there."""
        return self.get_submodule("classify")

    def in_order(self, batch: PairBatch) -> Output:
        raise NotImplementedError

    def output(self, batch: PairBatch) -> Output:
        swapped = PairBatch(batch.b, batch.a)
        if not self.settings.symmetric:
            return self.in_order(batch)
        if self.training:  # Either order at random costs half as much as both.
            return self.in_order(swapped if uniform(()) < 0.5 else batch)
        one, other = (self.in_order(order).log_probabilities for order in (batch, swapped))
        return Output(torch.logaddexp(one, other) - math.log(2), {})

    def forward(self, batch: PairBatch) -> Tensor:
        """Return log-probabilities in float32, ``(batch, n_labels)``."""
        return self.output(batch).log_probabilities


class PairModel(PairClassifier, Model):
    """A matcher around the embedder. Its last layer is named ``classify``."""

    state_width: int
    # The parts that come after ``states``, which a transfer leaves behind.
    head: ClassVar[tuple[str, ...]]
    encoder_share: Tensor | None  # Of the logits, if the encoder learns apart. Dev sets it.

    def __init__(self, settings: Any, embedder: Embedder, n_labels: int) -> None:
        super().__init__(settings, embedder, n_labels)
        self.classify_sentences = (
            SentenceHead(width=embedder.sentence_width, n_labels=n_labels, dropout=settings.dropout)
            if embedder.sentence_width and not self.reads_sentences
            else None
        )
        is_apart = self.classify_sentences is not None and embedder.encoder_apart
        self.register_buffer("encoder_share", torch.tensor(0.5) if is_apart else None)

    def states(self, a: Embedded, b: Embedded) -> tuple[Tensor, Tensor]:
        """Return each text's last token states, ``(batch, length, state_width)``."""
        raise NotImplementedError

    def score(self, a: Embedded, b: Embedded) -> Tensor:
        """Return logits, ``(batch, n_labels)``."""
        raise NotImplementedError

    def score_with_terms(self, a: Embedded, b: Embedded) -> tuple[Tensor, dict[str, Tensor]]:
        return self.score(a, b), {}

    def for_transfer(self) -> TransferredEncoder | TransferredMatcher:
        """Give up the head, and become another model's encoder."""
        for name in (*self.head, "classify_sentences"):
            setattr(self, name, None)
        if self.encoder_share is not None and not self.embedder.state_width:
            self.embedder.transferred = self.encoder_share = None  # Only the head read it.
        return TransferredMatcher(self)

    def in_order(self, batch: PairBatch) -> Output:
        a, b = self.embedder.pair(batch)
        logits, terms = self.score_with_terms(a, b)
        if self.classify_sentences is None:
            return Output(logits.float().log_softmax(-1), terms)
        logits, own = logits.float(), self.classify_sentences(a.sentence, b.sentence).float()
        if self.encoder_share is None:
            return Output((logits + own).log_softmax(-1), terms)
        if self.training:  # Under one loss, the quicker learner would starve the other.
            return Output(logits.log_softmax(-1), terms, own.log_softmax(-1))
        return Output((logits + self.encoder_share * (own - logits)).log_softmax(-1), terms)
