"""Random draws that are repeatable when several threads train at once, and cheap dropout.

torch has one generator for all threads, so what each drew would depend on their timing. Every
draw in a forward pass therefore takes ``generator()``.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

_LEVELS = 2**16
_thread = threading.local()


def generator() -> torch.Generator | None:
    """Return this thread's generator, or None for torch's own."""
    return getattr(_thread, "generator", None)


@contextmanager
def drawing_from(seed: int) -> Iterator[None]:
    _thread.generator = torch.Generator().manual_seed(seed)
    try:
        yield
    finally:
        _thread.generator = None


def uniform(shape: torch.Size | tuple[int, ...], device: torch.device | None = None) -> Tensor:
    return torch.rand(shape, device=device, generator=generator())


def dropout(inputs: Tensor, rate: float) -> Tensor:
    """``functional.dropout``, with the rate rounded to a multiple of 1 / 65,536.

    torch's CPU generator is serial, and its dropout calls it for each element. Cutting each
    64-bit draw into four 16-bit ones takes most of that cost away.
    """
    if rate == 0:
        return inputs
    if not inputs.is_cpu:
        return torch.nn.functional.dropout(inputs, rate)
    dropped_levels = min(round(rate * _LEVELS), _LEVELS - 1)
    bits = torch.empty((inputs.numel() + 3) // 4, dtype=torch.int64)
    bits.random_(-(2**63), None, generator=generator())
    draws = bits.view(torch.int16)[: inputs.numel()].view(inputs.shape)
    kept = draws.ge_(dropped_levels - _LEVELS // 2).to(inputs.dtype)
    return inputs * kept.mul_(_LEVELS / (_LEVELS - dropped_levels))
