"""What the training loop and the predictor need of a model."""

from typing import Any, ClassVar

from torch import Tensor, nn

from rlnli.data.batches import PairBatch
from rlnli.errors import InputError
from rlnli.layers.embedder import Embedded, Embedder, WordVectors
from rlnli.settings import EmbedderSettings, ModelSettings


class Model(nn.Module):
    """A network around the one embedder. It knows no loss."""

    Settings: ClassVar[type[ModelSettings]]
    # Dotted keys by preset name. Every model has "default" and "paper".
    presets: ClassVar[dict[str, dict[str, Any]]]
    selectable: ClassVar[tuple[str, ...]]  # The values that the key "select" may take.
    reads_trees: ClassVar[bool] = False

    def __init__(self, settings: Any, embedder: Embedder, n_labels: int) -> None:
        super().__init__()
        self.settings = settings
        self.embedder = embedder

    @classmethod
    def check(cls, settings: Any, embedder: EmbedderSettings, *, has_encoder: bool) -> None:
        """Raise ``InputError`` for settings that are valid alone but not together."""
        if has_encoder:
            raise InputError(
                "This model does not read an encoder. Use --model dman, or drop --encoder."
            )

    def at_step(self, step: int) -> None:
        """Follow any schedule of the model's own. Called before each update."""

    def count_parameters(self) -> int:
        """Count as the papers do, without word tables."""
        tables = (module for module in self.modules() if isinstance(module, WordVectors))
        in_tables = sum(table.numel() for words in tables for table in words.parameters())
        return sum(parameter.numel() for parameter in self.parameters()) - in_tables


class PairModel(Model):
    """Scores the labels of a pair."""

    selectable = ("accuracy", "macro_f1")

    def score(self, a: Embedded, b: Embedded) -> Tensor:
        """Return logits, ``(batch, n_labels)``."""
        raise NotImplementedError

    def forward(self, batch: PairBatch) -> Tensor:
        """Return log-probabilities in float32, ``(batch, n_labels)``."""
        return self.score(self.embedder(batch.a), self.embedder(batch.b)).float().log_softmax(-1)
