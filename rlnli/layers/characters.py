"""A word's vector from its spelling. Each layer reads ``(n_words, n_characters)``."""

import torch
from allennlp_light.modules.seq2vec_encoders import CnnEncoder
from torch import Tensor, nn

from rlnli.features.vocabulary import PADDING
from rlnli.layers.recurrent import BiLstm, final_states
from rlnli.settings import EmbedderSettings

_KERNEL = 5


class _Speller(nn.Module):
    width: int

    def __init__(self, size: int, settings: EmbedderSettings) -> None:
        super().__init__()
        self.embed = nn.Embedding(size, settings.character_width, padding_idx=PADDING)
        with torch.no_grad():
            self.embed.weight.mul_(0.3)  # Else these random features drown the word vectors.


def _window_mask(spellings: Tensor) -> Tensor:
    mask = spellings != PADDING
    mask[:, :_KERNEL] = True  # Else a word shorter than the kernel has no window.
    return mask


class CharacterCnn(_Speller):
    def __init__(self, size: int, settings: EmbedderSettings) -> None:
        super().__init__(size, settings)
        self.width = settings.character_filters
        self.cnn = CnnEncoder(settings.character_width, self.width, (_KERNEL,))

    def forward(self, spellings: Tensor) -> Tensor:
        return self.cnn(self.embed(spellings), _window_mask(spellings))


class ThreeKernelCnn(_Speller):
    """Kernels of 1, 3 and 5 characters, with a sixth, a third and half of the filters."""

    def __init__(self, size: int, settings: EmbedderSettings) -> None:
        super().__init__(size, settings)
        sixth = max(1, settings.character_filters // 6)
        self.width = 6 * sixth
        self.cnns = nn.ModuleList(
            CnnEncoder(settings.character_width, sixths * sixth, (kernel,))
            for sixths, kernel in ((1, 1), (2, 3), (3, _KERNEL))
        )

    def forward(self, spellings: Tensor) -> Tensor:
        characters, mask = self.embed(spellings), _window_mask(spellings)
        return torch.cat([cnn(characters, mask) for cnn in self.cnns], dim=-1)


class CharacterLstm(_Speller):
    def __init__(self, size: int, settings: EmbedderSettings) -> None:
        super().__init__(size, settings)
        hidden = max(1, settings.character_filters // 2)
        self.width = 2 * hidden
        self.lstm = BiLstm(input_width=settings.character_width, hidden=hidden)

    def forward(self, spellings: Tensor) -> Tensor:
        mask = spellings != PADDING
        return final_states(self.lstm(self.embed(spellings), mask), mask)


SPELLERS = {"cnn": CharacterCnn, "three-cnn": ThreeKernelCnn, "bilstm": CharacterLstm}
