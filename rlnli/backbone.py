"""A Hugging Face classifier with its tokeniser: opened, given our labels, and saved as it came."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from rlnli.data.pair_tasks import NLI_ALIASES, POSITIVE, TASK_LABELS, PairTask, label_indices
from rlnli.data.pretrained import load_pretrained, position_limit, save_pretrained
from rlnli.data.word_pieces import PieceReader
from rlnli.errors import InputError
from rlnli.outputs import scratch_beside

logger = logging.getLogger(__name__)

WEIGHTS = "model.safetensors"
_NARROW = 512


def _usual(label: str) -> str:
    return NLI_ALIASES.get(label.lower(), label.lower())


@dataclass(frozen=True)
class Backbone:
    source: str
    tokenizer: Any
    model: Any

    @classmethod
    def open(cls, source: str) -> "Backbone":
        # Else "[SEP]" in a user's text would be read as the separator.
        tokenizer, model = load_pretrained(
            source, "AutoModelForSequenceClassification", split_special_tokens=True
        )
        if tokenizer.pad_token_id is None:
            raise InputError(f"{source} has no padding token, so it is not an encoder.")
        return cls(source, tokenizer, model)

    @property
    def labels(self) -> list[str]:
        """List the labels of the checkpoint's own head, if it has one."""
        config = self.model.config
        if not any("SequenceClassification" in name for name in config.architectures or ()):
            return []
        return [str(config.id2label[row]) for row in range(config.num_labels)]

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
        return min(wanted, position_limit(self.model))

    def reader(self, max_length: int, *, both_orders: bool) -> PieceReader:
        return PieceReader(
            self.tokenizer.backend_tokenizer.to_str(),
            max_length,
            both_orders,
            padding=self.tokenizer.pad_token_id,
            type_ids="token_type_ids" in self.tokenizer.model_input_names,
            cut_side=self.tokenizer.truncation_side,
        )

    def _rows_kept(self, labels: Sequence[str], task: PairTask) -> dict[int, int]:
        """Return the row of the old head for each new label that it knows."""
        old = self.labels
        if task in TASK_LABELS and len(old) == 1:  # A reranker's one logit is the log-odds.
            return {POSITIVE: 0}
        known = label_indices(task) | {_usual(label): row for row, label in enumerate(labels)}
        return {known[name]: row for row, name in enumerate(map(_usual, old)) if name in known}

    def relabel(self, labels: Sequence[str], task: PairTask) -> None:
        """Give the last layer a row for each label. One that it had, by name, keeps its weights."""
        config, old, kept = self.model.config, self.labels, self._rows_kept(labels, task)
        head = [own for own in self.model.modules() if isinstance(own, nn.Linear)][-1]
        if head.out_features != config.num_labels:
            raise InputError(f"{self.source} does not end in a linear layer over its labels.")
        for name, before in list(head.named_parameters()):
            rows = torch.zeros(len(labels), *before.shape[1:])
            if name == "weight" and not kept:
                rows.normal_(std=0.02)
            rows[list(kept)] = before.detach()[list(kept.values())]
            setattr(head, name, nn.Parameter(rows))
        head.out_features = self.model.num_labels = len(labels)
        config.id2label = dict(enumerate(labels))
        config.label2id = {label: row for row, label in enumerate(labels)}
        config.problem_type = "single_label_classification"
        if old:
            logger.log(
                logging.INFO if kept else logging.WARNING,
                f"The head of {self.source} has the labels {', '.join(old[:10])}. {len(kept)} of "
                f"the corpus's {len(labels)} keep their weights.",
            )

    def save(self, folder: Path, weights: Mapping[str, Tensor], max_length: int) -> None:
        """Write what plain transformers opens. Each file takes its place whole."""
        folder.mkdir(parents=True, exist_ok=True)
        self.tokenizer.model_max_length = max_length
        own = {name.removeprefix("backbone."): tensor for name, tensor in weights.items()}
        with scratch_beside(folder) as scratch:
            save_pretrained(self.model, scratch, state_dict=own)
            save_pretrained(self.tokenizer, scratch)
            for file in scratch.iterdir():
                file.replace(folder / file.name)
