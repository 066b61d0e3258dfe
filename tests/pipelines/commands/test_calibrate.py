import json
import shutil

import pytest

import rlnli
from rlnli.metrics.calibration import Calibration
from rlnli.saved.calibration import read_calibration
from rlnli.saved.models import recalibrate
from tests.helpers import FITTING, LABELS, TINY, toy_pairs, write_jsonl, write_pairs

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
    esim_run = shutil.copytree(esim_run, tmp_path / "sharp")
    recalibrate(esim_run, Calibration())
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
    unseen = toy_pairs(seed=3).remove_columns("votes").add_column("votes", [[0, 1]] * 48)
    data = write_votes(tmp_path / "yes.jsonl", unseen, "01")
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


def test_rows_of_train_and_repeats_are_no_evidence(cli, esim_run, tmp_path):
    trained, new = list(toy_pairs(96)), list(toy_pairs(45, seed=3))
    file, flags = tmp_path / "dev.jsonl", ["--accuracy", "0.95", "--out", tmp_path / "run"]
    log = cli("calibrate", esim_run, write_pairs(file, trained), *flags, status=2).err
    assert "trained on every labelled row" in log
    write_pairs(file, trained + new[:40] * 3)
    log = cli("calibrate", esim_run, file, *flags, status=2).err
    assert "Left out 96 of 216 rows" in log and "80 rows repeat" in log
    assert "at least 45 distinct labelled rows, if all are right, and there are 40" in log
    printed = cli("calibrate", esim_run, write_pairs(file, trained + new), *flags).out
    assert "Fitted on 45 rows" in printed
    assert read_calibration(tmp_path / "run" / "model").abstain_below == 0


def test_rows_of_train_do_not_move_the_temperature(cli, esim_run, data, tmp_path):
    sure = toy_pairs(96).map(lambda row: {"votes": [9 * (n == row["label"]) for n in range(3)]})
    mixed = write_votes(tmp_path / "mixed.jsonl", sure)
    mixed.write_text(mixed.read_text() + data.read_text())
    for file in (data, mixed):
        cli("calibrate", esim_run, file, "--out", tmp_path / file.stem)
    one, other = (read_calibration(tmp_path / file.stem / "model") for file in (data, mixed))
    assert one.temperature == pytest.approx(other.temperature, rel=1e-3)


def test_an_earlier_abstention_is_not_dropped_in_silence(cli, esim_run, data, tmp_path):
    run = tmp_path / "run"
    assert "dropped" not in cli("calibrate", esim_run, data, "--coverage", "0.5", "--out", run).err
    assert "earlier abstention below" in cli("calibrate", run, data).err
