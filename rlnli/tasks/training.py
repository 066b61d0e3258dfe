"""What training needs of a task."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pyarrow as pa
from datasets import Dataset
from torch import nn

from rlnli.crowd.opinions import Opinions
from rlnli.data.label_space import LabelSpace
from rlnli.errors import InputError
from rlnli.metrics.labels import Report
from rlnli.metrics.names import headline
from rlnli.models.blueprint import Blueprint
from rlnli.models.config import Config
from rlnli.objectives.pair import Loss
from rlnli.saved.model_card import PLAIN
from rlnli.saved.seen import Seen
from rlnli.settings import ObjectiveSettings
from rlnli.tasks.base import Task
from rlnli.tasks.hold_out import VERSION
from rlnli.tasks.splits import Splits


class Workload(Protocol):
    """What the loop trains on: a run's rows, as its model reads them."""

    labels: list[str]
    metric_names: tuple[str, ...]  # The dev metrics that get a curve.
    counts: dict[str, int]  # What was trained on, skipped or cut.
    averages_rows: bool  # Whether a batch's loss is the mean of its rows', or else their sum.

    def batches(self, epoch: int) -> list[np.ndarray]:
        """Return the rows of each batch: as many batches every epoch, and no global randomness.

        Rows that one pass must see together are a line of a matrix, which is padded with -1.
        """

    def loss(self, network: nn.Module, rows: np.ndarray) -> Loss: ...

    def evaluate(self, network: nn.Module) -> Report:
        """Score the dev split, shared out among the processes. The metrics include "loss"."""


class TrainingSide(Protocol):
    """A task's side inherits from this, and gives ``selectable``, ``splits`` and ``workload``."""

    task: Task
    selectable: Sequence[str]  # The dev metrics that may pick the weights, the usual one first.
    rewards: Sequence[str] = ()  # The values of objective.reward that it can pay.
    unit: str = "rows"  # What its rate of training counts.
    card: Path = PLAIN
    default_model: str | None = None  # Where no transformer fits. Else the first that serves.
    ranks: bool = False  # Then a transformer is saved with the log-odds alone.
    ordered: bool = False  # Then the labels are a scale, and the usual target is the votes.

    def __init__(self, task: Task) -> None:
        self.task = task

    def splits(self, train: Dataset, dev: Dataset | None, rule: str | None = VERSION) -> Splits:
        """Read a corpus's splits. A missing dev is held out of train, by that version's rule."""

    def without_annotators(self, splits: Splits, names: Sequence[str]) -> Splits:
        """Only a task with votes needs this, since ``check`` refuses the setting otherwise."""
        raise NotImplementedError

    def workload(self, splits: Splits, blueprint: Blueprint, config: Config) -> Workload: ...

    def check(self, model: str, config: Config) -> None:
        """Refuse the settings that mean nothing to this task, which by default has no votes."""
        usual = ObjectiveSettings()
        for key in ("target", "vote_weighting", "max_votes", "ignore_annotators"):
            if getattr(config.objective, key) != getattr(usual, key):
                raise InputError(f"objective.{key} needs votes on pairs, and {model} has none.")
        if config.calibrate in ("dev", "held-out"):
            raise InputError(f"calibrate needs votes on pairs, and {model} has none.")

    def label_space(self, names: Sequence[str]) -> LabelSpace:
        return LabelSpace(tuple(names))

    def usual_metric(self, objective: ObjectiveSettings) -> str:
        """Answer ``select=auto``."""
        return self.selectable[0]

    def usual_calibration(self, splits: Splits, config: Config) -> str:
        """Answer ``calibrate=auto``."""
        return "none"

    def start(self, workload: Any, network: nn.Module) -> None:
        """Fit weights to the rows before the first update, where that is better than chance."""

    def opinions(
        self, workload: Any, network: nn.Module, temperature: float
    ) -> tuple[Opinions | None, dict[str, float]]:
        """Learn each annotator's answers from a trained network. The figures are for the card."""
        return None, {}

    def headline(self, metrics: Mapping[str, float]) -> str:
        return headline(metrics)

    def score(self, model: Any, dev: pa.Table) -> dict[str, float]:
        """Score a loaded model. Only a task with ensembles that train in one run needs this."""
        raise NotImplementedError

    def seen(self, splits: Splits, inherited: Sequence[Seen]) -> list[Seen]:
        """Return the digests of what a run sees, given those of the runs that it learns from."""
        return []
