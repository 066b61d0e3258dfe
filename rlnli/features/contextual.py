"""A frozen Hugging Face encoder, whose states are aligned to our tokens."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import torch
from pydantic import Field, NonNegativeInt

from rlnli.data.windows import windows
from rlnli.features.pretrained import (
    load_pretrained,
    position_limit,
    save_pretrained,
    unused_positions,
)
from rlnli.support.outputs import replacing_folder

_LONGEST_WINDOW = 512
_PIECES_PER_BATCH = 2048


@dataclass(frozen=True)
class ContextualRecord:
    """What a saved model notes of its encoder."""

    checksum: Annotated[str, Field(pattern=r"^[0-9a-f]{16}$")]  # Of weights and tokeniser.
    layers: tuple[int, ...]  # 0 is the embeddings.
    width: int
    # Rows of its table of positions. They shorten its windows, but it is the same encoder.
    unused_positions: NonNegativeInt = field(compare=False)


def _load(source: str) -> tuple[Any, Any]:
    # Byte-level tokenisers need the space to see that each of our tokens starts a word.
    return load_pretrained(source, "AutoModel", add_prefix_space=True)


def _layer_states(model: Any, pieces: torch.Tensor) -> tuple[torch.Tensor, ...]:
    encoder = model.get_encoder() if model.config.is_encoder_decoder else model
    with torch.no_grad():
        mask = torch.ones_like(pieces)
        return encoder(pieces, attention_mask=mask, output_hidden_states=True).hidden_states


class ContextualEncoder:
    """Loads its weights when a text first needs them."""

    def __init__(self, source: str, record: ContextualRecord) -> None:
        self.record = record
        self.device = "cuda" if torch.cuda.is_available() else "cpu"
        self._source = source
        self._loaded: tuple[Any, Any] | None = None

    @classmethod
    def open(cls, source: str, n_layers: int) -> "ContextualEncoder":
        tokenizer, model = loaded = _load(source)
        states = _layer_states(model, torch.tensor([tokenizer("a")["input_ids"]]))
        spaced = np.linspace(len(states) - 1, 0, min(n_layers, len(states))).round()
        # Not the serialised tokeniser or config, which change with the library's version.
        reading = (sorted(tokenizer.get_vocab().items()), tokenizer("Café, ÉTÉ 猫")["input_ids"])
        digest = hashlib.sha256(json.dumps(reading).encode())
        for tensor in model.state_dict().values():
            digest.update(tensor.contiguous().numpy().data)
        layers = tuple(sorted(map(int, spaced)))
        checksum, width = digest.hexdigest()[:16], states[0].shape[2]
        encoder = cls(source, ContextualRecord(checksum, layers, width, unused_positions(model)))
        encoder._loaded = loaded
        return encoder

    def _parts(self) -> tuple[Any, Any]:
        self._loaded = self._loaded or _load(self._source)
        return self._loaded

    def save(self, folder: Path) -> None:
        with replacing_folder(folder) as partial:
            for part in self._parts():
                save_pretrained(part, partial)

    def encode(self, texts: Sequence[Sequence[str]]) -> list[np.ndarray]:
        """Return ``(n_tokens, n_layers, width)`` for each text, in half precision.

        A token's vector is the mean of its pieces', standardised so that layers are alike in size.
        """
        shape = (len(self.record.layers), self.record.width)
        sums = [torch.zeros(len(text), *shape) for text in texts]
        for number, words, states in self._windows(texts):
            sums[number].index_add_(0, words[words >= 0], states[words >= 0])
        # Standardising removes the scale, so the sum does as well as the mean.
        return [torch.layer_norm(total, shape[1:]).half().numpy() for total in sums]

    def _windows(
        self, texts: Sequence[Sequence[str]]
    ) -> Iterator[tuple[int, torch.Tensor, torch.Tensor]]:
        """Yield a text's number, each piece's token or -1, and the states of the pieces."""
        tokenizer, model = self._parts()
        model.to(self.device)
        numbers = [number for number, text in enumerate(texts) if text]
        if not numbers:
            return
        positions = position_limit(model, self.record.unused_positions)
        longest = min(tokenizer.model_max_length, positions, _LONGEST_WINDOW)
        whole = tokenizer(
            [list(texts[number]) for number in numbers], is_split_into_words=True, verbose=False
        )
        by_length = defaultdict(list)  # Windows of one length need no padding.
        for row, number in enumerate(numbers):
            pieces = torch.tensor(whole["input_ids"][row])
            words = torch.tensor([-1 if word is None else word for word in whole.word_ids(row)])
            inner = (words >= 0).nonzero().flatten()
            for window in windows(len(inner), longest - (len(words) - len(inner))):
                is_read = (words < 0).index_fill(0, inner[window], True)  # With special pieces.
                by_length[int(is_read.sum())].append((number, words[is_read], pieces[is_read]))
        for length, alike in by_length.items():
            count = -(-len(alike) * length // _PIECES_PER_BATCH)
            for rows in np.array_split(range(len(alike)), count):
                batch = [alike[row] for row in rows]
                pieces = torch.stack([window[2] for window in batch])
                layers = _layer_states(model, pieces.to(self.device))
                states = torch.stack([layers[layer] for layer in self.record.layers], dim=2).cpu()
                for (number, words, _), window_states in zip(batch, states, strict=True):
                    yield number, words, window_states
