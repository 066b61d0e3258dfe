"""Jobs on all cores, and on all machines of a launcher, with the results of one process."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import cache, cached_property, partial
from itertools import chain, islice
from typing import Any, TypeVar

from rlnli.errors import InputError
from rlnli.support.cores import count_cores
from rlnli.support.launcher import Crew, is_launched, processes_on_this_machine
from rlnli.support.wording import option

Result = TypeVar("Result")
_MOST_WITH_MODELS = 8  # Unless more are asked for: each holds its own copy of them.
_JOBS_A_ROUND = 4  # For each worker. Under a launcher, a round ends when its slowest share does.


class _InWorker:
    """Ctrl-C ends a worker's jobs. Between them it must not, or half a result would be sent."""

    is_busy = is_interrupted = False

    @classmethod
    def start(cls) -> None:
        signal.signal(signal.SIGINT, cls._interrupt)
        threading.Thread(
            target=cls._end_with, args=[multiprocessing.parent_process()], daemon=True
        ).start()

    @staticmethod
    def _end_with(parent: Any) -> None:
        parent.join()  # It may have been killed, and nothing else would end the worker.
        os._exit(1)

    @classmethod
    def _interrupt(cls, *_: object) -> None:
        cls.is_interrupted = True
        if cls.is_busy:
            raise KeyboardInterrupt

    @classmethod
    def run(cls, function: Callable[[Any], Result], job: Any) -> Result:
        try:
            cls.is_busy = True
            if cls.is_interrupted:
                raise KeyboardInterrupt
            return function(job)
        finally:
            cls.is_busy = False


@cache
def once_per_worker(make: Callable[..., Result], *arguments: Hashable) -> Result:
    """For an annotator's ``__reduce__``: each job brings it along, and its models load once."""
    return make(*arguments)


def _on_one_thread(function: Callable[[Any], Result], job: Any) -> Result:
    """The number of threads changes the rounding, and with it now and then a tag."""
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        return function(job)
    finally:
        torch.set_num_threads(before)


@cache
def _serving_workers(count: int | None, with_models: bool) -> "Workers":
    return Workers(count, with_models=with_models)


def _serve_share(
    count: int | None, with_models: bool, function: Callable[[Any], Result], jobs: list[Any]
) -> list[Result]:
    """Run in a launcher's other processes, whose workers last as long as they do."""
    return list(_serving_workers(count, with_models).map(function, jobs))


class Workers:
    """Processes that start only once there are several jobs. Close it to end them.

    With a ``crew``, each of a launcher's processes has ``count`` of them.
    """

    def __init__(self, count: int | None, *, with_models: bool, crew: Crew | None = None) -> None:
        self._asked, self._with_models, self._crew = count, with_models, crew
        self._pool: ProcessPoolExecutor | None = None

    @cached_property
    def _count(self) -> int:
        cores = max(count_cores() // processes_on_this_machine(), 1)
        if self._asked or not self._with_models:
            return self._asked or cores
        import torch

        return 1 if torch.cuda.is_available() else min(cores, _MOST_WITH_MODELS)

    def map(self, function: Callable[[Any], Result], jobs: Iterable[Any]) -> Iterator[Result]:
        """Yield the results in the jobs' order, and read only a little ahead of the workers."""
        return (
            self._shared(self._crew, function, jobs) if self._crew else self._here(function, jobs)
        )

    def _shared(
        self, crew: Crew, function: Callable[[Any], Result], jobs: Iterable[Any]
    ) -> Iterator[Result]:
        rest, size = iter(jobs), crew.size
        serve = partial(_serve_share, self._asked, self._with_models, function)
        while taken := list(islice(rest, size * self._count * _JOBS_A_ROUND)):
            mine: Callable[[], Any] = partial(list, self._here(function, taken[::size]))
            shares = crew.run([mine, *(partial(serve, taken[n::size]) for n in range(1, size))])
            yield from (shares[number % size][number // size] for number in range(len(taken)))

    def _here(self, function: Callable[[Any], Result], jobs: Iterable[Any]) -> Iterator[Result]:
        function = partial(_on_one_thread, function) if self._with_models else function
        rest = iter(jobs)
        first = list(islice(rest, 2))
        if not first or (not self._pool and (len(first) == 1 or self._count == 1)):
            yield from map(function, chain(first, rest))
            return
        # A fork of a process in which torch has run may hang.
        context = multiprocessing.get_context(
            "spawn" if self._with_models or is_launched() else None
        )
        self._pool = self._pool or ProcessPoolExecutor(self._count, context, _InWorker.start)
        pending: deque[Future[Result]] = deque()
        try:
            for job in chain(first, rest):
                pending.append(self._pool.submit(_InWorker.run, function, job))
                if len(pending) > 2 * self._count:
                    yield pending.popleft().result()
            yield from map(Future.result, pending)
        except BrokenProcessPool as error:
            raise InputError(
                f"A worker died, perhaps out of memory. Try fewer {option('workers')}."
            ) from error

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)
