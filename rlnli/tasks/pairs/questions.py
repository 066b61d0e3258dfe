"""Batches of whole questions, for ranking."""

import numpy as np
import pyarrow as pa

from rlnli.features.bucketing import epoch_batches
from rlnli.metrics.rankings import question_numbers
from rlnli.models.config import Config
from rlnli.tasks.pairs import LabelTask


def candidates_by_question(table: pa.Table, rows: np.ndarray) -> list[np.ndarray]:
    """Gather those ``rows`` of the table that share a question, in the table's order."""
    numbers = question_numbers(table)[rows]
    order = np.argsort(numbers, kind="stable")
    return np.split(rows[order], np.flatnonzero(np.diff(numbers[order])) + 1)


class QuestionBatches:
    """A batch has a line for each question, so cores and processes never divide one."""

    def __init__(
        self, questions: list[np.ndarray], lengths: np.ndarray, *, batch_size: int, seed: int
    ) -> None:
        self.candidates, self._seed = questions, seed
        self._mean_size = float(np.mean([len(rows) for rows in questions]))
        self._per_batch = max(1, round(batch_size / self._mean_size))
        self._longest = np.stack([lengths[:, rows].max(axis=1) for rows in questions], axis=1)

    def _lines(self, numbers: np.ndarray) -> np.ndarray:
        questions = [self.candidates[number] for number in numbers]
        lines = np.full((len(questions), max(map(len, questions))), -1)
        for line, rows in zip(lines, questions, strict=True):
            line[: len(rows)] = rows
        return lines

    def of_epoch(self, epoch: int) -> list[np.ndarray]:
        numbers = np.arange(len(self.candidates))
        batches = epoch_batches(
            numbers, self._longest, batch_size=self._per_batch, seed=self._seed, epoch=epoch
        )
        return list(map(self._lines, batches))

    def weight(self, lines: np.ndarray) -> float:
        """Parts count by their questions. Times this, a mean over pairs weighs all pairs alike."""
        return np.count_nonzero(lines >= 0) / (len(lines) * self._mean_size)


def question_batches(
    task: LabelTask, train: pa.Table, rows: np.ndarray, lengths: np.ndarray, config: Config
) -> QuestionBatches | None:
    if not (task.ranks and (config.by_question or config.objective.reward in ("map", "custom"))):
        return None
    questions = candidates_by_question(train, rows)
    return QuestionBatches(questions, lengths, batch_size=config.batch_size, seed=config.seed)
