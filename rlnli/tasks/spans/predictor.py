"""A trained DCN that answers questions on raw text."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from rlnli.data.records import checked_pairs
from rlnli.data.tokenizer import tokenize
from rlnli.models.blueprint import Blueprint
from rlnli.models.dcn import Dcn
from rlnli.tasks.predicting import ENCODING, Model, not_a_number
from rlnli.tasks.spans import SPANS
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


class Answerer(Model[Answer]):
    """Made by ``rlnli.load`` or ``rlnli.train``, from the model ``dcn``."""

    task = SPANS.name

    def __init__(self, blueprint: Blueprint, network: Dcn, stanza: Path | None = None) -> None:
        self._network, self._featurizer = network, blueprint.featurizer(stanza)

    def predict(self, pairs: Iterable[Sequence[str]]) -> list[Answer]:
        """Return one answer for each ``(context, question)``, in order."""
        asked = [asked_raw(*pair) for pair in checked_pairs(pairs, "context, question")]
        return list(map(self.answer_of, self.traces(asked)))

    def is_truncated(self, asked: Asked) -> bool:
        is_long = len(tokenize(asked.question)[0]) > self._featurizer.max_length
        return is_long and not asked.why_unanswered

    def traces(self, asked: Iterable[Asked]) -> Iterator[Trace]:
        # A passage without tokens has no window, and so gets the empty answer.
        waiting = (one._replace(tokens=()) if one.why_unanswered else one for one in asked)
        while chunk := list(islice(waiting, _QUESTIONS_PER_CHUNK)):
            with ENCODING:
                windows = Windows(chunk, self._featurizer)
            for trace in trace_answers(self._network, windows):
                # No window wins with a score of NaN.
                is_sound = trace.span and np.isfinite(trace.probabilities).all()
                if trace.asked.tokens and not is_sound:
                    raise not_a_number("dcn")
                yield trace

    def answer_of(self, trace: Trace) -> Answer:
        asked = trace.asked
        ends = (asked.characters(*guess) for guess in trace.guesses)
        return Answer(
            trace.answer,
            *trace.characters,
            trace.score,
            [Guess(asked.context[start:end], start, end) for start, end in ends],
            trace.converged,
            trace.cycled,
            truncated=self.is_truncated(asked),
            reason=asked.why_unanswered or None,
        )


# Going
is_truncated, traces, answer_of = Answerer.is_truncated, Answerer.traces, Answerer.answer_of
why_unanswered = Asked.why_unanswered.fget
