"""Spans drawn from DCN's last iteration, and paid by their F1 or by the user's function."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from rlnli.layers.pointer import Pointing
from rlnli.metrics.answers import answer_scores
from rlnli.objectives.reinforce import Estimate, sampled_estimate
from rlnli.objectives.structures import draw_spans, span_log_probabilities
from rlnli.tasks.reward_function import ANSWERS_TRIED, RewardFunction, Row, rows_to_try
from rlnli.tasks.spans.answering import Asked, Trace

logger = logging.getLogger(__name__)


class Span(NamedTuple):
    text: str  # context[start:end]
    start: int
    end: int


class Target(NamedTuple):
    window: int  # Its first token, from which the other two count.
    first: int
    last: int


def _shown(asked: Asked) -> Row:
    row = {"id": asked.id, "question": asked.question, "context": asked.context}
    return row | {"answers": asked.golds}


def _f1(rows: list[Row], spans: list[Span]) -> list[float]:
    pairs = zip(rows, spans, strict=True)
    return [answer_scores(span.text, row["answers"])["f1"] for row, span in pairs]


def _around(asked: Asked, target: Target) -> list[tuple[int, int]]:
    """Return the gold span, and others of growing length that begin near it."""
    window, first, last = target
    steps = np.arange(ANSWERS_TRIED - 1)
    starts = first + steps % 5 - 2
    ends = np.stack([starts, starts + steps // 2], axis=1).clip(0, len(asked.tokens) - window - 1)
    return [(first, last), *ends.tolist()]


class SpanPolicy:
    def __init__(
        self,
        train: Sequence[tuple[Asked, Target]],
        reward: RewardFunction | None,
        *,
        samples: int,
        longest: int | None,
    ) -> None:
        self._train, self._samples, self._longest = train, samples, longest
        self._reward = reward or RewardFunction(_f1)
        self.counts: dict[str, int] = {}
        if reward:
            tried = rows_to_try(len(train))
            spans = [self._spans(row, _around(*train[row])) for row in tried]
            reward.try_out([_shown(train[row][0]) for row in tried], spans)
        else:
            constant = sum(
                not any(answer_scores(gold, [gold])["f1"] for gold in asked.golds)
                for asked, _ in train
            )
            self.counts["train_questions_with_constant_reward"] = constant
            logger.info(
                f"{constant:,} of {len(train):,} questions have no word in their answer that F1 "
                "counts, so their reward is constant and only cross-entropy learns from them."
            )

    def _spans(self, row: int, ends: Sequence[Sequence[int]]) -> list[Span]:
        asked, (window, _, _) = self._train[row]
        places = (asked.characters(window + first, window + last) for first, last in ends)
        return [Span(asked.context[start:end], start, end) for start, end in places]

    def estimate(self, pointing: Pointing, rows: np.ndarray) -> Estimate:
        scores, ran = pointing
        last = scores[torch.arange(len(rows)), ran.sum(dim=1) - 1]
        ends, chances = draw_spans(span_log_probabilities(last, self._longest), self._samples)
        spans = list(map(self._spans, rows, ends.tolist()))
        paid = self._reward.pay([_shown(self._train[row][0]) for row in rows], spans)
        return sampled_estimate(chances, chances.new_tensor(paid))

    def on_dev(self, traces: Sequence[Trace]) -> float:
        spans = [Span(trace.answer, *trace.characters) for trace in traces]
        return self._reward.mean([_shown(trace.asked) for trace in traces], spans)
