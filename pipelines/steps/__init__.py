"""A module per command."""

from collections.abc import Iterable
from typing import Protocol


class Step(Protocol):
    def check(self) -> None:
        """Refuse what is wrong before any work. Earlier steps' outputs need not exist yet."""

    def run(self) -> Iterable[str]:
        """Do the work and yield the lines of its result."""
