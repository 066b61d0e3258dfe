"""Simulated dev sets, from models whose accuracy above any threshold is known."""

import re

import numpy as np
import pytest

from rlnli import InputError
from rlnli.metrics.accuracy_bound import cut_for_accuracy, fewest_rows

# The chance of a right answer at a confidence, which is uniform.
MODELS = {
    "usual": lambda confidence: 0.995 - 0.5 * (1 - confidence) ** 2.5,
    "just short": lambda confidence: np.full_like(confidence, 0.949),
    "worse when surest": lambda confidence: np.where(confidence > 0.9, 0.85, 0.96),
    "good at any confidence": lambda confidence: np.full_like(confidence, 0.975),
}


def simulate(model, n_rows, samples):
    """Return the share of samples whose threshold falls short of 0.95, and the mean coverage."""
    generator, short, coverage = np.random.default_rng(0), 0, 0
    for _ in range(samples):
        confidence = generator.random(n_rows)
        correct = generator.random(n_rows) < MODELS[model](confidence)
        try:
            least = cut_for_accuracy(confidence, correct, 0.95)
        except InputError:
            continue
        short += MODELS[model](np.linspace(least, 1, 500)).mean() < 0.95
        coverage += 1 - least
    return short / samples, coverage / samples


@pytest.mark.parametrize("model", ["usual", "just short", "worse when surest"])
@pytest.mark.parametrize("n_rows", [100, 1000])
def test_the_accuracy_holds_in_nine_of_ten_samples(model, n_rows):
    assert simulate(model, n_rows, 500)[0] <= 0.1


@pytest.mark.parametrize(("model", "possible"), [("usual", 0.63), ("good at any confidence", 1)])
def test_it_answers_most_of_what_it_could(model, possible):
    assert simulate(model, 2000, 100)[1] > 0.8 * possible


@pytest.mark.parametrize(("accuracy", "rows"), [(0.9, 22), (0.95, 45), (0.99, 230)])
def test_the_fewest_rows_suffice_if_all_are_right(accuracy, rows):
    assert accuracy**rows <= 0.1 < accuracy ** (rows - 1) and fewest_rows(accuracy) == rows
    for n_rows in range(rows, 5 * rows):
        assert cut_for_accuracy(np.linspace(0.5, 1, n_rows), np.ones(n_rows), accuracy) == 0
    with pytest.raises(InputError, match=f"at least {rows} "):
        cut_for_accuracy(np.ones(rows - 1), np.ones(rows - 1), accuracy)


def test_the_rows_that_a_refusal_asks_for_suffice():
    confidence, correct = np.ones(100), np.arange(100) >= 3
    with pytest.raises(InputError, match="97 are right") as refusal:
        cut_for_accuracy(confidence, correct, 0.95)
    times = int(re.search(r"about (\d+) rows", str(refusal.value))[1]) // 100 + 1
    assert cut_for_accuracy(confidence.repeat(times), correct.repeat(times), 0.95) == 0
    with pytest.raises(InputError, match=r"The most on these is 0\.970"):
        cut_for_accuracy(confidence, correct, 0.975)
    with pytest.raises(InputError, match="No number of rows"):
        cut_for_accuracy(confidence, correct, 1)
