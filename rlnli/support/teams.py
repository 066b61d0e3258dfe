"""The CPU's threads as teams, each with a job of its own.

Threads that share a small product spend much of their time waiting for each other, and all but one
idle while Python runs. torch lets go of Python's lock inside each operator, so plain threads do.
"""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from typing import TypeVar

import torch

from rlnli.support.cores import count_cores

Job = TypeVar("Job")
Result = TypeVar("Result")
_cores = cache(count_cores)
_starting = threading.Lock()


def usable_threads() -> int:
    """Return torch's number of threads, after lowering it to what a container's quota allows."""
    if torch.get_num_threads() > _cores():
        torch.set_num_threads(_cores())
    return torch.get_num_threads()


@cache
def _pool(teams: int, threads_each: int) -> ThreadPoolExecutor:
    before, all_started = torch.get_num_threads(), threading.Barrier(teams)

    def start(_: int) -> None:
        torch.get_num_threads()  # Else torch would later give this thread the general number.
        torch.set_num_threads(threads_each)
        all_started.wait()

    pool = ThreadPoolExecutor(teams, "rlnli")
    list(pool.map(start, range(teams)))
    torch.set_num_threads(before)  # The number is a thread's own, but new threads take the last.
    return pool


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # A child has none of the threads.


def count_teams(most: int) -> int:
    """Return how many equal teams, up to ``most``, leave the fewest threads idle."""
    threads = usable_threads()
    sizes = range(1, max(1, min(most, threads)) + 1)
    return max(sizes, key=lambda teams: (threads // teams * teams, teams))


def in_teams(work: Callable[[Job], Result], jobs: Sequence[Job], teams: int) -> list[Result]:
    """Return each job's result, in order. Gradient and autocast modes do not reach ``work``."""
    threads = usable_threads()
    if min(teams, threads, len(jobs)) < 2:
        return list(map(work, jobs))
    with _starting:
        pool = _pool(min(teams, threads), max(1, threads // teams))
    futures = [pool.submit(work, job) for job in jobs]
    try:
        return [future.result() for future in futures]
    finally:  # After a fault or Ctrl-C, nothing goes on behind the caller's back.
        wait([future for future in futures if not future.cancel()])
