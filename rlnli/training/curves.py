"""What a run writes for TensorBoard."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from torch.utils.tensorboard import SummaryWriter
from torch.utils.tensorboard.summary import hparams

from rlnli.metrics import Report

_MOST_LABELS_WITH_COUNTS = 12
_MOST_LABELS_NAMED = 40


def confusion_figure(confusion: np.ndarray, labels: Sequence[str]) -> Figure:
    """Draw counts, shaded by their share of each gold label's row."""
    side = min(3.4 + 0.35 * len(labels), 10)
    figure = Figure(figsize=(side, side), dpi=110, layout="constrained")
    axes = figure.subplots()
    shares = confusion / np.maximum(confusion.sum(axis=1, keepdims=True), 1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    axes.set(xlabel="predicted", ylabel="gold")
    if len(labels) <= _MOST_LABELS_NAMED:
        names = [label if len(label) <= 20 else f"{label[:19]}…" for label in labels]
        # parse_math=False keeps a label with dollar signs from being read as TeX.
        axes.set_xticks(range(len(names)), names, rotation=35, ha="right", parse_math=False)
        axes.set_yticks(range(len(names)), names, parse_math=False)
    if len(labels) <= _MOST_LABELS_WITH_COUNTS:
        for (gold, predicted), count in np.ndenumerate(confusion):
            colour = "white" if shares[gold, predicted] > 0.55 else "black"
            axes.text(predicted, gold, f"{count:,}", ha="center", va="center", color=colour)
    return figure


class Curves:
    def __init__(
        self,
        folder: Path,
        *,
        after_step: int,
        settings: Mapping[str, Any],
        metric_names: Sequence[str],
    ) -> None:
        self._metric_names = metric_names
        # Readers then drop whatever a crashed run logged after its last checkpoint.
        self._writer = SummaryWriter(str(folder), purge_step=after_step + 1, flush_secs=10)
        self._pending: dict[str, list[float]] = defaultdict(list)
        # add_hparams would open a second run in a subfolder, apart from the curves.
        shown = {
            key: json.dumps(value) if isinstance(value, bool | None) else value  # Not 0.0000.
            for key, value in settings.items()
        }
        experiment, start, self._end = hparams(
            shown, {f"dev/{name}": 0 for name in ("best_score", *metric_names)}
        )
        self._add_summary(experiment)
        self._add_summary(start)

    def _add_summary(self, summary: Any) -> None:
        self._writer._get_file_writer().add_summary(summary)

    def record(self, values: Mapping[str, float]) -> None:
        for name, value in values.items():
            self._pending[name].append(value)

    def write_training(self, step: int) -> None:
        """Write the mean of what was recorded since the last point."""
        if not self._pending:
            return
        means = {name: fmean(values) for name, values in self._pending.items()}
        means["pairs_per_second"] = means.pop("pairs") / means.pop("seconds")
        for name, value in means.items():
            self._writer.add_scalar(f"train/{name}", value, step)
        self._pending.clear()

    def write_dev(self, step: int, report: Report, labels: Sequence[str], best: float) -> None:
        for name in self._metric_names:
            self._writer.add_scalar(f"dev/{name}", report.metrics[name], step)
        self._writer.add_scalar("dev/best_score", best, step)
        if report.confusion is not None:
            figure = confusion_figure(report.confusion, labels)
            self._writer.add_figure("dev/confusion_matrix", figure, step, close=False)

    def flush(self) -> None:
        self._writer.flush()

    def close(self) -> None:
        self._add_summary(self._end)
        self._writer.close()
