import json
import shutil

import pytest

import rlnli
from rlnli.saved_calibration import read_calibration
from tests.helpers import FITTING, LABELS, TINY, toy_pairs, write_jsonl

PAIR = [("The dog runs.", "A dog moves")]


def write_votes(path, data, labels=LABELS):
    votes = (dict(zip(labels, row["votes"], strict=False)) for row in data)
    rows = zip(data["text_a"], data["text_b"], votes, strict=True)
    return write_jsonl(path, [{"s1": a, "s2": b, "votes": own} for a, b, own in rows])


@pytest.fixture
def data(tmp_path):
    return write_votes(tmp_path / "votes.jsonl", toy_pairs(seed=3))


def scores(cli, run, data):
    return json.loads(cli("evaluate", run, data, "--json").out)


def test_a_temperature_softens_a_model_wherever_it_is_used(cli, esim_run, data, tmp_path):
    before, run = scores(cli, esim_run, data), tmp_path / "run"
    cli("calibrate", esim_run, data, "--out", run)
    after = scores(cli, run, data)
    assert after["kl"] < before["kl"] / 2 and after["accuracy"] == before["accuracy"]
    assert after["seen"]["dev"] == 48 and scores(cli, esim_run, data) == before
    cli("calibrate", run, data)
    assert scores(cli, run, data) == after
    cli("ensemble", run, esim_run, "--out", tmp_path / "both")
    soft, sharp, both = (
        rlnli.load(own).predict(PAIR)[0].probabilities["entailment"]
        for own in (shutil.copytree(run / "model", tmp_path / "moved"), esim_run, tmp_path / "both")
    )
    assert soft < 0.9 < sharp and both == pytest.approx((soft + sharp) / 2)
    cli("calibrate", tmp_path / "both", data)
    refusal = cli("ensemble", tmp_path / "both", run, "--out", tmp_path / "no", status=2)
    assert "temperature of its own" in refusal.err


def test_training_and_the_command_fit_the_same_temperature_under_each_prior(cli, data, tmp_path):
    fitted = []
    for keys, flags in [({"calibration_prior": 0}, ["--prior", "0"]), ({}, [])]:
        run, settings = tmp_path / str(len(keys)), TINY | FITTING | {"calibrate": "dev"} | keys
        rlnli.train(toy_pairs(), dev=toy_pairs(seed=3), model="esim", out=run, settings=settings)
        fitted.append(read_calibration(run / "model").temperature)
        cli("calibrate", run, data, *flags)
        assert read_calibration(run / "model").temperature == pytest.approx(fitted[-1], rel=1e-3)
    assert fitted[1] > 1.02 * fitted[0]


def test_a_model_abstains_on_the_share_that_was_asked(cli, esim_run, data, tmp_path):
    cli("calibrate", esim_run, data, "--coverage", "0.75", "--out", tmp_path / "run")
    lines = [json.loads(line) for line in cli("predict", tmp_path / "run", data).out.splitlines()]
    assert sum(line["abstain"] for line in lines) == 12
    assert scores(cli, tmp_path / "run", data)["answered"] == 0.75
    assert "abstain" not in cli("predict", esim_run, data).out


def test_a_threshold_decides_and_lasts_until_the_weights_change(cli, tmp_path):
    rows = toy_pairs().remove_columns(["label", "votes"])
    train, run = rows.add_column("label", [0, 0, 0, 1] * 12), tmp_path / "run"
    settings = TINY | {"task": "paraphrase", "max_steps": 2}
    rlnli.train(train, dev=train, model="esim", out=run, settings=settings)
    data = write_votes(tmp_path / "yes.jsonl", rows.add_column("votes", [[0, 1]] * 48), "01")
    cli("calibrate", run, data, "--threshold", "f1", "--keep-temperature")
    assert scores(cli, run, data)["f1"] == 1
    rlnli.train(train, dev=train, model="esim", out=run, settings=settings, resume=True)
    assert scores(cli, run, data)["f1"] == 1
    rlnli.train(train, dev=train, model="esim", out=run, resume=True)
    assert not (run / "model" / "calibration.json").exists()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--threshold f1", "between two labels"),
        ("--accuracy 90", "such as 0.9"),
        ("--prior nan", "from 0 up"),
    ],
)
def test_flags_that_do_not_fit_are_refused(cli, esim_run, data, flags, message):
    assert message in cli("calibrate", esim_run, data, *flags.split(), status=2).err
