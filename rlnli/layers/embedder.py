"""The one embedder: token vectors and a sentence vector, from parts switched on by settings."""

from typing import NamedTuple

import torch
from allennlp_light.modules.seq2vec_encoders import CnnEncoder
from torch import Tensor, nn

from rlnli.data.batches import MATCH_FLAGS, TextBatch
from rlnli.data.vocabulary import PADDING, Vocabulary, symbol_table_size
from rlnli.layers.sentence_encoder import SentenceEncoder
from rlnli.settings import EmbedderSettings

TAG_WIDTHS = {"pos": 30, "ner": 10, "srl": 5}
_CHARACTER_WIDTH = 16
_CHARACTER_KERNEL = 5


class Embedded(NamedTuple):
    tokens: Tensor  # (batch, length, width)
    mask: Tensor  # (batch, length)
    sentence: Tensor | None  # (batch, sentence_width), from a transferred encoder
    tree: Tensor | None = None  # (batch, length, 3), for a model that reads trees


class WordVectors(nn.Module):
    """A word table: trained through sparse gradients, or fixed and held in half precision."""

    table: Tensor

    def __init__(self, *, size: int, width: int, trained: bool) -> None:
        super().__init__()
        self.sparse = True
        if trained:
            self.table = nn.Parameter(torch.randn(size, width))
        else:
            self.register_buffer("table", torch.zeros(size, width, dtype=torch.float16))

    def forward(self, rows: Tensor) -> Tensor:
        return nn.functional.embedding(rows, self.table, PADDING, sparse=self.sparse).float()


class CharacterCnn(nn.Module):
    def __init__(self, *, size: int, filters: int) -> None:
        super().__init__()
        self.embed = nn.Embedding(size, _CHARACTER_WIDTH, padding_idx=PADDING)
        with torch.no_grad():
            self.embed.weight.mul_(0.3)  # Else these random features drown the word vectors.
        self.cnn = CnnEncoder(_CHARACTER_WIDTH, filters, (_CHARACTER_KERNEL,))

    def forward(self, spellings: Tensor) -> Tensor:
        """Turn ``(n_words, n_characters)`` into ``(n_words, filters)``."""
        mask = spellings != PADDING
        mask[:, :_CHARACTER_KERNEL] = True  # Else a word shorter than the kernel has no window.
        return self.cnn(self.embed(spellings), mask)


class TransferredEncoder(nn.Module):
    """A pretrained sentence encoder, with the word table that it learnt from."""

    def __init__(self, *, words: WordVectors, encoder: SentenceEncoder) -> None:
        super().__init__()
        self.words = words
        self.encoder = encoder

    def forward(self, rows: Tensor, mask: Tensor) -> Tensor:
        return self.encoder(self.words(rows), mask)


class Embedder(nn.Module):
    """``x = [word; characters; tags; match flags]``."""

    def __init__(
        self,
        settings: EmbedderSettings,
        vocabulary: Vocabulary,
        transferred: TransferredEncoder | None = None,
    ) -> None:
        super().__init__()
        self.words = WordVectors(
            size=vocabulary.word_table_size, width=settings.width, trained=settings.tune_words
        )
        self.characters = (
            CharacterCnn(
                size=symbol_table_size(vocabulary.characters), filters=settings.character_filters
            )
            if settings.characters
            else None
        )
        self.tags = nn.ModuleDict(
            {
                tag: nn.Embedding(symbol_table_size(known), TAG_WIDTHS[tag], padding_idx=PADDING)
                for tag, known in vocabulary.tags.items()
            }
        )
        self.match = settings.match
        self.transferred = transferred
        if transferred is not None:
            transferred.requires_grad_(settings.tune_encoder)

        self.width = (
            settings.width
            + settings.characters * settings.character_filters
            + sum(TAG_WIDTHS[tag] for tag in vocabulary.tags)
            + settings.match * MATCH_FLAGS
        )
        self.sentence_width = transferred.encoder.width if transferred is not None else 0

    def forward(self, text: TextBatch) -> Embedded:
        parts = [self.words(text["words"])]
        if self.characters is not None:
            spelt = self.characters(text["spellings"]).float()
            parts.append(nn.functional.embedding(text["spelling_rows"], spelt))
        parts += [table(text[tag]) for tag, table in self.tags.items()]
        if self.match:
            parts.append(text["match"].float())
        sentence = None
        if self.transferred is not None:
            sentence = self.transferred(text["encoder_words"], text["mask"])
        return Embedded(torch.cat(parts, dim=-1), text["mask"], sentence, text.get("tree"))
