"""A trained DCN that answers questions on raw text."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from rlnli.blueprint import Blueprint
from rlnli.data.records import checked_pairs
from rlnli.models.dcn import Dcn
from rlnli.tasks.answering import Asked, Trace, Windows, asked_raw, trace_answers

_QUESTIONS_PER_CHUNK = 4096


@dataclass(frozen=True)
class Guess:
    text: str  # Empty if the end lies before the start.
    start: int
    end: int


@dataclass(frozen=True)
class Answer:
    text: str  # context[start:end]
    start: int
    end: int
    score: float  # The probability of its start times that of its end.
    iterations: list[Guess]
    converged: bool
    cycled: bool


class Answerer:
    """Made by ``rlnli.load`` or ``rlnli.train``, from the model ``dcn``."""

    def __init__(self, blueprint: Blueprint, network: Dcn, stanza: Path | None = None) -> None:
        self._network, self._featurizer = network, blueprint.featurizer(stanza)

    def predict(self, pairs: Iterable[Sequence[str]]) -> list[Answer]:
        """Return one answer for each ``(context, question)``, in order."""
        asked = [asked_raw(*pair) for pair in checked_pairs(pairs, "context, question")]
        return list(map(answer_of, traces(self, asked)))


def traces(answerer: Answerer, asked: Iterable[Asked]) -> Iterator[Trace]:
    waiting = iter(asked)
    while chunk := list(islice(waiting, _QUESTIONS_PER_CHUNK)):
        yield from trace_answers(answerer._network, Windows(chunk, answerer._featurizer))


def answer_of(trace: Trace) -> Answer:
    asked = trace.asked
    ends = (asked.characters(*guess) for guess in trace.guesses)
    guesses = [Guess(asked.context[start:end], start, end) for start, end in ends]
    return Answer(
        trace.answer, *trace.characters, trace.score, guesses, trace.converged, trace.cycled
    )
