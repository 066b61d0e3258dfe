"""What ``rlnli.train`` takes, and what it does to a folder that holds a run."""

import json
import shutil

import pandas as pd
import pytest
import torch

import rlnli
from rlnli import InputError
from rlnli.saved.run_folder import RunFolder
from rlnli.tasks.pairs.training import PairClassification
from tests.helpers import LABELS, ROOT, TINY, TINY_LABELLER, make_splits, toy_pairs, toy_roles
from tests.span_helpers import toy_questions

QUICK = TINY | {"epochs": 1}


def row_per_vote():
    return pd.DataFrame(
        {"item": n, "premise": row["text_a"], "hypothesis": row["text_b"]}
        | {"annotator": f"person {who}", "label": LABELS[(row["label"] + (who == 2)) % 3]}
        for n, row in enumerate(toy_pairs(30))
        for who in range(3)
    )


def weights(run):
    return (run / "model" / "weights.safetensors").read_bytes()


def files(run):
    return {path: path.read_bytes() for path in run.rglob("*") if path.is_file()}


@pytest.fixture
def run(esim_run, tmp_path):
    return shutil.copytree(esim_run, tmp_path / "run")


def test_a_row_per_vote_trains_as_prepare_and_then_the_command_do(cli, tmp_path):
    row_per_vote().to_csv(tmp_path / "votes.csv", index=False)
    cli("prepare", "--train", tmp_path / "votes.csv", "--split", "80/20", "--out", tmp_path / "c")
    keys = [f"{key}={value}" for key, value in QUICK.items()]
    cli("train", tmp_path / "c", "--out", tmp_path / "shell", *keys)
    assert RunFolder(tmp_path / "shell").record().model == "dman"
    corpus = rlnli.prepare(row_per_vote(), split="80/20")
    ways = {
        "table": (row_per_vote(), {"split": "80/20"}),
        "corpus": (corpus, {}),
        "folder": (str(tmp_path / "c"), {}),
        "splits": (corpus["train"].filter(lambda _: True), {"dev": corpus["dev"]}),
    }
    for name, (data, keywords) in ways.items():
        model = rlnli.train(data, out=tmp_path / name, settings=QUICK, **keywords)
        assert (model.labels, weights(tmp_path / name)) == (LABELS, weights(tmp_path / "shell"))
    assert RunFolder(tmp_path / "table").read_metrics()["train_votes"] == 3 * len(corpus["train"])


def test_ballots_reach_training_and_leave_the_fingerprint_alone():
    data = rlnli.prepare(row_per_vote())["train"]
    splits = make_splits(data, data)
    ballots = splits.train["annotator_votes"]
    assert [(b["annotator"], b["label"]) for b in ballots[0].as_py()] == [
        ("person 0", 0),
        ("person 1", 0),
        ("person 2", 1),
    ]
    anonymous = data.remove_columns("annotator_votes")
    assert make_splits(anonymous, anonymous).fingerprint() == splits.fingerprint()


def test_each_task_has_a_default_model_and_refuses_the_others(tmp_path):
    spans = rlnli.prepare(toy_questions(), task="span")
    for data, settings, name in ((spans, TINY, "dcn"), (toy_roles(), TINY_LABELLER, "srl")):
        with pytest.raises(InputError, match=f"esim does not train on .* Use model='{name}'"):
            rlnli.train(data, model="esim", out=tmp_path / name)
        rlnli.train(data, out=tmp_path / name, settings=settings | {"max_steps": 1})
        assert RunFolder(tmp_path / name).record().model == name


@pytest.mark.parametrize("model", ["cafe", "him"])
def test_overwriting_gives_what_a_new_folder_gets_and_spares_other_files(run, tmp_path, model):
    (run / "notes.txt").write_text("mine")
    for out in (run, run, tmp_path / "new"):
        rlnli.train(toy_pairs(), model=model, out=out, settings=QUICK, overwrite=True)
    replaced, new = (
        {path.relative_to(out): data for path, data in files(out).items() if "safet" in path.suffix}
        for out in (run, tmp_path / "new")
    )
    assert replaced == new
    assert len(list(run.rglob("events.*"))) == len(list((tmp_path / "new").rglob("events.*")))
    assert (run / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("model", ["esim", "him"])
def test_overwriting_loses_nothing_to_a_fault(run, tmp_path, model):
    before = files(run)
    (tmp_path / "v.txt").write_text("florpish 1 0\n")
    faults = [
        ({"settings": {"epoch": 1}}, "Unknown key"),
        ({"settings": {"vectors": tmp_path / "v.txt"}}, "no vector for any word"),
        ({"settings": {"embedder.pos": True}}, "cannot be met"),
        ({"encoder": run / "model"}, "would delete"),
        ({"resume": True}, "not both"),
    ]
    for keywords, message in faults:
        with pytest.raises(InputError, match=message):
            rlnli.train(toy_pairs(), model=model, out=run, overwrite=True, **keywords)
    with RunFolder(run).locked(), pytest.raises(InputError, match="Another process"):
        rlnli.train(toy_pairs(), model=model, out=run, overwrite=True, settings=QUICK)
    assert files(run).items() >= before.items()


@pytest.mark.parametrize("name", ["model/thesis.txt", "run.json"])
def test_only_a_run_is_overwritten(tmp_path, name):
    (tmp_path / "model").mkdir()
    (tmp_path / name).write_text("{}")
    with pytest.raises(InputError, match=r"already exists|rlnli did not write it"):
        rlnli.train(toy_pairs(), out=tmp_path, settings=QUICK, overwrite=True)
    assert files(tmp_path) == {tmp_path / name: b"{}"}


def test_what_auto_came_to_is_stored_and_a_resumed_run_keeps_it(tmp_path, monkeypatch):
    rlnli.train(toy_pairs(), out=tmp_path, settings=TINY | {"max_steps": 2})
    settled = {"select": "accuracy", "calibrate": "dev", "objective.target": "gold"}
    settled |= {"embedder.pos": False, "embedder.ner": False, "embedder.encoder_tokens": True}
    settled |= {"embedder.encoder_apart": False}
    settled |= {"objective.estimator": "exact", "objective.samples": 4, "calibration_prior": 0.35}
    assert RunFolder(tmp_path).record().settled == settled
    monkeypatch.setattr("rlnli.tasks.pairs.training.usual_calibration", lambda *_: "none")
    rlnli.train(toy_pairs(), out=tmp_path, resume=True)
    assert "temperature" in RunFolder(tmp_path).results().dev


def test_a_tie_does_not_oust_the_weights_of_a_checkpoint_without_dev_loss(tmp_path, monkeypatch):
    out = shutil.copytree(ROOT / "tests/stored/v1/out", tmp_path / "out")
    kept = torch.load(out / "esim/checkpoints/last.pt")["progress"]["epochs"][0]
    before, real = weights(out / "esim"), PairClassification.evaluate

    def evaluate(workload, network):
        report = real(workload, network)
        report.metrics["accuracy"] = kept["accuracy"]
        return report

    monkeypatch.setattr(PairClassification, "evaluate", evaluate)
    rlnli.train(out / "corpus", out=out / "esim", resume=True, settings={"epochs": 2})
    metrics = json.loads((out / "esim/metrics.json").read_text())
    assert (metrics["steps"], metrics["best_step"], weights(out / "esim")) == (2, 1, before)


def test_a_run_on_raw_rows_resumes_with_its_own_order_of_labels(tmp_path):
    rlnli.train(row_per_vote(), out=tmp_path, labels=sorted(LABELS), settings=QUICK)
    model = rlnli.train(row_per_vote(), out=tmp_path, resume=True, settings={"epochs": 2})
    assert model.labels == sorted(LABELS) != LABELS


def test_a_run_that_read_bare_labels_without_votes_resumes(tmp_path):
    data = toy_pairs().remove_columns("votes")
    without_votes = rlnli.prepare(data)["train"].map(lambda _: {"votes": [0, 0, 0]})
    rlnli.train(without_votes, out=tmp_path, settings=TINY | {"max_steps": 1})
    with pytest.raises(InputError, match="other data"):
        rlnli.train(toy_pairs(), out=tmp_path, resume=True)
    rlnli.train(data, out=tmp_path, resume=True, settings={"max_steps": 2})
    assert RunFolder(tmp_path).results().steps == 2


@pytest.mark.parametrize("prepared", [False, True])
def test_an_overlap_is_reported_once(tmp_path, caplog, prepared):
    data = rlnli.prepare(toy_pairs())["train"] if prepared else toy_pairs()
    rlnli.train(data, dev=data, out=tmp_path, settings=TINY | {"max_steps": 1})
    assert caplog.text.count("dev overlaps train") == 1
