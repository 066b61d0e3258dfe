"""A command in a process of its own, which is killed, or runs out of disk, memory or time."""

import itertools
import multiprocessing
import os
import resource
import signal
import sys
from pathlib import Path
from typing import NamedTuple

import torch

from pipelines.cli import main
from rlnli.training.curves import Curves

KILLED = -signal.SIGKILL
_FILE_EVENTS = {"open", "os.rename", "os.remove"}
_context = multiprocessing.get_context("forkserver")
# What the commands import only once they run. Each child would take seconds over it.
_HEAVY = ("rlnli.api.preparing", "rlnli.api.training", "pipelines.annotating.teaching")
_context.set_forkserver_preload([*_HEAVY, "torch._dynamo"])


class Outcome(NamedTuple):
    status: int
    log: str


def _kill_at(operation, folder):
    """Die just before that change to a file in the folder."""
    count = itertools.count(1)

    def hook(event, arguments):
        changes = event in _FILE_EVENTS and (event != "open" or arguments[2] & os.O_ACCMODE)
        if changes and folder in os.path.abspath(str(arguments[0])) and next(count) == operation:  # noqa: PTH100
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(hook)


def _child(arguments, place, log, kill_at, limits):
    os.chdir(place)
    for stream in (1, 2):
        os.dup2(log.fileno(), stream)
    sys.stdout = sys.stderr = os.fdopen(2, "w", buffering=1)
    torch.set_num_threads(1)
    Curves._draw = lambda *_: None
    for kind, limit in limits.items():
        resource.setrlimit(kind, (limit, limit))
    if kill_at:
        _kill_at(kill_at, str(place))
    main(arguments)


def run_apart(command, *, kill_at=None, limits=None):
    """Run in the working directory. The log comes through a pipe, which no limit on files cuts."""
    reader, writer = _context.Pipe(duplex=False)
    arguments = (command.split(), Path.cwd(), writer, kill_at, limits or {})
    (process := _context.Process(target=_child, args=arguments)).start()
    writer.close()
    with reader, os.fdopen(reader.fileno(), closefd=False) as stream:
        log = stream.read()
    process.join()
    return Outcome(process.exitcode, log)
