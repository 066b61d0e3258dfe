"""The processes of a launcher such as ``torchrun``. Without one, there is a single process.

Every process must make the same calls in the same order, since each waits for the others.
"""

import atexit
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any

import torch
from accelerate import PartialState
from accelerate.utils import gather_object

from rlnli.errors import InputError

# Applies a function to each item and keeps their order: ``map``, or ``shared_out``.
Mapper = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]


@cache
def processes() -> Any:
    # Unless told that they are on CPUs, the processes would each believe themselves alone.
    state = PartialState(cpu=not torch.cuda.is_available())
    atexit.register(state.destroy_process_group)
    return state


def is_writer() -> bool:
    return processes().is_main_process


def wait_for_all() -> None:
    processes().wait_for_everyone()


def from_all(value: Any) -> list[Any]:
    """Return each process's value, in the order of their ranks."""
    return gather_object([value]) if processes().num_processes > 1 else [value]


def shared_out(
    function: Callable[[Any], Any], items: Sequence[Any], over: Mapper = map
) -> list[Any]:
    """Compute each item in one process, and give every process all the results."""
    count = processes().num_processes
    shares = from_all(list(over(function, items[processes().process_index :: count])))
    return [shares[number % count][number // count] for number in range(len(items))]


def require_one_process(command: str) -> None:
    if processes().num_processes > 1:
        raise InputError(f"{command} runs in one process. Start it without a launcher.")
