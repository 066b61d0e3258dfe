"""A command is a keyword-only dataclass whose annotated fields are its flags and arguments."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, get_args

from rlnli.support.launcher import Crew, joining_crew, only_serves

_NAMES_A_PLACE = re.compile("FILE|FOLDER|PATH|RUN|CORPUS")


def listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value] if value else []


@contextmanager
def resumable() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt as stop:
        raise KeyboardInterrupt("Run the same command again to go on.") from stop


@dataclass(kw_only=True)
class Command:
    """Its docstring is its help. A repeated flag is a ``Sequence``, and KEY=VALUE a ``Mapping``."""

    def check(self) -> None:
        """Refuse what is wrong before any work. Earlier steps' outputs need not exist yet."""

    def run(self) -> Iterable[str]:
        """Do the work and yield the lines of its result."""
        raise NotImplementedError

    def reads(self) -> Iterator[str | Path]:
        """Yield the files, folders and hub models that the result depends on.

        These are the values that the help calls a FILE, FOLDER, PATH, RUN or CORPUS, and those of
        settings. What names nothing is passed over. A command adds what it finds elsewhere.
        """
        for field in fields(self):
            value, metavar = getattr(self, field.name), get_args(field.type)[1].metavar or ""
            if isinstance(value, Mapping):
                yield from (text for text in map(str, value.values()) if not text.isdecimal())
            elif field.name != "out" and _NAMES_A_PLACE.search(metavar):
                yield from listed(value)


@dataclass(kw_only=True)
class SharesWork(Command):
    """Under a launcher, the first process runs it, and the others do the jobs that it sends."""

    def check_inputs(self) -> None:
        """As ``check``, in the first process alone, since the inputs may be on its machine."""

    def lead(self, crew: Crew | None) -> Iterable[str]:
        """As ``run``."""
        raise NotImplementedError

    def check(self) -> None:
        if not only_serves():
            self.check_inputs()

    def run(self) -> Iterator[str]:
        with joining_crew() as crew:
            if crew is None or crew.leads:
                yield from self.lead(crew)
