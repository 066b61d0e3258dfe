"""Which arithmetic a device trains in."""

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
