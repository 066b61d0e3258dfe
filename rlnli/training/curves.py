"""What a run writes for TensorBoard."""

import json
import warnings
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from torch.utils.tensorboard.summary import hparams

from rlnli.metrics.labels import Report
from rlnli.training.event_file import EventFile
from rlnli.training.figures import confusion_figure, grid_figure, reliability_figure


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
        self._writer = EventFile(folder, first_step=after_step + 1)
        self._pending: dict[str, list[float]] = defaultdict(list)
        shown = {
            key: json.dumps(value) if isinstance(value, bool | None) else value  # Not 0.0000.
            for key, value in settings.items()
        }
        experiment, start, self._end = hparams(
            shown, {f"dev/{name}": 0 for name in ("best_score", *metric_names)}
        )
        self._writer.add_summary(experiment)
        self._writer.add_summary(start)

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
        self._writer.flush()

    def write_dev(self, step: int, report: Report, labels: Sequence[str], best: float) -> None:
        for name in self._metric_names:
            self._writer.add_scalar(f"dev/{name}", report.metrics[name], step)
        self._writer.add_scalar("dev/best_score", best, step)
        self._draw(step, report, labels)
        self._writer.flush()

    def _draw(self, step: int, report: Report, labels: Sequence[str]) -> None:
        figures = {f"examples/{n}": grid_figure(one) for n, one in enumerate(report.examples, 1)}
        if report.confusion is not None:
            figures["dev/confusion_matrix"] = confusion_figure(report.confusion, labels)
        if report.reliability is not None:
            figures["dev/reliability"] = reliability_figure(report.reliability)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
            for tag, figure in figures.items():
                self._writer.add_figure(tag, figure, step)

    def close(self) -> None:
        self._writer.add_summary(self._end)
        self._writer.close()


class NoCurves(Curves):
    """For the processes that leave the writing to another."""

    def __init__(self, *_: Any, **__: Any) -> None:
        pass

    record = write_training = write_dev = close = __init__
