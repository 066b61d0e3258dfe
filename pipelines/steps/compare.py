"""``rlnli compare``: runs side by side, with their spread and a test against a baseline."""

import json
import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pipelines.readers.answers import LabelledData, warn_of_seen
from pipelines.readers.asked import scored_questions
from pipelines.readers.chunks import corpus_split, refuse_split
from pipelines.readers.tables.pairs import read_pairs
from pipelines.readers.tables.questions import read_questions
from pipelines.recipes.grid import Grid
from pipelines.reports.comparison import report
from pipelines.reports.comparison.groups import data_of, grouped, is_recalibrated, seed_of
from pipelines.reports.comparison.summary import Scored, summarise
from rlnli.data.rows.options import ReadOptions
from rlnli.errors import InputError, suggest
from rlnli.loading import load
from rlnli.models import DCN
from rlnli.saved.run_folder import RunFolder
from rlnli.support.processes import require_one_process
from rlnli.tasks.pairs.predictor import Predictor
from rlnli.tasks.spans.answering import mean_scores
from rlnli.tasks.spans.predictor import Answerer

logger = logging.getLogger(__name__)

_USUAL_METRICS = (
    ("map", "mrr"),
    ("accuracy", "f1", "jsd", "kl"),
    ("accuracy", "jsd", "kl", "ece"),
    ("exact_match", "f1"),
    ("f1",),
)


def _on_dev(run: Path) -> Scored:
    if not RunFolder(run).started or is_recalibrated(run):
        raise InputError(f"{run} holds no dev scores of its model as it is now. Pass --on DATA.")
    return Scored(run, seed_of(run), RunFolder(run).read_metrics()["dev"], {})


def _have_other_dev(runs: Sequence[Scored]) -> bool:
    """A digest of the data covers what its model reads, so only one model's can be compared."""
    digests = {(RunFolder(own.run).record()["model"], data_of(own.run)) for own in runs}
    return len(dict(digests)) < len(digests) or len({own.metrics["n"] for own in runs}) > 1


def _on(run: Path, data: LabelledData) -> Scored:
    logger.info("Scoring %s", run)
    if run.is_file():
        answers, has_probabilities = data.answers_in(run)
        if not has_probabilities:
            raise InputError(f"{run} holds labels alone, and compare needs probabilities.")
    elif isinstance(model := load(run), Predictor):
        answers = data.answers_of(model)
        warn_of_seen(run, answers.digests)
    elif isinstance(model, Answerer):
        rows, _ = scored_questions(model, data.path, data.split, data.options)
        by_item = {name: np.array([row[name] for row in rows]) for name in ("exact_match", "f1")}
        return Scored(run, seed_of(run), mean_scores(rows), by_item)
    else:
        raise InputError(f"{run} labels roles, and --on takes pairs or questions.")
    return Scored(run, seed_of(run), answers.report.metrics, answers.by_item())


@dataclass
class Compare:
    runs: list[Path]
    grid: Grid | None
    on: Path | None
    options: ReadOptions
    split: str | None
    baseline: str | None
    metrics: Sequence[str]
    out: Path | None
    as_json: bool

    def check(self) -> None:
        require_one_process("compare")
        if not (self.runs or self.grid):
            raise InputError("Give finished runs, or a corpus with --train.")
        for metric in set(self.metrics) - set(report.TITLES):
            raise InputError(f"--metrics: unknown '{metric}'. {suggest(metric, report.TITLES)}")
        self._rows = self.grid.runs() if self.grid else grouped(self.runs)
        self._baseline = self._baseline_of(self._rows)
        self._check_data()
        if self.grid:
            self.grid.check()
        if self.out:
            report.require_room(self.out, is_grid=bool(self.grid))

    def _baseline_of(self, rows: Mapping[str, list[Path]]) -> str:
        if self.baseline is None or self.baseline in rows:
            return self.baseline or next(iter(rows))
        for name, runs in rows.items():
            if Path(self.baseline).resolve() in map(Path.resolve, runs):
                return name
        raise InputError(
            f"--baseline: no row or run '{self.baseline}'. {suggest(self.baseline, rows)}"
        )

    def _check_data(self) -> None:
        """A fault here should not show only after hours of training."""
        if self.on is None:
            if self.split or self.options.names_columns_or_labels:
                raise InputError("--split and the flags for columns are for the data of --on.")
        elif self.on.is_dir():
            corpus_split(self.on, self.split, self.options)
        else:
            refuse_split(self.on, self.split)
            models = {keys["model"] for keys in self.grid.variants.values()} if self.grid else set()
            if DCN in models:
                list(read_questions(self.on, self.options, labelled=True))
            elif models and not sum(
                bool(own.gold or own.votes) for own in read_pairs(self.on, self.options)
            ):
                raise InputError(f"{self.on} has no labels. See --label and --votes.")

    def _metrics(self, runs: Sequence[Scored]) -> list[str]:
        shared = set.intersection(*(set(run.metrics) for run in runs))
        usual = next((names for names in _USUAL_METRICS if shared >= set(names)), None)
        if not (metrics := list(dict.fromkeys(self.metrics or usual or ()))):
            raise InputError("These runs have no metric in common.")
        for metric in metrics:
            if metric not in shared:
                raise InputError(f"Not every run has the metric {metric}.")
            if len({len(run.values(metric)) for run in runs}) > 1:
                raise InputError(f"The runs were scored on different items for {metric}.")
        return metrics

    def run(self) -> Iterator[str]:
        if self.grid:
            self.grid.train()
        if self.on is None:
            rows = {name: [*map(_on_dev, runs)] for name, runs in self._rows.items()}
            title = "dev, which chose each run's weights"
            if _have_other_dev([run for runs in rows.values() for run in runs]):
                logger.warning("Warning: the runs had different data, so their dev may differ too.")
        else:
            data = LabelledData(self.on, self.split, self.options)
            rows = {name: [_on(run, data) for run in runs] for name, runs in self._rows.items()}
            title = self.on.resolve().name + f", {self.split or 'test'}" * self.on.is_dir()
        metrics = self._metrics([run for runs in rows.values() for run in runs])
        comparison = {
            "data": title,
            "baseline": self._baseline,
            "metrics": metrics,
            "rows": summarise(rows, self._baseline, metrics),
        }
        if self.out:
            report.write_report(self.out, comparison)
            logger.info(
                "Wrote table.md, table.tex, runs.csv, plot.pdf and plot.png in %s", self.out
            )
        yield from [json.dumps(comparison)] if self.as_json else report.lines(comparison)
