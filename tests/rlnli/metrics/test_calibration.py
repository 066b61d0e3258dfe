import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rlnli.metrics import calibration

ROWS = st.lists(st.tuples(st.sampled_from([0.1, 0.3, 0.6, 0.9]), st.booleans()), min_size=1)
GRID = np.linspace(0, 1, 21) + 0.01


@pytest.mark.parametrize("temperature", [0.5, 1, 3])
def test_the_fit_finds_the_temperature_that_made_the_votes(temperature):
    logits = np.random.default_rng(0).normal(size=(50, 3))
    p, q = (
        np.exp(own) / np.exp(own).sum(1, keepdims=True) for own in (logits, logits / temperature)
    )
    assert calibration.fit_temperature(p, 5 * q, 0) == pytest.approx(temperature, rel=1e-3)
    np.testing.assert_allclose(calibration.tempered(p, temperature), q)


def test_a_probability_of_zero_stays_finite():
    p = np.array([[1.0, 0.0]])
    assert np.isfinite(calibration.tempered(p, calibration.fit_temperature(p, p[:, ::-1], 0))).all()


@given(ROWS, st.sampled_from(["f1", "accuracy"]))
def test_no_threshold_beats_the_fitted_one(rows, metric):
    scores, positive = map(np.array, zip(*rows, strict=True))

    def merit(threshold):
        said = scores >= threshold
        if metric == "accuracy":
            return np.mean(said == positive)
        return 2 * (said & positive).sum() / max(said.sum() + positive.sum(), 1)

    assert merit(calibration.fit_threshold(scores, positive, metric)) == max(map(merit, GRID))


@given(ROWS, st.sampled_from([0.3, 0.5, 0.8, 1]))
def test_abstaining_answers_as_few_rows_as_asked(rows, share):
    confidence = np.array([score for score, _ in rows])
    choices = [own for threshold in GRID if (own := confidence >= threshold).any()]
    answered = confidence >= calibration.cut_for_coverage(confidence, share)
    assert answered.sum() == min(own.sum() for own in choices if own.mean() >= share)


@pytest.mark.parametrize(
    ("votes", "prior", "expected"),
    [
        ([[5, 0]], 1, 5.5 / 6),
        ([[4, 1], [0, 0]], 0, 0.8),
        ([[1, 0], [1, 0], [1, 0], [0, 1]], 1, 0.75),
    ],
)
def test_the_prior_is_spread_over_the_labels_of_rows_with_several_votes(votes, prior, expected):
    p = np.tile([0.99, 0.01], (len(votes), 1))
    temperature = calibration.fit_temperature(p, np.array(votes), prior)
    assert calibration.tempered(p, temperature)[0, 0] == pytest.approx(expected, abs=1e-4)


def test_a_temperature_is_fitted_before_labels_are_added_up():
    p = np.random.default_rng(0).dirichlet(np.ones(3), 50)
    merge = np.array([[1, 0], [0, 1], [0, 1]])
    votes = 5 * calibration.tempered(p, 3) @ merge
    assert calibration.fit_temperature(p, votes, 0, merge) == pytest.approx(3, rel=1e-3)


def test_the_usual_prior_leaves_a_well_calibrated_model_of_other_labels_as_it_is():
    chance = np.random.default_rng(0)
    truth = chance.dirichlet([0.15, 0.6], size=3000)
    votes = chance.multinomial(3, truth)
    prior = calibration.usual_prior(["abusive", "fine"], len(votes))
    assert calibration.fit_temperature(truth, votes, prior) == pytest.approx(1, abs=0.1)
    assert (
        calibration.usual_prior(["abusive", "fine"], 5)
        == calibration.usual_prior(["E", "N", "C"], 3000)
        == 0.35
    )
    assert calibration.fit_temperature(truth, votes, 0.35) > 1.3
