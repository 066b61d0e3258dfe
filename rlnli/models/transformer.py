"""A Hugging Face encoder as a cross-encoder: Devlin et al., "BERT", NAACL 2019."""

import copy
from typing import Any, ClassVar

import torch
from torch import Tensor

from rlnli.errors import InputError
from rlnli.features.batches import PairBatch, TextBatch
from rlnli.features.padding import Padding, padded_logits
from rlnli.models.base import Output, PairClassifier
from rlnli.ops.encoders import FastEncoder, has_fast_path
from rlnli.settings import EmbedderSettings, Settings


class TransformerSettings(Settings):
    backbone: str = "sentence-transformers/all-MiniLM-L6-v2"
    """A Hugging Face encoder, by name or folder."""
    tune_words: bool = False
    """Fine-tune its table of word pieces too, which in a small model is most of the weights."""
    symmetric: bool = False
    """Train on either order of the texts, and answer with the mean of both orders."""


_SHARED = {"optimizer.name": "adamw", "optimizer.weight_decay": 0.01, "optimizer.clip": 1.0}


class Transformer(PairClassifier):
    """Any Hugging Face encoder, which reads a pair as one sequence, or a single text."""

    tasks = (*PairClassifier.tasks, "classification", "text-rating")
    Settings = TransformerSettings
    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "default": _SHARED
        | {"optimizer.lr": "auto", "batch_size": 32, "epochs": 2, "max_length": 256},
        "paper": _SHARED
        | {"model.backbone": "google-bert/bert-base-uncased", "model.tune_words": True}
        | {"optimizer.lr": 2e-5, "batch_size": 32, "epochs": 3},
    }

    def __init__(
        self, settings: TransformerSettings, backbone: Any, padding: Padding = "right"
    ) -> None:
        super().__init__(settings)
        self.backbone, self.padding = backbone, padding
        backbone.get_input_embeddings().requires_grad_(settings.tune_words)
        is_fast = padding == "right" and has_fast_path(backbone)
        self._fast = FastEncoder(backbone) if is_fast else None

    @property
    def trains_in_parts(self) -> bool:
        return self._fast is not None  # The dropout of transformers draws from torch's generator.

    @property
    def last_layer(self) -> torch.nn.Module | None:
        layers = [one for one in self.backbone.modules() if isinstance(one, torch.nn.Linear)]
        return None if self.padding == "none" else layers[-1]  # Else it meets rows out of order.

    @classmethod
    def check(cls, settings: Any, embedder: EmbedderSettings, *, has_encoder: bool) -> None:
        if has_encoder or embedder != EmbedderSettings():
            raise InputError(
                "transformer reads its own word pieces, so it takes no --encoder and no embedder "
                "key. To start from another encoder, set model.backbone."
            )

    def count_parameters(self) -> int:
        return super().count_parameters() - self.backbone.get_input_embeddings().weight.numel()

    def mean_attention(self, pieces: TextBatch) -> Tensor | None:
        """Return ``(batch, length, length)``, over all layers and heads, if the backbone tells."""
        # Other threads may be using the backbone, so a copy that shares its weights is switched.
        tensors = [*self.backbone.parameters(), *self.backbone.buffers()]
        eager = copy.deepcopy(self.backbone, {id(tensor): tensor for tensor in tensors})
        eager.set_attn_implementation("eager")  # The fused kernels keep no weights.
        output = eager(**pieces, output_attentions=True)
        layers = output.get("attentions") or output.get("encoder_attentions") or ()
        length = pieces["input_ids"].shape[1]
        if not layers or any(layer.shape[2:] != (length, length) for layer in layers):
            return None
        return torch.cat(layers, dim=1).mean(dim=1)

    def in_order(self, batch: PairBatch) -> Output:
        if self._fast:
            logits = self._fast.logits(batch.a)
        else:
            logits = padded_logits(self.backbone, batch.a, self.padding)
        return Output(logits.float().log_softmax(-1), {})
