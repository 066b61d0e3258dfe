"""What a matcher draws and is paid for: labels, or orderings of a question's candidates."""

import logging
from typing import Protocol

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor

from rlnli.data.label_space import POSITIVE
from rlnli.data.records import NO_LABEL
from rlnli.data.targets import gold_and_votes
from rlnli.objectives.reinforce import Estimate, draw_labels, exact_estimate, sampled_estimate
from rlnli.objectives.structures import (
    average_precisions,
    draw_orderings,
    ordering_log_probabilities,
)
from rlnli.settings import ObjectiveSettings
from rlnli.tasks.pairs.questions import QuestionBatches, candidates_by_question
from rlnli.tasks.reward_function import ANSWERS_TRIED, RewardFunction, Row, rows_to_try
from rlnli.tasks.splits import Splits

logger = logging.getLogger(__name__)


class Policy(Protocol):
    counts: dict[str, int]

    def estimate(self, log_probabilities: Tensor, batch: np.ndarray) -> Estimate:
        """Draw answers for a batch, from the ``(n_rows, n_labels)`` of the rows that it holds."""

    def on_dev(self, probabilities: np.ndarray) -> dict[str, float]:
        """Return what the user's function pays for the likeliest answers."""


class _Shown:
    """A split as the user's function sees it. Each call makes new dicts, which it may change."""

    def __init__(self, table: pa.Table, labels: list[str]) -> None:
        names = ("id", "group", "text", "text_a", "text_b")
        self._table = table.select([n for n in names if n in table.column_names]).combine_chunks()
        self._labels = labels
        self.gold, self.votes = gold_and_votes(table)

    def pairs(self, rows: np.ndarray) -> list[Row]:
        shown: list[Row] = self._table.take(rows).to_pylist()
        for row, gold, votes in zip(shown, self.gold[rows], self.votes[rows].tolist(), strict=True):
            row["label"] = None if gold == NO_LABEL else self._labels[gold]
            row["votes"] = dict(zip(self._labels, votes, strict=True))
        return shown

    def question(self, rows: np.ndarray) -> Row:
        columns = self._table.take(rows).to_pydict()
        return {
            "question": columns["text_a"][0],
            "group": columns.get("group", [None])[0],
            "candidates": columns["text_b"],
            "ids": columns.get("id"),
            "answers": np.flatnonzero(self.gold[rows] == POSITIVE).tolist(),
        }


def _dev_rows(dev: _Shown, settings: ObjectiveSettings) -> np.ndarray:
    """A function meets a row without a gold label on dev only if it does in training."""
    return np.flatnonzero(dev.votes.any(axis=1) if settings.learns_votes else dev.gold != NO_LABEL)


class LabelPolicy:
    def __init__(
        self, splits: Splits, rows: np.ndarray, reward: RewardFunction, settings: ObjectiveSettings
    ) -> None:
        self.counts: dict[str, int] = {}
        self._labels, self._reward, self._settings = splits.labels, reward, settings
        self._train = _Shown(splits.train, splits.labels)
        self._dev = _Shown(splits.dev, splits.labels)
        tried = rows[rows_to_try(len(rows))]
        in_turn = np.arange(len(tried) * ANSWERS_TRIED).reshape(len(tried), -1) % len(self._labels)
        reward.try_out(self._train.pairs(tried), self._named(in_turn.tolist()))

    def _named(self, draws: list[list[int]]) -> list[list[str]]:
        return [[self._labels[label] for label in own] for own in draws]

    def estimate(self, log_probabilities: Tensor, batch: np.ndarray) -> Estimate:
        rows, like = self._train.pairs(batch), log_probabilities.new_tensor
        if not self._settings.is_sampled:
            paid = self._reward.pay(rows, [self._labels] * len(rows))
            return exact_estimate(log_probabilities, like(paid))
        draws = draw_labels(log_probabilities, self._settings.n_samples)
        paid = self._reward.pay(rows, self._named(draws.tolist()))
        return sampled_estimate(log_probabilities.gather(1, draws), like(paid))

    def on_dev(self, probabilities: np.ndarray) -> dict[str, float]:
        rows = _dev_rows(self._dev, self._settings)
        answers = [self._labels[label] for label in probabilities[rows].argmax(axis=1)]
        return {"reward": self._reward.mean(self._dev.pairs(rows), answers)}


class OrderingPolicy:
    """A candidate's score is its log-odds. Without a function, average precision is paid."""

    def __init__(
        self, splits: Splits, questions: list[np.ndarray], settings: ObjectiveSettings
    ) -> None:
        self._reward, self._samples = splits.reward, settings.n_samples
        self._train = _Shown(splits.train, splits.labels)
        self._dev = _Shown(splits.dev, splits.labels)
        self._dev_questions = candidates_by_question(splits.dev, _dev_rows(self._dev, settings))
        if self._reward:
            constant, why = sum(len(rows) == 1 for rows in questions), "have one candidate"
            tried = [questions[number] for number in rows_to_try(len(questions))]
            in_turn = [
                [tuple(np.roll(range(len(rows)), turn).tolist()) for turn in range(ANSWERS_TRIED)]
                for rows in tried
            ]
            self._reward.try_out(list(map(self._train.question, tried)), in_turn)
        else:
            constant = sum(not {0, 1} <= set(self._train.gold[rows]) for rows in questions)
            why = "lack a right or a wrong answer"
        self.counts = {"train_questions_with_constant_reward": constant}
        logger.info(
            f"{constant:,} of {len(questions):,} questions {why}, so their reward is constant and "
            "only cross-entropy learns from them."
        )

    def estimate(self, log_probabilities: Tensor, batch: np.ndarray) -> Estimate:
        questions = [line[line >= 0] for line in batch]
        log_odds = log_probabilities[:, POSITIVE] - log_probabilities[:, 1 - POSITIVE]
        scores = log_odds.split([len(rows) for rows in questions])
        drawn = [draw_orderings(own, self._samples) for own in scores]
        gold = [torch.as_tensor(self._train.gold[q], device=log_odds.device) for q in questions]
        if self._reward:
            needed = [torch.ones_like(own, dtype=torch.bool) for own in gold]
            answers = [list(map(tuple, own.tolist())) for own in drawn]
            shown = list(map(self._train.question, questions))
            paid = log_odds.new_tensor(self._reward.pay(shown, answers))
        else:
            needed = [own == POSITIVE for own in gold]
            in_order = [own[orderings] for own, orderings in zip(gold, drawn, strict=True)]
            paid = torch.stack([average_precisions(g == POSITIVE, g != NO_LABEL) for g in in_order])
        chances = torch.stack(list(map(ordering_log_probabilities, scores, drawn, needed)))
        return sampled_estimate(chances, paid)

    def on_dev(self, probabilities: np.ndarray) -> dict[str, float]:
        if not self._reward:
            return {}
        shown = list(map(self._dev.question, self._dev_questions))
        # Equal scores are sorted by text, as in prediction, so the file's order earns nothing.
        answers = [
            tuple(np.lexsort((row["candidates"], -probabilities[rows, POSITIVE])).tolist())
            for row, rows in zip(shown, self._dev_questions, strict=True)
        ]
        return {"reward": self._reward.mean(shown, answers)}


def policy_for(
    splits: Splits, rows: np.ndarray, questions: QuestionBatches | None, settings: ObjectiveSettings
) -> Policy | None:
    """Return none for a reward on votes, which ``pair_loss`` pays."""
    if questions and settings.reward in ("map", "custom"):
        return OrderingPolicy(splits, questions.candidates, settings)
    return LabelPolicy(splits, rows, splits.reward, settings) if splits.reward else None
