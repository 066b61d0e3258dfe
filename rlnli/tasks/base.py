"""What a task is. A corpus and a model each name theirs, and ask it whatever depends on it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rlnli.tasks.corpus import CorpusSide
    from rlnli.tasks.predicting import PredictingSide
    from rlnli.tasks.training import TrainingSide

# A class that takes the task, or "module:Class" to import it only when it is needed.
Side = str | Callable[[Any], Any]


@dataclass(frozen=True, kw_only=True)
class Task:
    """Its sides load apart, since preparing a corpus and running an export need no torch."""

    name: str
    summary: str
    corpus_side: Side
    training_side: Side
    predicting_side: Side

    def _made(self, side: Side) -> Any:
        return (resolve_name(side) if isinstance(side, str) else side)(self)

    @cached_property
    def corpus(self) -> "CorpusSide":
        return self._made(self.corpus_side)

    @cached_property
    def training(self) -> "TrainingSide":
        return self._made(self.training_side)

    @cached_property
    def predicting(self) -> "PredictingSide":
        return self._made(self.predicting_side)
