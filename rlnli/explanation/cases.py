"""Which rows a page shows, and what it knows of each."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from rlnli.data.passages import NOWHERE, token_span
from rlnli.data.records import NO_LABEL
from rlnli.data.targets import vote_shares
from rlnli.metrics.answers import answer_scores
from rlnli.metrics.calibration import Calibration
from rlnli.metrics.label_match import LabelMatch
from rlnli.metrics.labels import jensen_shannon_distance
from rlnli.support.heat_maps import HeatMap
from rlnli.tasks.pairs.predictor import Prediction, Predictor, calibration_of, grids_of, predictions
from rlnli.tasks.spans.answering import Asked, Trace
from rlnli.tasks.spans.predictor import Answerer, is_truncated, traces, why_unanswered

_MISTAKES, _GAPS = "The most confident mistakes", "The largest gaps to the votes"
_WRONG_BELOW_F1 = 0.5


class PairCase(NamedTuple):
    id: str
    texts: tuple[str, str]
    prediction: Prediction
    gold: str | None
    votes: dict[str, int]
    gap: float | None  # The Jensen-Shannon distance from the votes, if there are several.
    grids: list[HeatMap]


class SpanCase(NamedTuple):
    trace: Trace
    f1: float | None
    gold_tokens: set[int]
    truncated: bool
    reason: str  # Why it has no answer.

    @property
    def is_wrong(self) -> bool:
        return self.f1 is not None and self.f1 < _WRONG_BELOW_F1


class Section(NamedTuple):
    title: str
    total: int  # Of the rows that belong in it, shown or not.
    cases: Sequence[PairCase | SpanCase]


def _sections(
    ranked: Mapping[str, Sequence[int]],
    n_rows: int,
    limit: int,
    case: Callable[[int], PairCase | SpanCase],
) -> list[Section]:
    """Let the rankings take turns, each row once, and fill what room is left in the rows' order."""
    shown: dict[int, str] = {}
    for turn in range(max(map(len, ranked.values()))):
        for title, rows in ranked.items():
            if turn < len(rows) and len(shown) < limit:
                shown.setdefault(rows[turn], title)
    rest = "Other rows" if shown else "Rows"
    others = [row for row in range(n_rows) if row not in shown]
    shown |= dict.fromkeys(others[: limit - len(shown)], rest)
    return [
        Section(title, len(rows), [case(row) for row in shown if shown[row] == title])
        for title, rows in {**ranked, rest: others}.items()
        if title in shown.values()
    ]


def _highest_first(values: np.ndarray, chosen: np.ndarray) -> list[int]:
    return np.flatnonzero(chosen)[np.argsort(-values[chosen], kind="stable")].tolist()


def _matched(answer: Prediction, match: LabelMatch, rule: Calibration) -> Prediction:
    if answer.label is None:
        return answer
    row = np.array([list(answer.probabilities.values())]) @ match.matrix
    label = match.names[match.turned(rule).decide(row)[0]]
    return replace(
        answer, label=label, probabilities=dict(zip(match.names, row[0].tolist(), strict=True))
    )


def pair_sections(
    model: Predictor,
    match: LabelMatch,
    records: pa.Table,
    gold: np.ndarray,
    votes: np.ndarray,
    limit: int,
) -> list[Section]:
    is_labelled = (gold != NO_LABEL).any() or votes.any()  # If not, only the first rows are shown.
    given_answers = predictions(model, records if is_labelled else records.slice(0, limit))
    answers = [_matched(answer, match, calibration_of(model)) for answer in given_answers]
    labels, known = match.names, slice(len(answers))
    probabilities = np.array([[one.probabilities.get(n, 0) for n in labels] for one in answers])
    given = np.array(
        [NO_LABEL if one.label is None else labels.index(one.label) for one in answers]
    )
    is_wrong = (given != NO_LABEL) & (gold[known] != NO_LABEL) & (gold[known] != given)
    several = (given != NO_LABEL) & (votes[known].sum(axis=1) > 1)
    gaps = jensen_shannon_distance(vote_shares(votes[known]), probabilities)

    def case(at: int) -> PairCase:
        row = records.slice(at, 1)
        return PairCase(
            str(row["id"][0] if "id" in row.column_names else at + 1),
            (str(row["text_a"][0]), str(row["text_b"][0])),
            answers[at],
            None if gold[at] == NO_LABEL else labels[gold[at]],
            dict(zip(labels, votes[at].tolist(), strict=True)),
            float(gaps[at]) if several[at] else None,
            [] if answers[at].reason else grids_of(model, row),
        )

    confidence = probabilities[np.arange(len(given)), given]
    ranked = {_MISTAKES: _highest_first(confidence, is_wrong), _GAPS: _highest_first(gaps, several)}
    return _sections(ranked, len(records), limit, case)


def _span_case(model: Answerer, trace: Trace) -> SpanCase:
    asked = trace.asked
    if reason := why_unanswered(asked):
        return SpanCase(trace, None, set(), truncated=False, reason=reason)
    placed = (own for own in asked.answers if own["start"] != NOWHERE)
    spans = (token_span(asked.offsets, a["start"], a["start"] + len(a["text"])) for a in placed)
    tokens = {at for first, last in filter(None, spans) for at in range(first, last + 1)}
    f1 = None
    if asked.answers:
        f1 = max(answer_scores(trace.answer, asked.golds).values())  # An exact match counts as 1.
    return SpanCase(trace, f1, tokens, is_truncated(model, asked), reason="")


def span_sections(model: Answerer, asked: Sequence[Asked], limit: int) -> list[Section]:
    needed = asked if any(own.answers for own in asked) else asked[:limit]
    cases = [_span_case(model, trace) for trace in traces(model, needed)]
    is_wrong = np.array([own.is_wrong for own in cases])
    mistakes = _highest_first(np.array([own.trace.score for own in cases]), is_wrong)
    return _sections({_MISTAKES: mistakes}, len(asked), limit, cases.__getitem__)
