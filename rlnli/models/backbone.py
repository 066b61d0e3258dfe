"""A Hugging Face classifier with its tokeniser: opened, given our labels, and saved as it came."""

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from rlnli.data.label_space import NLI_ALIASES, POSITIVE, LabelSpace
from rlnli.errors import InputError
from rlnli.features.padding import Padding, settle_padding
from rlnli.features.pretrained import (
    load_pretrained,
    position_limit,
    save_pretrained,
    unused_positions,
)
from rlnli.features.word_pieces import PieceReader

logger = logging.getLogger(__name__)

_NARROW = 512
_IRRELEVANT = {"irrelevant", "notrelevant", "nonrelevant", "unrelevant"}


def _usual(label: str) -> str:
    return NLI_ALIASES.get(label.lower(), label.lower())


@dataclass(frozen=True)
class Backbone:
    source: str
    tokenizer: Any
    model: Any
    padding: Padding

    @classmethod
    def open(cls, source: str) -> "Backbone":
        # Else "[SEP]" in a user's text would be read as the separator.
        tokenizer, model = load_pretrained(
            source, "AutoModelForSequenceClassification", split_special_tokens=True
        )
        return cls(source, tokenizer, model, settle_padding(source, tokenizer, model))

    @property
    def labels(self) -> list[str]:
        """List the labels of the checkpoint's own head, if it has one."""
        config = self.model.config
        if not any("SequenceClassification" in name for name in config.architectures or ()):
            return []
        return [str(config.id2label[row]) for row in range(config.num_labels)]

    @property
    def reranker_rows(self) -> dict[int, int]:
        """Return the head's row for each label of ranking, or nothing if it is no reranker's."""
        names = [re.sub(r"[\W_]", "", label.lower()) for label in self.labels]
        if len(names) == 1:  # The log-odds of relevant, against a row of zeros.
            return {POSITIVE: 0}
        if len(names) == 2 and "relevant" in names and set(names) & _IRRELEVANT:
            return {POSITIVE: names.index("relevant"), 1 - POSITIVE: 1 - names.index("relevant")}
        return {}

    @property
    def usual_rate(self) -> float:
        """Narrow encoders bear larger steps, and a trained classifier has more to lose."""
        rate = 1e-4 if self.model.config.hidden_size <= _NARROW else 3e-5
        return rate / 2 if self.labels else rate

    def fitted_length(self, wanted: int) -> int:
        """Return how many pieces of a pair are read."""
        if wanted < (least := self.tokenizer.num_special_tokens_to_add(pair=True) + 2):
            raise InputError(
                f"max_length counts both texts and their separators: {least} at least."
            )
        return min(wanted, position_limit(self.model, unused_positions(self.model)))

    def reader(self, max_length: int, *, both_orders: bool) -> PieceReader:
        return PieceReader(
            self.tokenizer.backend_tokenizer.to_str(),
            max_length,
            both_orders,
            padding=self.model.config.pad_token_id or 0,  # With none, no padding is ever read.
            type_ids="token_type_ids" in self.tokenizer.model_input_names,
            cut_side=self.tokenizer.truncation_side,
        )

    def _rows_kept(self, space: LabelSpace, ranks: bool) -> dict[int, int]:
        """Return the row of the old head for each new label that it knows."""
        old = self.labels
        if self.reranker_rows and (ranks or (space.is_binary and len(old) == 1)):
            return self.reranker_rows
        known = space.indices | {_usual(label): row for row, label in enumerate(space.names)}
        return {known[name]: row for row, name in enumerate(map(_usual, old)) if name in known}

    def head(self) -> dict[str, Tensor]:
        """Return the weights of the last layer, by their names in the model."""
        layers = [pair for pair in self.model.named_modules() if isinstance(pair[1], nn.Linear)]
        name, layer = layers[-1]
        if layer.out_features != self.model.config.num_labels:
            raise InputError(f"{self.source} does not end in a linear layer over its labels.")
        return {key: rows.detach() for key, rows in layer.named_parameters(name)}

    def set_head(self, weights: Mapping[str, Tensor], labels: Sequence[str]) -> None:
        for key, before in self.head().items():
            if weights[key].shape != (len(labels), *before.shape[1:]):
                raise ValueError(f"{key} does not have a row for each label")
            path, _, name = key.rpartition(".")
            layer = self.model.get_submodule(path)
            setattr(layer, name, nn.Parameter(weights[key]))
            layer.out_features = self.model.num_labels = len(labels)
        config = self.model.config
        config.id2label = dict(enumerate(labels))
        config.label2id = {label: row for row, label in enumerate(labels)}
        config.problem_type = "single_label_classification"

    def keep_rows(self, labels: Sequence[str], kept: Mapping[int, int]) -> None:
        """Give the last layer a row for each label. ``kept`` has the old row for some of them."""
        weights = {}
        for key, before in self.head().items():
            weights[key] = torch.zeros(len(labels), *before.shape[1:])
            if key.endswith("weight") and not kept:
                weights[key].normal_(std=0.02)
            weights[key][list(kept)] = before[list(kept.values())]
        self.set_head(weights, labels)

    def take_labels(self, space: LabelSpace, *, ranks: bool) -> None:
        """A label that the head had, by name, keeps its weights."""
        labels, old, kept = space.names, self.labels, self._rows_kept(space, ranks)
        self.keep_rows(labels, kept)
        if old:
            logger.log(
                logging.INFO if kept else logging.WARNING,
                f"The head of {self.source} has the labels {', '.join(old[:10])}. {len(kept)} of "
                f"the corpus's {len(labels)} keep their weights.",
            )

    def save(self, folder: Path, weights: Mapping[str, Tensor], max_length: int) -> None:
        """Write what plain transformers opens, into a folder that no one reads yet."""
        self.tokenizer.model_max_length = max_length
        state = {name.removeprefix("backbone."): tensor for name, tensor in weights.items()}
        save_pretrained(self.model, folder, state_dict=state)
        save_pretrained(self.tokenizer, folder)
