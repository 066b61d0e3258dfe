"""A batch's real pieces as one matrix, so that products see no padding."""

import torch
from torch import Tensor

from rlnli.ops.linear import usual_rows


class Packing:
    """Moves between ``(n_real, width)`` and ``(batch, length, width)``. Padding comes last."""

    def __init__(self, mask: Tensor) -> None:
        self.shape = mask.shape
        flat = mask.flatten().long()
        self._real = flat.nonzero()[:, 0]
        self._sources = flat.cumsum(dim=0) - 1  # Padding repeats its row's last piece.
        self.first_pieces = self._sources.view(self.shape)[:, 0]
        self._is_full = not torch.jit.is_tracing() and len(self._real) == len(flat)
        if mask.is_cpu and not torch.jit.is_tracing():
            # A few copies of the first piece, which nothing reads, spare oneDNN a new kernel.
            spare = usual_rows(len(self._real)) - len(self._real)
            self._real = torch.nn.functional.pad(self._real, (0, spare))
            self._is_full &= not spare
        # Added to attention scores, as (batch, 1, length). Half the least value cannot overflow.
        self.floor = None if self._is_full else (1 - mask[:, None].float()) * -1e30

    def packed(self, padded: Tensor) -> Tensor:
        flat = padded.flatten(0, 1)
        return flat if self._is_full else flat.index_select(0, self._real)

    def padded(self, packed: Tensor) -> Tensor:
        flat = packed if self._is_full else packed.index_select(0, self._sources)
        return flat.view(self.shape[0], self.shape[1], packed.shape[-1])
