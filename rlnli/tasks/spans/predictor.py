"""A trained DCN that answers questions on raw text."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from rlnli.data.passages import located_answers
from rlnli.data.records import checked_pairs
from rlnli.data.rows.questions import questions_in
from rlnli.data.tokenizer import tokenize
from rlnli.errors import InputError
from rlnli.models.dcn import Dcn
from rlnli.saved.ensembles import Member
from rlnli.support.wording import option
from rlnli.tasks.predicting import ENCODING, Model, not_a_number
from rlnli.tasks.source import Source, chunked
from rlnli.tasks.spans import SPANS
from rlnli.tasks.spans.answering import Asked, Trace, Windows, asked_of, asked_raw, trace_answers

logger = logging.getLogger(__name__)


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
    id: str = field(default="", compare=False)


def asked_in(source: Source, *, labelled: bool | None) -> Iterator[Asked]:
    """Yield every question in order, but only after a whole table has been read without a fault.

    Args:
        labelled: whether a table's answers are read; with None, if it has any.
    """
    if source.corpus is not None:
        for passage in source.records(SPANS).with_format(None):
            yield from asked_of([passage])
    elif source.table:
        for _ in questions_in(source.table, source.options, labelled=labelled):
            pass
        notes: Counter[str] = Counter()
        for question in questions_in(source.table, source.options, labelled=labelled):
            asked = asked_raw(question.context, question.text, question.id)
            yield asked._replace(answers=list(located_answers(question, notes)))
        for reason, count in notes.items():
            logger.warning(f"Skipped: {count:,} {reason}.")
    else:
        pairs = list(checked_pairs(source.texts, "context, question"))
        yield from (asked_raw(*pair, str(number)) for number, pair in enumerate(pairs, start=1))


class Answerer(Model[Answer]):
    """Made by ``rlnli.load`` or ``rlnli.train``, from the model ``dcn``."""

    task = SPANS.name

    def __init__(self, member: Member, stanza: Path | None = None) -> None:
        assert isinstance(member.network, Dcn)
        self._network, self._featurizer = member.network, member.blueprint.featurizer(stanza)

    def answers(self, source: Source) -> Iterator[Answer]:
        return map(self._answer, self.traces(asked_in(source, labelled=False)))

    def cells(self, answer: Answer) -> dict[str, Any]:
        names = ("start", "end", "score", "truncated", "reason")
        return {"id": answer.id, "prediction": answer.text} | {n: getattr(answer, n) for n in names}

    def texts_by_id(self, source: Source) -> dict[str, str]:
        found: dict[str, str] = {}
        for answer in self.answers(source):
            if answer.id in found:
                raise InputError(
                    f"{option('squad')} needs distinct ids, and '{answer.id}' comes twice."
                )
            found[answer.id] = answer.text
        return found

    def is_truncated(self, asked: Asked) -> bool:
        is_long = len(tokenize(asked.question)[0]) > self._featurizer.max_length
        return is_long and not asked.why_unanswered

    def traces(self, asked: Iterable[Asked]) -> Iterator[Trace]:
        # A passage without tokens has no window, and so gets the empty answer.
        waiting = (one._replace(tokens=()) if one.why_unanswered else one for one in asked)
        for chunk in chunked(waiting):
            with ENCODING:
                windows = Windows(chunk, self._featurizer)
            for trace in trace_answers(self._network, windows):
                # No window wins with a score of NaN.
                is_sound = trace.span and np.isfinite(trace.probabilities).all()
                if trace.asked.tokens and not is_sound:
                    raise not_a_number("dcn")
                yield trace

    def _answer(self, trace: Trace) -> Answer:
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
            id=asked.id,
        )
