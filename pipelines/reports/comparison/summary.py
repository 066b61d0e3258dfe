"""Each row's mean and spread, and its tests against the baseline."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pipelines.reports.comparison.statistics import holm, paired_test
from rlnli.errors import InputError
from rlnli.metrics.names import compared_metrics


@dataclass(frozen=True)
class Scored:
    run: Path | str
    seed: int | None
    metrics: Mapping[str, float]
    by_item: Mapping[str, np.ndarray]  # Of the metrics that are means over items.

    def values(self, metric: str) -> np.ndarray:
        return self.by_item.get(metric, np.array([self.metrics[metric]]))


def _cell(runs: Sequence[Scored], metric: str) -> dict[str, Any]:
    values = [run.metrics[metric] for run in runs]
    deviation = float(np.std(values, ddof=1)) if len(values) > 1 else None
    return {"mean": float(np.mean(values)), "deviation": deviation, "values": values}


def _columns(runs: Sequence[Scored], chosen: Sequence[str]) -> list[str]:
    shared = set.intersection(*(set(run.metrics) for run in runs))
    if not (metrics := list(dict.fromkeys(chosen or compared_metrics(shared)))):
        raise InputError("These runs have no metric in common.")
    for metric in metrics:
        if metric not in shared:
            raise InputError(f"Not every run has the metric {metric}.")
        if len({len(run.values(metric)) for run in runs}) > 1:
            raise InputError(f"The runs were scored on different items for {metric}.")
    return metrics


def summarise(
    rows: Mapping[str, Sequence[Scored]], baseline: str, chosen: Sequence[str]
) -> dict[str, Any]:
    """With no ``chosen`` metrics, take the usual ones among those that all runs have."""
    metrics = _columns([run for runs in rows.values() for run in runs], chosen)
    cells = {
        name: {metric: _cell(runs, metric) for metric in metrics} for name, runs in rows.items()
    }
    seeds = {name: [run.seed for run in runs] for name, runs in rows.items()}
    for metric in metrics:
        scores = {
            name: np.stack([run.values(metric) for run in runs]) for name, runs in rows.items()
        }
        tried = {
            name: paired_test(values, scores[baseline], same_seeds=seeds[name] == seeds[baseline])
            for name, values in scores.items()
            if name != baseline
        }
        tests = {name: test for name, test in tried.items() if test}
        corrected = holm([test.p for test in tests.values()])
        for (name, test), p in zip(tests.items(), corrected, strict=True):
            cells[name][metric]["difference"] = test._asdict() | {"p_holm": p}
    summaries = [
        {
            "name": name,
            "runs": [str(run.run) for run in runs],
            "seeds": seeds[name],
            "metrics": cells[name],
        }
        for name, runs in rows.items()
    ]
    return {"baseline": baseline, "metrics": metrics, "rows": summaries}
