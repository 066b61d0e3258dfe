"""Pretrained sources of token states and sentence vectors. Each brings its own vocabulary."""

from typing import Any, NamedTuple, Self

from torch import Tensor, nn

from rlnli.features.batches import PairBatch, TextBatch
from rlnli.layers.masking import masked_max
from rlnli.layers.sentence_encoder import SentenceEncoder


class Encoded(NamedTuple):
    tokens: Tensor  # (batch, length, state_width)
    sentence: Tensor  # (batch, sentence_width)


class TransferredEncoder(nn.Module):
    """A marker encoder, which reads each text alone."""

    def __init__(self, *, words: nn.Module, encoder: SentenceEncoder) -> None:
        super().__init__()
        self.words = words
        self.encoder = encoder
        self.state_width, self.sentence_width = 2 * encoder.hidden, encoder.width

    def read(self, text: TextBatch) -> Encoded:
        states = self.encoder.lstm(self.words(text["words"]), text["mask"])
        return Encoded(states, self.encoder.pool(states, text["mask"]))

    def forward(self, batch: PairBatch) -> list[Encoded]:
        return [self.read(text) for text in batch if text]


class TransferredMatcher(nn.Module):
    """A matcher without its head. A text's states have seen the other text."""

    def __init__(self, matcher: Any) -> None:
        super().__init__()
        self.matcher = matcher
        self.state_width = self.sentence_width = matcher.state_width

    def train(self, mode: bool = True) -> Self:
        """Stay free of dropout while frozen."""
        return super().train(mode and any(own.requires_grad for own in self.parameters()))

    def forward(self, batch: PairBatch) -> list[Encoded]:
        states = self.matcher.states(*self.matcher.embedder.pair(batch))
        return [
            Encoded(own, masked_max(own, text["mask"]))
            for own, text in zip(states, batch, strict=True)
        ]
