import numpy as np
import pytest

from rlnli.metrics.labels import classification_report


def test_distribution_metrics_match_values_worked_by_hand():
    report = classification_report(
        np.array([[0.5, 0.3, 0.2]]), np.array([1]), np.array([[1, 3, 1]])
    )
    assert report.metrics["kl"] == pytest.approx(0.232630, abs=1e-6)
    assert report.metrics["jsd"] == pytest.approx(0.242264, abs=1e-6)


def test_rows_without_gold_are_skipped_and_never_index_the_last_label():
    probabilities = np.array([[0.95, 0.05, 0], [0.65, 0.35, 0], [0.38, 0.62, 0], [0, 0, 1]])
    votes = np.array([[1, 0, 0], [0, 1, 0], [0, 1, 0], [0, 0, 0]])
    report = classification_report(probabilities, np.array([0, 1, 1, -1]), votes)
    assert report.confusion.tolist() == [[1, 0, 0], [1, 1, 0], [0, 0, 0]]
    expected = {"n": 3, "skipped": 1, "accuracy": 2 / 3, "macro_f1": 2 / 3}
    expected["ece"] = (0.05 + abs(0.65 + 0.62 - 1)) / 3
    assert {name: report.metrics[name] for name in expected} == pytest.approx(expected)
