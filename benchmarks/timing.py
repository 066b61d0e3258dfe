"""What the benchmarks share: a model ready to train, and timing in turns."""

import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch

from rlnli.models.config import Config
from rlnli.tasks import task_named
from rlnli.tasks.splits import Splits
from rlnli.training.assembly import assemble
from rlnli.training.updater import Updater

ROUNDS = 5
_PRODUCT_SIZE, _RATE = 2048, 1e-4
# Takes the round's number, does its work, and returns how many items that was.
Turn = Callable[[int], float]


class Trainee:
    """A new network with its task."""

    def __init__(self, name: str, config: Config, splits: Splits) -> None:
        torch.manual_seed(0)
        self.blueprint, self.network, self.config, _ = assemble(name, config, splits)
        self.task = task_named(splits.task).training.workload(splits, self.blueprint, self.config)

    def step(self, dtype: torch.dtype) -> Callable[[np.ndarray], object]:
        """Return a whole update: batching, both passes, clipping and the optimiser."""
        settings = self.config.optimizer.model_copy(update={"lr": _RATE})
        updater = Updater(self.network, settings, dtype, self.config.batch_size)
        return lambda rows: updater.update(updater.parts_of(self.task, rows), _RATE)


def through(step: Callable[[Any], object], batches: Sequence[Any], per_round: int) -> Turn:
    """Each round takes the next batches, and they start over when there are no more."""

    def turn(number: int) -> int:
        own = [batches[(number * per_round + n) % len(batches)] for n in range(per_round)]
        for rows in own:
            step(rows)
        return sum(map(len, own))

    return turn


def rate(turn: Turn, number: int = 0) -> float:
    started = time.perf_counter()
    items = turn(number)
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return items / (time.perf_counter() - started)


def in_turns(turns: Mapping[str, Turn], rounds: int = ROUNDS) -> dict[str, np.ndarray]:
    """Return each one's items a second, round by round, after a round that warms up."""
    rates = [[rate(turn, number) for turn in turns.values()] for number in range(rounds + 1)]
    return dict(zip(turns, np.array(rates[1:]).T, strict=True))


def spread(values: np.ndarray) -> str:
    return f"{np.median(values):.2f} (from {values.min():.2f} to {values.max():.2f})"


def print_against_last(rates: Mapping[str, np.ndarray]) -> None:
    *_, baseline = rates.values()
    for name, own in rates.items():
        print(f"{name}: {np.median(own):,.0f} a second; ratio {spread(own / baseline)}", flush=True)


def _product(left: torch.Tensor, right: torch.Tensor) -> Turn:
    def turn(_: int) -> float:
        for _ in range(2):
            torch.nn.functional.linear(left, right)
        return 4 * _PRODUCT_SIZE**3 / 1e9

    return turn


def matrix_product(dtype: torch.dtype) -> Turn:
    """A large product, counted in GFLOP, in MKL or oneDNN: processors differ in which is faster."""
    size, device = _PRODUCT_SIZE, "cuda" if torch.cuda.is_available() else "cpu"
    left, right = torch.randn(2, size, size, dtype=dtype, device=device)
    turns = [_product(left, right)]
    if left.is_cpu and dtype == torch.float32 and torch.backends.mkldnn.is_available():
        turns.append(_product(left.to_mkldnn(), right.to_mkldnn()))
    return max(turns, key=lambda turn: max(rate(turn) for _ in range(3)))


def latencies(predict: Callable[[list[Any]], object], items: Sequence[Any]) -> list[float]:
    """Return the median and the 95th percentile of a call with one item, in milliseconds."""
    predict([items[-1]])
    times = [1000 / rate(lambda _, own=own: len([predict([own])])) for own in items]
    return [statistics.median(times), float(np.percentile(times, 95))]


def machine() -> str:
    if torch.cuda.is_available():
        return torch.cuda.get_device_name()
    return f"{torch.cpu.get_capabilities()['cpu_name']}, {torch.get_num_threads()} threads"
