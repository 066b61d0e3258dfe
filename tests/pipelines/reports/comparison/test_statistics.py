from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from pipelines.reports.comparison import report
from pipelines.reports.comparison.statistics import holm, paired_test
from pipelines.reports.comparison.summary import Scored, summarise


@pytest.mark.parametrize(
    ("shape", "same_seeds"), [((1, 30), True), ((1, 30), False), ((4, 1), True), ((4, 1), False)]
)
def test_with_one_source_of_noise_it_is_the_usual_t_test(shape, same_seeds):
    ours, theirs = np.random.default_rng(0).normal(size=(2, *shape))
    expected = stats.ttest_rel(ours.ravel(), theirs.ravel())
    if shape[0] > 1 and not same_seeds:
        expected = stats.ttest_ind(ours.ravel(), theirs.ravel(), equal_var=False)
    actual = paired_test(ours, theirs, same_seeds=same_seeds)
    assert actual.p == pytest.approx(expected.pvalue)
    assert actual.interval == pytest.approx(tuple(expected.confidence_interval()))


def test_lucky_seeds_are_not_taken_for_a_difference():
    chance = np.random.default_rng(0)

    def false_alarms(shift):
        def runs():
            return (
                chance.normal(size=(3, 1)) + chance.normal(size=200) + chance.normal(size=(3, 200))
            )

        return np.mean(
            [paired_test(runs() + shift, runs(), same_seeds=True).p < 0.05 for _ in range(300)]
        )

    assert false_alarms(0) < 0.09 and false_alarms(6) > 0.8


def test_holms_correction():
    assert holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])
    assert holm([]) == []


def test_one_run_has_no_spread_and_names_stay_text(tmp_path):
    name = r"=1+1 50% $\input{x}$ <b>"
    runs = [Scored(Path("r"), n, {"accuracy": own}, {}) for n, own in enumerate([0.8, 0.82, 0.84])]
    rows = summarise({"three": runs, name: runs[:1]}, "three", ["accuracy"])["rows"]
    comparison = {"data": "d", "baseline": "three", "metrics": ["accuracy"], "rows": rows}
    lines = list(report.lines(comparison))
    assert lines[1].split() == ["three", "3", "0.820", "±", "0.020"] and lines[2].endswith("0.800")
    report.write_report(tmp_path, comparison)
    assert "\n'=1+1" in (tmp_path / "runs.csv").read_text()
    assert r"50\% \$\textbackslash{}input\{x\}\$" in (tmp_path / "table.tex").read_text()
    assert "<b>" not in (tmp_path / "table.md").read_text()
