"""A file of TensorBoard events.

torch's ``SummaryWriter`` writes from a thread, which a full disk ends with a traceback.
"""

import time
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.summary.writer.record_writer import RecordWriter
from torch.utils.tensorboard.summary import image, scalar


class EventFile:
    def __init__(self, folder: Path, *, first_step: int) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        # Readers take the files in the order of their names.
        self._records = RecordWriter((folder / f"events.out.tfevents.{time.time():.6f}").open("ab"))
        self.flush, self.close = self._records.flush, self._records.close
        self._write(file_version="brain.Event:2")
        # At this mark they drop whatever a crashed run logged after its last checkpoint.
        self._write(step=first_step, session_log=SessionLog(status=SessionLog.START))

    def _write(self, **fields: Any) -> None:
        self._records.write(Event(wall_time=time.time(), **fields).SerializeToString())

    def add_summary(self, summary: Any, step: int = 0) -> None:
        self._write(summary=summary, step=step)

    def add_scalar(self, tag: str, value: float, step: int) -> None:
        self.add_summary(scalar(tag, value), step)

    def add_figure(self, tag: str, figure: Figure, step: int) -> None:
        (canvas := FigureCanvasAgg(figure)).draw()
        pixels = np.asarray(canvas.buffer_rgba())[..., :3]
        self.add_summary(image(tag, pixels, dataformats="HWC"), step)
