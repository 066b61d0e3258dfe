"""Jobs on all cores, with the results of one process and in its order."""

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
from rlnli.support.wording import option

Result = TypeVar("Result")
_MOST_WITH_MODELS = 8  # Unless more are asked for: each holds its own copy of them.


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


class Workers:
    """Processes that start only once there are several jobs. Close it to end them."""

    def __init__(self, count: int | None, *, with_models: bool) -> None:
        self._asked, self._with_models = count, with_models
        self._pool: ProcessPoolExecutor | None = None

    @cached_property
    def _count(self) -> int:
        if self._asked or not self._with_models:
            return self._asked or count_cores()
        import torch

        return 1 if torch.cuda.is_available() else min(count_cores(), _MOST_WITH_MODELS)

    def map(self, function: Callable[[Any], Result], jobs: Iterable[Any]) -> Iterator[Result]:
        """Read only a little ahead of the workers."""
        function = partial(_on_one_thread, function) if self._with_models else function
        rest = iter(jobs)
        first = list(islice(rest, 2))
        if not first or (not self._pool and (len(first) == 1 or self._count == 1)):
            yield from map(function, chain(first, rest))
            return
        # A fork of a process in which torch has run may hang.
        context = multiprocessing.get_context("spawn" if self._with_models else None)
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
