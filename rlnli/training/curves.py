"""What a run writes for TensorBoard.

Not through torch's ``SummaryWriter``, whose thread a full disk ends with a traceback.
"""

import json
import time
import warnings
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.summary.writer.record_writer import RecordWriter
from torch.utils.tensorboard.summary import hparams, image, scalar

from rlnli.metrics.labels import Report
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
        folder.mkdir(parents=True, exist_ok=True)
        # Readers take the files in the order of their names.
        self._writer = RecordWriter((folder / f"events.out.tfevents.{time.time():.6f}").open("ab"))
        self._write(file_version="brain.Event:2")
        # At this mark they drop whatever a crashed run logged after its last checkpoint.
        self._write(step=after_step + 1, session_log=SessionLog(status=SessionLog.START))
        self._pending: dict[str, list[float]] = defaultdict(list)
        shown = {
            key: json.dumps(value) if isinstance(value, bool | None) else value  # Not 0.0000.
            for key, value in settings.items()
        }
        experiment, start, self._end = hparams(
            shown, {f"dev/{name}": 0 for name in ("best_score", *metric_names)}
        )
        self._write(summary=experiment)
        self._write(summary=start)

    def _write(self, **fields: Any) -> None:
        self._writer.write(Event(wall_time=time.time(), **fields).SerializeToString())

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
            self._write(summary=scalar(f"train/{name}", value), step=step)
        self._pending.clear()
        self._writer.flush()

    def write_dev(self, step: int, report: Report, labels: Sequence[str], best: float) -> None:
        for name in self._metric_names:
            self._write(summary=scalar(f"dev/{name}", report.metrics[name]), step=step)
        self._write(summary=scalar("dev/best_score", best), step=step)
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
                (canvas := FigureCanvasAgg(figure)).draw()
                pixels = np.asarray(canvas.buffer_rgba())[..., :3]
                self._write(summary=image(tag, pixels, dataformats="HWC"), step=step)

    def close(self) -> None:
        self._write(summary=self._end)
        self._writer.close()


class NoCurves(Curves):
    """For the processes that leave the writing to another."""

    def __init__(self, *_: Any, **__: Any) -> None:
        pass

    record = write_training = write_dev = close = __init__
