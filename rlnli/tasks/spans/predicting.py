"""Opening, scoring and explaining a model that answers with spans."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rlnli.data.passages import NOWHERE, token_span
from rlnli.errors import InputError
from rlnli.metrics.answers import answer_scores
from rlnli.metrics.calibration import Calibration
from rlnli.saved.ensembles import Member
from rlnli.tasks.predicting import PredictingSide, Scores
from rlnli.tasks.sections import MISTAKES, Section, highest_first, sections
from rlnli.tasks.source import Source
from rlnli.tasks.spans.answering import Trace, mean_scores, scores_by_question
from rlnli.tasks.spans.predictor import Answerer, asked_in

logger = logging.getLogger(__name__)

_WRONG_BELOW_F1 = 0.5
_MEANINGS = {
    "n": "questions with an answer",
    "skipped": "unanswerable ones",
    "blank": "those with a blank context or question",
    "truncated": "questions that were cut",
    "f1": "likewise",
    "iterations": "of the pointer, on average",
    "changed": "share of the questions whose last guess is not the first",
    "converged": "share whose last guess repeats the one before",
    "cycled": "share that came back to a guess that they had left",
}


class SpanCase(NamedTuple):
    trace: Trace
    f1: float | None
    gold_tokens: set[int]
    truncated: bool
    template: str = "span.html"

    @property
    def is_wrong(self) -> bool:
        return self.f1 is not None and self.f1 < _WRONG_BELOW_F1


def _case(model: Answerer, trace: Trace) -> SpanCase:
    asked = trace.asked
    placed = (answer for answer in asked.answers if answer["start"] != NOWHERE)
    spans = (token_span(asked.offsets, a["start"], a["start"] + len(a["text"])) for a in placed)
    tokens = {at for first, last in filter(None, spans) for at in range(first, last + 1)}
    f1 = None
    if asked.answers and not asked.why_unanswered:
        f1 = max(answer_scores(trace.answer, asked.golds).values())  # An exact match counts as 1.
    return SpanCase(trace, f1, tokens, model.is_truncated(asked))


class SpanPredicting(PredictingSide):
    def open(
        self, members: Sequence[Member], calibration: Calibration | None, stanza: Path | None
    ) -> Answerer:
        return Answerer(members[0], stanza)

    def score(self, model: Answerer, source: Source) -> Scores:
        asked = list(asked_in(source, labelled=True))
        readable = [one for one in asked if not one.why_unanswered]
        scored = [one for one in readable if one.answers]
        if not scored:
            raise InputError(f"{source.name} has no question with an answer.")
        counts = {
            "n": len(scored),
            "skipped": len(readable) - len(scored),
            "blank": len(asked) - len(readable),
            "truncated": sum(map(model.is_truncated, scored)),
        }
        if counts["blank"]:
            logger.warning(f"Skipped: {counts['blank']:,} questions with a blank text.")
        rows = scores_by_question(model.traces(scored))
        by_item = {name: np.array([row[name] for row in rows]) for name in ("exact_match", "f1")}
        return Scores(counts | mean_scores(rows), by_item, _MEANINGS)

    def explain(self, model: Answerer, source: Source, limit: int) -> list[Section]:
        asked = list(asked_in(source, labelled=None))
        needed = asked if any(one.answers for one in asked) else asked[:limit]
        cases = [_case(model, trace) for trace in model.traces(needed)]
        scores = np.array([case.trace.score for case in cases])
        mistakes = highest_first(scores, np.array([case.is_wrong for case in cases], bool))
        return sections({MISTAKES: mistakes}, len(asked), limit, cases.__getitem__)
