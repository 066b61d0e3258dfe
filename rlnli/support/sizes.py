"""Finding out how large a described network is, before any memory goes to it."""

from collections.abc import Callable
from typing import Any

import torch
from torch import nn
from torch.overrides import TorchFunctionMode

# Generous, since an encoder is built with all of its model, of which only a part is stored.
_CALLS_PER_TENSOR, _SPARE_CALLS = 100, 20_000


class _Counted(TorchFunctionMode):
    """Stops a build of too many layers, and leaves out initialising, which is slow on meta."""

    def __init__(self, calls: int) -> None:
        super().__init__()
        self._calls_left = calls

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        self._calls_left -= 1
        if self._calls_left < 0:
            raise ValueError("it describes far more layers than there are weights")
        name, kwargs = getattr(func, "__name__", ""), kwargs or {}
        if name.endswith("_") and not name.endswith("__") and name != "requires_grad_":
            return args[0] if args else kwargs["tensor"]
        if name in ("randn", "rand"):
            func = torch.empty
        return func(*args, **kwargs)


def built_on_meta(build: Callable[[], nn.Module], n_tensors: int) -> nn.Module:
    """Build shapes without values, for a network that is stored as so many tensors."""
    with torch.device("meta"), _Counted(_SPARE_CALLS + _CALLS_PER_TENSOR * n_tensors):
        return build()
