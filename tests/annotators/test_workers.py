import os
import signal
from contextlib import closing

import pytest

from annotators.workers import Workers
from rlnli.errors import InputError


def with_process(job):
    return job, os.getpid()


@pytest.mark.parametrize(("count", "jobs", "is_here"), [(1, 9, True), (2, 1, True), (2, 9, False)])
def test_results_keep_their_order_and_only_several_jobs_start_processes(count, jobs, is_here):
    with closing(Workers(count, with_models=False)) as workers:
        done, processes = zip(*workers.map(with_process, range(jobs)), strict=True)
    assert done == tuple(range(jobs)) and (os.getpid() in processes) == is_here


def test_a_worker_that_dies_is_a_message():
    with closing(Workers(2, with_models=False)) as workers, pytest.raises(InputError, match="died"):
        list(workers.map(os._exit, [1, 1]))


def interrupt_and_wait(_):
    signal.raise_signal(signal.SIGINT)
    return "finished"


def test_ctrl_c_ends_a_job_and_those_after_it():
    with closing(Workers(2, with_models=False)) as workers, pytest.raises(KeyboardInterrupt):
        list(workers.map(interrupt_and_wait, range(9)))
