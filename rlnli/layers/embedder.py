"""The one embedder: token vectors and a sentence vector, from parts switched on by settings."""

from typing import NamedTuple

import torch
from allennlp_light.modules import ScalarMix
from torch import Tensor, nn

from rlnli.features.batches import PairBatch, TextBatch, encoder_part
from rlnli.features.vocabulary import PADDING, Vocabulary, symbol_table_size
from rlnli.layers.attention import cosines
from rlnli.layers.characters import SPELLERS
from rlnli.layers.dropout import Dropout
from rlnli.layers.masking import masked_max
from rlnli.layers.transferred import TransferredEncoder, TransferredMatcher
from rlnli.ops.chance import uniform
from rlnli.settings import EmbedderSettings

TAG_WIDTHS = {"pos": 30, "ner": 10, "srl": 5}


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


class Embedder(nn.Module):
    """``x = [words; characters; tags; match flags; contextual; similarity; encoder's states]``."""

    def __init__(
        self,
        settings: EmbedderSettings,
        vocabulary: Vocabulary,
        transferred: TransferredEncoder | TransferredMatcher | None = None,
        contextual_shape: tuple[int, int] | None = None,  # Layers and width.
    ) -> None:
        super().__init__()
        shape = {"size": vocabulary.word_table_size, "width": settings.width}
        self.words = WordVectors(**shape, trained=settings.tune_words)
        twice = settings.fixed_copy and settings.tune_words
        self.fixed_words = WordVectors(**shape, trained=False) if twice else None
        self.dropout, self.hide_words = Dropout(settings.dropout), settings.hide_words
        self.characters = (
            SPELLERS[settings.character_model](symbol_table_size(vocabulary.characters), settings)
            if settings.characters
            else None
        )
        tag_widths = TAG_WIDTHS | {"pos": settings.pos_width}
        self.tags = nn.ModuleDict(
            {
                tag: nn.Embedding(symbol_table_size(known), tag_widths[tag], padding_idx=PADDING)
                for tag, known in vocabulary.tags.items()
            }
        )
        self.match_flags = settings.match * settings.match_flags
        self.similarity = settings.similarity
        self.mix = ScalarMix(contextual_shape[0]) if contextual_shape else None
        self.transferred = transferred
        self.encoder_apart = settings.encoder_apart is True
        self.sentence_width = self.state_width = 0
        if transferred is not None:
            if not settings.tune_encoder:  # What the source had frozen stays so in any case.
                transferred.requires_grad_(False)
            self.sentence_width = transferred.sentence_width
            self.state_width = transferred.state_width if settings.encoder_tokens else 0

        spelt = self.characters.width if self.characters is not None else 0
        self.lexical_width = settings.width * (1 + twice) + spelt  # Words and characters.
        self.width = (
            self.lexical_width
            + sum(tag_widths[tag] for tag in vocabulary.tags)
            + self.match_flags
            + (contextual_shape[1] if contextual_shape else 0)
            + self.similarity
            + self.state_width
        )

    def forward(self, text: TextBatch) -> Embedded:
        """Embed one text, without the parts that need the other."""
        tables = (own for own in (self.words, self.fixed_words) if own is not None)
        parts = [self.dropout(table(text["words"])) for table in tables]
        if self.training and self.hide_words:
            shown = uniform((*parts[0].shape[:-1], 1), parts[0].device) >= self.hide_words
            parts = [vectors * shown for vectors in parts]
        if self.characters is not None:
            spelt = self.characters(text["spellings"]).float()
            parts.append(nn.functional.embedding(text["spelling_rows"], spelt))
        parts += [table(text[tag]) for tag, table in self.tags.items()]
        if self.match_flags:
            parts.append(text["match"][..., : self.match_flags].float())
        if self.mix is not None:
            parts.append(self.mix(text["contextual"].float().unbind(dim=2)))
        return Embedded(torch.cat(parts, dim=-1), text["mask"], None, text.get("tree"))

    def pair(self, batch: PairBatch) -> list[Embedded]:
        texts = [self(text) for text in batch if text]  # A single text has no second.
        parts = [[text.tokens] for text in texts]
        if self.similarity:
            with torch.no_grad():
                cells = cosines(*(self.words(text["words"]) for text in batch))  # (batch, m, n)
            parts[0].append(masked_max(cells.mT, texts[1].mask).unsqueeze(2))
            parts[1].append(masked_max(cells, texts[0].mask).unsqueeze(2))
        if self.transferred is not None:
            encoded = [encoder_part(text) for text in batch if text]
            if "sentence" not in encoded[0]:  # In training, a frozen source's come with the batch.
                answers = self.transferred(PairBatch(*map(encoder_part, batch)))
                encoded = [{"states": own.tokens, "sentence": own.sentence} for own in answers]
            for side, own in enumerate(encoded):
                texts[side] = texts[side]._replace(sentence=own["sentence"])
                parts[side] += [own["states"].float()] if self.state_width else []
        return [
            text._replace(tokens=torch.cat(own, dim=-1)) if len(own) > 1 else text
            for text, own in zip(texts, parts, strict=True)
        ]
