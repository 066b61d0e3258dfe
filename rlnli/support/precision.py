"""Which arithmetic a device trains and predicts in."""

import threading
from typing import Any

import torch

from rlnli.errors import InputError

_DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


def cpu_has_bfloat16() -> bool:
    # oneDNN's own query also says yes where it only emulates bfloat16, slowly or with crashes.
    return torch.cpu._is_avx512_bf16_supported()


def _bfloat16_is_faster() -> bool:
    """Intel's AVX-512 multiplies bfloat16 at half its float32 rate, so there it takes AMX."""
    cpu = torch.cpu.get_capabilities()
    return cpu_has_bfloat16() and (cpu["amx_bf16"] or "Intel" not in cpu["cpu_name"])


def training_dtype(precision: str) -> torch.dtype:
    if torch.cuda.is_available():
        if precision == "bf16" and not torch.cuda.is_bf16_supported(including_emulation=False):
            raise InputError("This GPU has no bfloat16. Use precision=fp16 or precision=fp32.")
        # Launching kernels bounds models of this size on a GPU, so casts only cost time.
        return _DTYPES.get(precision, torch.float32)
    if precision == "fp16":
        raise InputError("precision=fp16 needs a GPU. Use precision=auto.")
    if precision == "bf16" and not cpu_has_bfloat16():
        raise InputError("This CPU has no bfloat16 instructions. Use precision=auto.")
    return _DTYPES.get(precision, torch.bfloat16 if _bfloat16_is_faster() else torch.float32)


class _ExactInference:
    """Keeps float32 from being rounded to TF32, under which a row's scores vary with its batch.

    torch's switches are global, so the first thread to enter sets them and the last restores them.
    """

    def __init__(self) -> None:
        self._lock, self._inside = threading.Lock(), 0
        self._before: list[tuple[Any, str]] = []

    def __enter__(self) -> None:
        backends: Any = torch.backends
        cudnn, onednn = backends.cudnn, backends.mkldnn
        switches = (
            backends.cuda.matmul,
            cudnn.conv,
            cudnn.rnn,
            onednn.matmul,
            onednn.conv,
            onednn.rnn,
        )
        with self._lock:
            self._inside += 1
            for switch in switches:
                if switch.fp32_precision in ("tf32", "bf16"):
                    self._before.append((switch, switch.fp32_precision))
                    switch.fp32_precision = "ieee"

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._inside -= 1
            while self._before and not self._inside:
                switch, precision = self._before.pop()
                switch.fp32_precision = "none"  # It follows the general switch, if it did before.
                if switch.fp32_precision != precision:
                    switch.fp32_precision = precision


_EXACT_INFERENCE = _ExactInference()


def exact_inference() -> _ExactInference:
    return _EXACT_INFERENCE
