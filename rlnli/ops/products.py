"""Small batched matrix products, kept in float32 under mixed precision."""

import torch
from torch import Tensor


def product(left: Tensor, right: Tensor) -> Tensor:
    """Return ``left @ right`` in float32.

    On a CPU, bfloat16 compiles a kernel for each new shape. Attention has one per pair of lengths,
    which costs more than its arithmetic and pushes the LSTMs' kernels out of the cache.
    """
    with torch.autocast(left.device.type, enabled=False):
        return left.float() @ right.float()
