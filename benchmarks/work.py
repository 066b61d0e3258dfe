"""How much arithmetic training takes, and where its time goes."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.timing import Trainee
from rlnli.layers.embedder import Embedder

KINDS = ("Fused LSTMs", "Products", "Other operators", "Python")
_PRODUCTS = {"mm", "addmm", "addmm_", "bmm", "mv", "addmv_", "mkldnn_convolution"}
_PRODUCTS |= {"mkldnn::_linear_pointwise"}


def _in_place_product(_: Any, left: Sequence[int], right: Sequence[int], **__: Any) -> int:
    return 2 * left[0] * left[1] * right[1]


def useful_flop(trainee: Trainee, batches: Sequence[np.ndarray]) -> tuple[float, float]:
    """Return the FLOP of a row's products in both passes, and the share of padding left out."""
    masks, network = [], trainee.network.train()

    def note(module: torch.nn.Module, arguments: Any, named: Any) -> None:
        masks.append(arguments[0]["mask"] if arguments else named["attention_mask"])

    reader = next((own for own in network.modules() if isinstance(own, Embedder)), None)
    hook = (reader or network.backbone).register_forward_pre_hook(note, with_kwargs=True)
    counter = FlopCounterMode(
        display=False, custom_mapping={torch.ops.aten.addmm_: _in_place_product}
    )
    # The fused kernels hide their products from the counter.
    unfused = torch.backends.mkldnn.flags(enabled=False, allow_tf32=None)
    with hook, counter, unfused, torch.backends.cudnn.flags(enabled=False):
        for rows in batches:
            trainee.task.loss(network, rows).to_minimise.backward()
    network.zero_grad()
    real = 1.0  # The fast path of the encoders has no padding, and calls no hook.
    if masks:
        real = sum(int(mask.sum()) for mask in masks) / sum(mask.numel() for mask in masks)
    return counter.get_total_flops() * real / sum(map(len, batches)), 1 - real


def time_shares(work: Callable[[], object]) -> dict[str, float]:
    """Return the share of the time on one core that each of ``KINDS`` takes."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # The profiler sees only the thread that started it.
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        started = time.perf_counter()
        work()
        microseconds = 1e6 * (time.perf_counter() - started)
    torch.set_num_threads(threads)
    shares: Counter[str] = Counter()
    for event in profile.key_averages():
        if (name := event.key.removeprefix("aten::")) != event.key or name in _PRODUCTS:
            kind = 0 if name.startswith("mkldnn_rnn") else 1 if name in _PRODUCTS else 2
            shares[KINDS[kind]] += event.self_cpu_time_total / microseconds
    shares[KINDS[-1]] = 1 - shares.total()
    return {kind: shares[kind] for kind in KINDS}
