"""Which rows a page shows, and what it knows of each."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from rlnli.answer_metrics import answer_scores
from rlnli.answerer import Answerer, traces
from rlnli.data.passages import NOWHERE, token_span
from rlnli.data.records import NO_LABEL
from rlnli.grid import Grid
from rlnli.metrics import jensen_shannon_distance
from rlnli.predictor import Prediction, Predictor, grids_of, predictions
from rlnli.tasks.answering import Asked, Trace
from rlnli.tasks.targets import vote_shares

_MISTAKES, _GAPS = "The most confident mistakes", "The largest gaps to the votes"
_WRONG_BELOW_F1 = 0.5


class PairCase(NamedTuple):
    id: str
    texts: tuple[str, str]
    prediction: Prediction
    gold: str | None
    votes: dict[str, int]
    gap: float | None  # The Jensen-Shannon distance from the votes, if there are several.
    grids: list[Grid]


class SpanCase(NamedTuple):
    trace: Trace
    f1: float | None
    gold_tokens: set[int]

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


def pair_sections(
    model: Predictor, records: pa.Table, gold: np.ndarray, votes: np.ndarray, limit: int
) -> list[Section]:
    if (gold == NO_LABEL).all() and not votes.any():  # Then only the first rows are shown.
        answers = predictions(model, records.slice(0, limit))
    else:
        answers = predictions(model, records)
    labels, known = model.labels, slice(len(answers))
    probabilities = np.array([list(own.probabilities.values()) for own in answers])
    given = np.array([labels.index(own.label) for own in answers])
    is_wrong = (gold[known] != NO_LABEL) & (gold[known] != given)
    several = votes[known].sum(axis=1) > 1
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
            grids_of(model, row),
        )

    confidence = probabilities[np.arange(len(given)), given]
    ranked = {_MISTAKES: _highest_first(confidence, is_wrong), _GAPS: _highest_first(gaps, several)}
    return _sections(ranked, len(records), limit, case)


def _span_case(trace: Trace) -> SpanCase:
    asked = trace.asked
    placed = (own for own in asked.answers if own["start"] != NOWHERE)
    spans = (token_span(asked.offsets, a["start"], a["start"] + len(a["text"])) for a in placed)
    tokens = {at for first, last in filter(None, spans) for at in range(first, last + 1)}
    f1 = None
    if asked.answers:
        f1 = max(answer_scores(trace.answer, asked.golds).values())  # An exact match counts as 1.
    return SpanCase(trace, f1, tokens)


def span_sections(model: Answerer, asked: Sequence[Asked], limit: int) -> list[Section]:
    needed = asked if any(own.answers for own in asked) else asked[:limit]
    cases = list(map(_span_case, traces(model, needed)))
    is_wrong = np.array([own.is_wrong for own in cases])
    mistakes = _highest_first(np.array([own.trace.score for own in cases]), is_wrong)
    return _sections({_MISTAKES: mistakes}, len(asked), limit, cases.__getitem__)
