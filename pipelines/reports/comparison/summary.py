"""Each row's mean and spread, and its tests against the baseline."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pipelines.reports.comparison.statistics import holm, paired_test


@dataclass(frozen=True)
class Scored:
    run: Path
    seed: int | None
    metrics: Mapping[str, float]
    by_item: Mapping[str, np.ndarray]  # Of the metrics that are means over items.

    def values(self, metric: str) -> np.ndarray:
        return self.by_item.get(metric, np.array([self.metrics[metric]]))


def _cell(runs: Sequence[Scored], metric: str) -> dict[str, Any]:
    values = [run.metrics[metric] for run in runs]
    deviation = float(np.std(values, ddof=1)) if len(values) > 1 else None
    return {"mean": float(np.mean(values)), "deviation": deviation, "values": values}


def summarise(
    rows: Mapping[str, Sequence[Scored]], baseline: str, metrics: Sequence[str]
) -> list[dict[str, Any]]:
    cells = {
        name: {metric: _cell(runs, metric) for metric in metrics} for name, runs in rows.items()
    }
    seeds = {name: [run.seed for run in runs] for name, runs in rows.items()}
    for metric in metrics:
        scores = {
            name: np.stack([run.values(metric) for run in runs]) for name, runs in rows.items()
        }
        tried = {
            name: paired_test(own, scores[baseline], same_seeds=seeds[name] == seeds[baseline])
            for name, own in scores.items()
            if name != baseline
        }
        tests = {name: test for name, test in tried.items() if test}
        corrected = holm([test.p for test in tests.values()])
        for (name, test), p in zip(tests.items(), corrected, strict=True):
            cells[name][metric]["difference"] = test._asdict() | {"p_holm": p}
    return [
        {
            "name": name,
            "runs": [str(run.run) for run in runs],
            "seeds": seeds[name],
            "metrics": cells[name],
        }
        for name, runs in rows.items()
    ]
