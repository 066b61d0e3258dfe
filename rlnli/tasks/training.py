"""What the training loop needs of a task."""

from typing import Protocol

import numpy as np
from torch import nn

from rlnli.metrics.labels import Report
from rlnli.objectives.pair import Loss


class Task(Protocol):
    labels: list[str]
    metric_names: tuple[str, ...]  # The dev metrics that get a curve.
    counts: dict[str, int]  # What was trained on, skipped or cut.
    averages_rows: bool  # Whether a batch's loss is the mean of its rows', or else their sum.

    def batches(self, epoch: int) -> list[np.ndarray]:
        """Return the rows of each batch: as many batches every epoch, and no global randomness."""

    def loss(self, network: nn.Module, rows: np.ndarray) -> Loss: ...

    def evaluate(self, network: nn.Module) -> Report:
        """Score the dev split, shared out among the processes. The metrics include "loss"."""


class TrainingSide(Protocol):
    """Made from its task."""
