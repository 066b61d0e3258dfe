"""Which label of the data each of a model's labels stands for."""

from dataclasses import dataclass

import numpy as np

from rlnli.data.label_space import LabelSpace
from rlnli.metrics.calibration import Calibration


@dataclass(frozen=True)
class LabelMatch:
    space: LabelSpace  # The labels that are scored.
    places: list[int]  # For each label of the model, its place there. Several may share one.

    @property
    def matrix(self) -> np.ndarray:
        """Return ``(n_model_labels, n_scored)``. Probabilities times this are the scored ones."""
        return np.eye(len(self.space.names))[self.places]

    def turned(self, calibration: Calibration) -> Calibration:
        """Restate a threshold for the other side's positive label, in either direction."""
        if calibration.threshold is None or self.places != [1, 0]:
            return calibration
        return calibration.model_copy(update={"threshold": 1 - calibration.threshold})
