"""A trained DCN that answers questions on raw text."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from rlnli.data.records import checked_pairs, why_blank
from rlnli.data.tokenizer import tokenize
from rlnli.models.blueprint import Blueprint
from rlnli.models.dcn import Dcn
from rlnli.tasks.pairs.predictor import not_a_number
from rlnli.tasks.spans.answering import Asked, Trace, Windows, asked_raw, trace_answers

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
    truncated: bool = False  # Whether the question was cut. A context is read whole, in windows.
    reason: str | None = None  # Why the answer is empty: a text is blank.


class Answerer:
    """Made by ``rlnli.load`` or ``rlnli.train``, from the model ``dcn``."""

    def __init__(self, blueprint: Blueprint, network: Dcn, stanza: Path | None = None) -> None:
        self._network, self._featurizer = network, blueprint.featurizer(stanza)

    def predict(self, pairs: Iterable[Sequence[str]]) -> list[Answer]:
        """Return one answer for each ``(context, question)``, in order."""
        asked = [asked_raw(*pair) for pair in checked_pairs(pairs, "context, question")]
        return [answer_of(self, trace) for trace in traces(self, asked)]


def why_unanswered(asked: Asked) -> str:
    return why_blank(asked.context, asked.question, ("context", "question"))


def is_truncated(answerer: Answerer, asked: Asked) -> bool:
    is_long = len(tokenize(asked.question)[0]) > answerer._featurizer.max_length
    return is_long and not why_unanswered(asked)


def traces(answerer: Answerer, asked: Iterable[Asked]) -> Iterator[Trace]:
    # A passage without tokens has no window, and so gets the empty answer.
    waiting = (one._replace(tokens=()) if why_unanswered(one) else one for one in asked)
    while chunk := list(islice(waiting, _QUESTIONS_PER_CHUNK)):
        for trace in trace_answers(answerer._network, Windows(chunk, answerer._featurizer)):
            # No window wins with a score of NaN.
            if trace.asked.tokens and not (trace.span and np.isfinite(trace.probabilities).all()):
                raise not_a_number("dcn")
            yield trace


def answer_of(answerer: Answerer, trace: Trace) -> Answer:
    asked = trace.asked
    ends = (asked.characters(*guess) for guess in trace.guesses)
    return Answer(
        trace.answer,
        *trace.characters,
        trace.score,
        [Guess(asked.context[start:end], start, end) for start, end in ends],
        trace.converged,
        trace.cycled,
        truncated=is_truncated(answerer, asked),
        reason=why_unanswered(asked) or None,
    )
