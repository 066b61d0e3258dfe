"""How well scores put each question's right answers first.

Tied candidates count as the exact mean over all their orders, so file order cannot help a model.
"""

from collections.abc import Iterator
from typing import Literal

import numpy as np
import pyarrow as pa

from rlnli.data.label_space import POSITIVE
from rlnli.data.records import NO_LABEL
from rlnli.errors import InputError

QuestionRule = Literal["answerable", "clean", "all"]
# What a question needs in order to be scored.
QUESTION_RULES: dict[QuestionRule, str] = {
    "answerable": "a right answer",
    "clean": "a right and a wrong answer",
    "all": "a labelled candidate",
}


def question_numbers(table: pa.Table) -> np.ndarray:
    """Number each row's question from 0. A question is the rows with one first text and group."""
    columns = [
        table[name].to_pylist() for name in ("text_a", "group") if name in table.schema.names
    ]
    numbers: dict[tuple[object, ...], int] = {}
    keys = zip(*columns, strict=True)
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], dtype=np.int64)


def answer_counts(gold: np.ndarray, questions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return how many wrong answers each question has, and how many right ones."""
    _, dense = np.unique(questions, return_inverse=True)
    return np.bincount(dense, gold == 1 - POSITIVE), np.bincount(dense, gold == POSITIVE)


def _ties(scores: np.ndarray, right: np.ndarray) -> Iterator[tuple[np.ndarray, int]]:
    """Yield the ranks and the count of right answers of each tie that has some, best first."""
    _, tie, sizes = np.unique(-scores, return_inverse=True, return_counts=True)
    hits, ends = np.bincount(tie, right), np.cumsum(sizes)
    for at in np.flatnonzero(hits):
        yield np.arange(ends[at] - sizes[at], ends[at]) + 1, int(hits[at])


def average_precision(scores: np.ndarray, right: np.ndarray) -> float:
    total, found = 0.0, 0
    for ranks, hits in _ties(scores, right):
        size = len(ranks)
        # Given a right answer at one place, the tie's others are spread evenly over the rest.
        earlier = found + np.arange(size) * (hits - 1) / max(size - 1, 1)
        total += hits / size * float(((earlier + 1) / ranks).sum())
        found += hits
    return total / max(found, 1)


def reciprocal_rank(scores: np.ndarray, right: np.ndarray) -> float:
    for ranks, hits in _ties(scores, right):
        # The chance of a right answer at each place, given that none came before it.
        next_is_right = np.minimum(hits / np.arange(len(ranks), 0, -1), 1)
        none_before = np.cumprod(np.append(1, 1 - next_is_right[:-1]))
        return float((none_before * next_is_right / ranks).sum())
    return 0.0


def question_scores(
    scores: np.ndarray, gold: np.ndarray, questions: np.ndarray, rule: QuestionRule
) -> dict[str, np.ndarray]:
    """Score the questions that the rule keeps. Rows without a gold label are not ranked."""
    wrong, right = answer_counts(gold, questions)
    kept = {"answerable": right, "clean": right * wrong, "all": right + wrong}[rule] > 0
    if not kept.any():
        raise InputError(f"No question has {QUESTION_RULES[rule]}, so there is nothing to rank.")
    order = np.argsort(questions, kind="stable")
    by_question = np.split(order, np.flatnonzero(np.diff(questions[order])) + 1)
    labelled = (by_question[at][gold[by_question[at]] != NO_LABEL] for at in np.flatnonzero(kept))
    lists = [(scores[rows], gold[rows] == POSITIVE) for rows in labelled]
    return {
        "map": np.array([average_precision(*ranked) for ranked in lists]),
        "mrr": np.array([reciprocal_rank(*ranked) for ranked in lists]),
    }


def ranking_metrics(
    scores: np.ndarray, gold: np.ndarray, questions: np.ndarray, rule: QuestionRule
) -> dict[str, float]:
    by_question = question_scores(scores, gold, questions, rule)
    kept = len(by_question["map"])
    means = {name: float(values.mean()) for name, values in by_question.items()}
    return means | {"questions": kept, "questions_skipped": len(np.unique(questions)) - kept}
