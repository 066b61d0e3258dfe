"""Training on the votes, choosing by them, and fitting a temperature to them."""

import json

import numpy as np
import pytest
from datasets import concatenate_datasets
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import rlnli
from rlnli.models.config import build_config
from rlnli.tasks.pairs import calibration_rows as choosing
from tests.helpers import FITTING, TINY, make_splits, toy_pairs

BRIER = TINY | {"objective.reward": "brier"}


def answers(model, data):
    predictions = model.predict(zip(data["text_a"], data["text_b"], strict=True))
    return np.array([list(own.probabilities.values()) for own in predictions])


def calibration_rows(splits, config):
    way = choosing.usual_calibration(splits, config)
    return choosing.calibration_rows(splits, config.model_copy(update={"calibrate": way}))


def metrics(run):
    return json.loads((run / "metrics.json").read_text())


def test_the_brier_reward_learns_the_shares_even_of_rows_with_no_majority(tmp_path):
    data = toy_pairs(96).map(
        lambda row: {"label": -1, "votes": [0, 2, 2]} if row["label"] == 2 else row
    )
    settings = BRIER | FITTING | {"calibrate": "none"}
    model = rlnli.train(data, dev=data, model="esim", out=tmp_path, settings=settings)
    expected = [[0.8, 0.2, 0], [0, 0.8, 0.2], [0, 0.5, 0.5]]
    np.testing.assert_allclose(answers(model, data.select(range(3))), expected, atol=0.06)
    assert metrics(tmp_path)["train_rows_without_gold"] == 32


def test_the_saved_model_scores_dev_as_its_run_says_and_the_lowest_kl_is_kept(tmp_path):
    dev, settings = toy_pairs(seed=1), FITTING | {"epochs": 5, "calibrate": "dev", "select": "kl"}
    model = rlnli.train(toy_pairs(), dev=dev, model="esim", out=tmp_path, settings=TINY | settings)
    shares, record = np.array(dev["votes"]) / 5, metrics(tmp_path)
    kl = (shares * np.log(np.maximum(shares, 1e-9) / answers(model, dev))).sum(axis=1).mean()
    by_epoch = [own["kl"] for own in record["epochs"]]
    assert kl == pytest.approx(record["dev"]["kl"], abs=1e-5)
    assert record["dev"]["kl"] == min(by_epoch) < max(by_epoch)
    assert record["dev"]["temperature"] != 1
    curves = EventAccumulator(str(tmp_path / "tensorboard")).Reload()
    assert curves.Scalars("dev/best_score")[-1].value == pytest.approx(min(by_epoch))


def test_a_sampled_capped_and_calibrated_run_resumes_exactly(tmp_path):
    settings = BRIER | {"objective.estimator": "sampled", "objective.max_votes": 3}
    settings |= {"calibrate": "held-out", "objective.vote_weighting": 0.5}
    data = toy_pairs()
    unbroken = rlnli.train(data, model="esim", out=tmp_path / "a", settings=settings)
    rlnli.train(data, model="esim", out=tmp_path / "b", settings=settings | {"max_steps": 7})
    resumed = rlnli.train(data, model="esim", out=tmp_path / "b", resume=True)
    assert (answers(resumed, data) == answers(unbroken, data)).all()


def test_the_temperature_comes_from_train_only_if_dev_is_much_less_disputed():
    chance = np.random.default_rng(0)

    def with_votes(n, dissent):
        def votes(row):
            return {
                "votes": np.roll(chance.multinomial(5, [1 - dissent, dissent, 0]), row["label"])
            }

        return toy_pairs(n, seed=n).map(votes)

    train, config = with_votes(2100, 0.25), build_config("esim", None, BRIER)
    alike = make_splits(train, with_votes(200, 0.25))
    assert calibration_rows(alike, config)[1] is alike.dev
    assert calibration_rows(alike, build_config("esim", None))[1] is alike.dev
    assert (
        calibration_rows(alike, build_config("esim", None, {"calibrate": "with-target"}))[1] is None
    )
    gold_alone = make_splits(train, toy_pairs().remove_columns("votes"))
    assert calibration_rows(gold_alone, build_config("esim", None))[1] is None
    rest, held = calibration_rows(make_splits(train, with_votes(200, 0.05)), config)
    assert (len(rest), len(held)) == (1890, 210)
    assert not set(rest["text_a"].to_pylist()) & set(held["text_a"].to_pylist())


def test_the_default_dman_is_saved_with_the_temperature_that_suits_the_votes_of_dev(tmp_path):
    dev = toy_pairs(seed=1)
    model = rlnli.train(toy_pairs(96), dev=dev, model="dman", out=tmp_path, settings=TINY | FITTING)
    # Gold labels alone would drive the top probability to 1, and four votes in five are for it.
    assert answers(model, dev).max(axis=1).mean() == pytest.approx(0.78, abs=0.12)


def test_dev_rows_that_are_trained_on_are_left_out_of_the_temperature():
    train, new, config = toy_pairs(), toy_pairs(9, seed=1), build_config("dman", None)
    dev = concatenate_datasets([train.take(5), new])
    _, rows = calibration_rows(make_splits(train, dev), config)
    assert rows["text_a"].to_pylist() == list(new["text_a"])
    assert calibration_rows(make_splits(train, train), config)[1] is None
