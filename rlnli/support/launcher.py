"""Jobs shared among the processes of a launcher such as ``torchrun``.

The first process does a command's work as if it were alone, and sends jobs to the others. So only
it reads the inputs, keeps the cache and writes the output, and machines need share no files.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from rlnli.errors import InputError

# Those that accelerate looks at. Reading them here spares a lone process the import of torch.
_SIZES = ("WORLD_SIZE", "PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "MV2_COMM_WORLD_SIZE")
_PATIENCE = timedelta(days=7)  # The others wait while the first reads or writes a corpus.
Job = Callable[[], Any]


def is_launched() -> bool:
    return any(os.environ.get(name, "1") != "1" for name in _SIZES)


def only_serves() -> bool:
    if not is_launched():
        return False
    from rlnli.support.processes import is_writer

    return not is_writer()


def processes_on_this_machine() -> int:
    return int(os.environ.get("LOCAL_WORLD_SIZE", 1))


class Crew:
    """A launcher's processes. All of them must make one."""

    def __init__(self) -> None:
        from torch import distributed

        from rlnli.support.processes import processes

        self.size: int = processes().num_processes
        self.leads: bool = processes().is_main_process
        self._group = distributed.new_group(backend="gloo", timeout=_PATIENCE)

    def _receive(self, jobs: Sequence[Job | None] | None = None) -> Job | None:
        from torch import distributed

        mine: list[Any] = [None]
        given = None if jobs is None else list(jobs)
        distributed.scatter_object_list(mine, given, src=0, group=self._group)
        return mine[0]

    def _report(self, job: Job) -> list[Any]:
        from torch import distributed

        try:
            result = job()
        except (InputError, OSError) as error:  # The first process tells the user.
            result = error
        results: list[Any] = [None] * self.size
        distributed.gather_object(result, results if self.leads else None, group=self._group)
        return results

    def run(self, jobs: Sequence[Job]) -> list[Any]:
        """In the first process: give each process one job, and return the results in order."""
        self._receive([None, *jobs[1:]])  # Its own job need not be one that can be pickled.
        results = self._report(jobs[0])
        for result in results:
            if isinstance(result, Exception):
                raise result
        return results

    def serve(self) -> None:
        """In the others: do what comes, until the first is done."""
        while job := self._receive():
            self._report(job)

    def dismiss(self) -> None:
        self._receive([None] * self.size)


@contextmanager
def joining_crew() -> Iterator[Crew | None]:
    """Yield the launcher's processes, if there are several. Only one that ``leads`` has work."""
    if not is_launched():
        yield None
        return
    crew = Crew()
    if not crew.leads:
        crew.serve()
        yield crew
        return
    try:
        yield crew
    except InputError:
        crew.dismiss()
        raise
    crew.dismiss()  # After any other fault a job may be under way, and the launcher ends them all.
