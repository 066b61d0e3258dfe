"""Linear layers in the faster of torch's two libraries. ``functional.linear`` is the reference.

torch sends float32 to MKL, which leaves AVX-512 unused on AMD's processors. There oneDNN is twice
as fast, but compiles a kernel for each shape, as it does for bfloat16 everywhere. So the number of
rows is rounded up, and a few kernels serve all batches.
"""

from functools import cache
from typing import Any

import torch
from torch import Tensor, nn

_FEWEST_PRODUCTS = 4_000_000  # Below this, a call through Python costs what it saves.


def usual_rows(rows: int) -> int:
    """Round up to a multiple of 8, or by at most a sixteenth."""
    step = max(8, 1 << max(0, rows.bit_length() - 5))
    return -(-rows // step) * step


@cache
def _onednn_is_faster() -> bool:
    cpu = torch.cpu.get_capabilities()
    return torch.backends.mkldnn.is_available() and "AMD" in cpu["cpu_name"] and cpu["avx512_f"]


def _times_transposed(left: Tensor, right: Tensor, bias: Tensor | None = None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(left, right, bias, "none", [], "")


class OneDnnLinear(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        context.save_for_backward(inputs, weight)
        return _times_transposed(inputs, weight, bias)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        inputs, weight = context.saved_tensors
        gradient = gradients[0].contiguous()  # (rows, outputs)
        of_inputs, of_weight, of_bias = context.needs_input_grad
        return (
            _times_transposed(gradient, weight.t()) if of_inputs else None,
            _times_transposed(gradient.t(), inputs.t()) if of_weight else None,
            gradient.sum(dim=0) if of_bias else None,
        )


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    if (
        torch.jit.is_tracing()
        or not inputs.is_cpu
        or not _onednn_is_faster()
        or not torch.backends.mkldnn.enabled
        or torch.is_autocast_enabled("cpu")
        or inputs.dtype != torch.float32
        or inputs.numel() * weight.shape[0] < _FEWEST_PRODUCTS
    ):
        return nn.functional.linear(inputs, weight, bias)
    flat = inputs.flatten(0, -2)
    rows = len(flat)
    if (missing := usual_rows(rows) - rows) == 0:
        outputs = OneDnnLinear.apply(flat, weight, bias)
    else:
        outputs = OneDnnLinear.apply(nn.functional.pad(flat, (0, 0, 0, missing)), weight, bias)
        outputs = outputs[:rows]
    return outputs.view(*inputs.shape[:-1], -1)


class Linear(nn.Linear):
    def forward(self, inputs: Tensor) -> Tensor:
        return linear(inputs, self.weight, self.bias)
