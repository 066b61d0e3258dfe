"""``rlnli compare``: runs side by side, with their spread and a test against a baseline."""

import json
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from pipelines.commands.train import Train
from pipelines.flags.reading import ReadsLabels
from pipelines.flags.shared import AsJson, Preset, SplitName, model_source, names
from rlnli.errors import InputError, suggest

if TYPE_CHECKING:
    from pipelines.recipes.grid import Grid

logger = logging.getLogger(__name__)


@dataclass(kw_only=True)
class Compare(ReadsLabels):
    """Compare finished runs, or train a grid of settings over several seeds and compare those."""

    files = ("on",)

    arguments: Annotated[
        Sequence[str],
        Argument(
            metavar="[RUN]... | [KEY=VALUE]...",
            help="Finished runs; or with --train, settings for every run.",
        ),
    ] = ()
    on: Annotated[
        Path | None,
        Option(metavar="FILE_OR_CORPUS", help="Labelled pairs to score on.  [default: their dev]"),
    ] = None
    split: SplitName = None
    baseline: Annotated[
        str | None, Option(metavar="NAME", help="The row to test against.  [default: the first]")
    ] = None
    metrics: Annotated[str, Option(metavar="A,B,...", help="The table's columns.")] = ""
    out: Annotated[
        Path | None, Option(metavar="FOLDER", help="Gets the tables, the plot and a grid's runs.")
    ] = None
    as_json: AsJson = False
    train: Annotated[
        Path | None, Option(metavar="CORPUS", help="Train a grid on this corpus, or go on with it.")
    ] = None
    model: Annotated[
        str | None, Option(metavar="NAME", help="The grid's model.  [default: as for train]")
    ] = None
    preset: Preset = None
    vary: Annotated[
        Sequence[str],
        Option(metavar="KEY=A,B,...", help="Try each value. Repeated, it gives every combination."),
    ] = ()
    grid: Annotated[
        Path | None, Option(metavar="FILE", help="YAML with a name and its settings for each row.")
    ] = None
    seeds: Annotated[
        int | None, Option(min=1, help="Runs for each row, with seeds from 0.  [default: 3]")
    ] = None

    def _planned_grid(self) -> "Grid | None":
        from pipelines.recipes.grid import Grid, variants_of
        from rlnli.settings import parse_assignments

        if self.train is None:
            if self.model or self.preset or self.vary or self.grid or self.seeds:
                raise InputError(
                    "--model, --preset, --vary, --grid and --seeds need --train CORPUS."
                )
            if not self.arguments:
                raise InputError("Give finished runs, or a corpus with --train.")
            return None
        if self.out is None:
            raise InputError("--train needs --out, for the runs.")
        flags = {"model": self.model, "preset": self.preset}
        common = {key: value for key, value in flags.items() if value}
        variants = variants_of(common | parse_assignments(self.arguments), self.grid, self.vary)
        return Grid(Train, self.train, variants, self.seeds or 3, self.out)

    def check(self) -> None:
        from pipelines.reports.comparison.groups import Rows, baseline_of, grouped
        from pipelines.reports.comparison.report_folder import require_room
        from pipelines.reports.comparison.scores import check_data
        from rlnli.metrics.names import METRICS
        from rlnli.support.processes import require_one_process

        require_one_process("compare")
        self._grid = grid = self._planned_grid()
        for metric in names(self.metrics):
            if metric not in METRICS:
                raise InputError(f"--metrics: unknown '{metric}'. {suggest(metric, METRICS)}")
        self._rows: Rows = grid.runs() if grid else grouped([*map(model_source, self.arguments)])
        self._baseline = baseline_of(self._rows, self.baseline)
        if self.on:
            check_data(self.on, self.split, self.options, grid.corpora() if grid else ())
        elif self.split or self.options.names_columns_or_labels:
            raise InputError("--split and the flags for columns are for the data of --on.")
        if grid:
            grid.check()
        if self.out:
            require_room(self.out, is_grid=bool(grid))

    def run(self) -> Iterator[str]:
        from pipelines.reports.comparison import report, scores
        from pipelines.reports.comparison.summary import summarise

        if self._grid:
            self._grid.train()
        if self.on is None:
            title, rows = "dev, which chose each run's weights", scores.on_dev(self._rows)
        else:
            title, rows = (
                self.on.resolve().name,
                scores.on_data(self._rows, self.on, self.split, self.options),
            )
            if self.on.is_dir():
                title += f", {self.split or 'test'}"
        comparison = {"data": title} | summarise(rows, self._baseline, names(self.metrics))
        if self.out:
            report.write_report(self.out, comparison)
            logger.info(f"Wrote table.md, table.tex, runs.csv, plot.pdf and plot.png in {self.out}")
        yield from [json.dumps(comparison)] if self.as_json else report.lines(comparison)
