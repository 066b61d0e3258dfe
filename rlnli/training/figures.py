"""The pictures that a run draws of its dev answers."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from rlnli.metrics.labels import calibration_error
from rlnli.support.heat_maps import HeatMap

_MOST_LABELS_WITH_COUNTS = 12
_MOST_LABELS_NAMED = 40
_OUTCOMES = {"gold": "is the gold label", "votes": "is a given vote"}


def _short(text: str, most: int = 20) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"


def grid_figure(grid: HeatMap) -> Figure:
    rows, columns = (
        list(map(_short, names[:_MOST_LABELS_NAMED])) for names in (grid.rows, grid.columns)
    )
    size = (max(5, 1.5 + 0.2 * len(columns)), 2 + 0.2 * len(rows))
    figure = Figure(figsize=size, dpi=110, layout="constrained")
    axes = figure.subplots()
    axes.imshow(grid.shades[: len(rows), : len(columns)], cmap="RdBu", vmin=-1, vmax=1)
    axes.set_xticks(range(len(columns)), columns, rotation=90, parse_math=False)
    axes.set_yticks(range(len(rows)), rows, parse_math=False)
    lines = (_short(line, int(12 * size[0])) for line in grid.title.split("\n")[:2])
    figure.suptitle("\n".join(lines), fontsize=10, parse_math=False)
    return figure


def confusion_figure(confusion: np.ndarray, labels: Sequence[str]) -> Figure:
    """Draw counts, shaded by their share of each gold label's row."""
    side = min(3.4 + 0.35 * len(labels), 10)
    figure = Figure(figsize=(side, side), dpi=110, layout="constrained")
    axes = figure.subplots()
    shares = confusion / np.maximum(confusion.sum(axis=1, keepdims=True), 1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    axes.set(xlabel="predicted", ylabel="gold")
    if len(labels) <= _MOST_LABELS_NAMED:
        names = list(map(_short, labels))
        # parse_math=False keeps a label with dollar signs from being read as TeX.
        axes.set_xticks(range(len(names)), names, rotation=35, ha="right", parse_math=False)
        axes.set_yticks(range(len(names)), names, parse_math=False)
    if len(labels) <= _MOST_LABELS_WITH_COUNTS:
        for (gold, predicted), count in np.ndenumerate(confusion):
            colour = "white" if shares[gold, predicted] > 0.55 else "black"
            axes.text(predicted, gold, f"{count:,}", ha="center", va="center", color=colour)
    return figure


def reliability_figure(reliability: Mapping[str, np.ndarray]) -> Figure:
    """Draw how often the top label is right at each confidence, above the rows in each bin."""
    figure = Figure(figsize=(4.6, 5.6), dpi=110, layout="constrained")
    curve, bars = figure.subplots(2, sharex=True, height_ratios=(4, 1))
    curve.plot([0, 1], [0, 1], color="grey", linestyle=":")
    for (against, bins), marker in zip(reliability.items(), "os", strict=True):
        rows, confidence, outcome = bins[:, bins[0] > 0]
        label = f"{_OUTCOMES[against]} (ECE {calibration_error(bins):.3f})"
        curve.plot(confidence / rows, outcome / rows, marker=marker, label=label, clip_on=False)
    curve.set(xlim=(0, 1), ylim=(0, 1), ylabel="how often the top label ...")
    curve.legend(loc="upper left")
    counts = reliability["votes"][0]
    width = 1 / len(counts)
    bars.bar(np.arange(len(counts)) * width, counts, width, align="edge", fc="grey", ec="white")
    bars.set(xlabel="probability of the top label", ylabel="rows")
    return figure
