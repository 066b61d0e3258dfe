"""A heat map with named rows and columns, as pages and TensorBoard draw it."""

from typing import NamedTuple

import numpy as np


class HeatMap(NamedTuple):
    title: str
    rows: list[str]
    columns: list[str]
    values: np.ndarray  # (rows, columns): shares, or else weights of either sign.

    @property
    def shades(self) -> np.ndarray:
        """Return values from -1 to 1. Shares keep their size, so that maps can be compared."""
        return self.values / np.abs(self.values).max(initial=1)
