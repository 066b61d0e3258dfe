import hashlib
import json
import shutil

import pytest
import yaml

import rlnli
from pipelines.recipes.recipe import BUILT_IN
from rlnli.tasks.pairs.training import PairClassification

QUICK = ["max_steps=3", "precision=fp32"]


def modified(folder):
    return {
        path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.name != "recipe.json"
    }


def test_the_demo_learns_and_a_second_run_does_nothing(cli, tmp_path):
    first = cli("run", "demo", "--out", tmp_path)
    assert first.out.splitlines()[-1] == f"See the curves with: tensorboard --logdir {tmp_path}"
    scores = json.loads((tmp_path / "scores.json").read_text())
    assert scores["accuracy"] > 0.75
    assert len((tmp_path / "predictions.jsonl").read_text().splitlines()) == scores["n"]
    prediction = rlnli.load(tmp_path / "dman").predict([("A dog runs.", "An animal moves.")])[0]
    assert prediction.label == "entailment"

    before = modified(tmp_path)
    assert cli("run", "demo", "--out", tmp_path).out == first.out
    assert (
        "seed was unset and is now 3"
        in cli("run", "demo", "--out", tmp_path, "seed=3", status=2).err
    )
    assert modified(tmp_path) == before

    shutil.rmtree(tmp_path / "encoder")
    assert "it used step encoder" in cli("run", "demo", "--out", tmp_path, status=2).err


def test_a_changed_data_file_is_not_taken_as_done(cli, tmp_path):
    pairs = shutil.copy(BUILT_IN / "sample" / "pairs.csv", tmp_path / "pairs.csv")
    (tmp_path / "r.yaml").write_text("steps: {corpus: {command: prepare, train: $here/pairs.csv}}")
    cli("run", tmp_path / "r.yaml", "--out", tmp_path / "out")
    pairs.write_text(pairs.read_text().replace("dog", "hog"))
    assert "has changed" in cli("run", tmp_path / "r.yaml", "--out", tmp_path / "out", status=2).err


def test_a_hidden_file_is_no_change_to_the_data(cli, tmp_path):
    books = shutil.copytree(BUILT_IN / "sample" / "prose", tmp_path / "books")
    (tmp_path / "r.yaml").write_text("steps: {markers: {command: mine, prose: $here/books}}")
    command = ("run", tmp_path / "r.yaml", "--out", tmp_path / "out")
    cli(*command)
    (books / ".DS_Store").write_text("view")
    assert "already done" in cli(*command).err

    # A record whose digest counts the hidden file still holds.
    parts = [hashlib.sha256(file.read_bytes()).digest() for file in sorted(books.iterdir())]
    record = json.loads((tmp_path / "out" / "recipe.json").read_text())
    digests = {"markers": {str(books): hashlib.sha256(b"".join(parts)).hexdigest()}}
    record = {"format_version": 1, "steps": record["steps"], "digests": digests}
    (tmp_path / "out" / "recipe.json").write_text(json.dumps(record))
    assert "already done" in cli(*command).err
    (books / "more.txt").write_text("More.")
    assert "has changed" in cli(*command, status=2).err


def test_an_interrupted_recipe_goes_on_where_it_stopped(cli, tmp_path):
    with pytest.MonkeyPatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(PairClassification, "evaluate", lambda *_: 1 / 0)
        cli("run", "demo", "--out", tmp_path, *QUICK)
    log = cli("run", "demo", "--out", tmp_path, *QUICK).err
    assert "markers: already done" in log and "Resuming after step 3" in log
    assert (tmp_path / "scores.json").exists()


def test_own_files_and_where_each_kind_of_key_goes(cli, tmp_path):
    vectors = tmp_path / "vectors.txt"
    vectors.write_text("dog 1 0\n")
    inputs = [f"train={BUILT_IN}/sample/pairs.csv", f"prose={BUILT_IN}/sample/prose"]
    keys = ["encoder.seed=2", "seed=1", "model.hidden=4", "markers.markers=but,so", *QUICK]
    log = cli("run", "dman", "--out", tmp_path / "out", *inputs, f"vectors={vectors}", *keys).err
    encoder, dman = (
        yaml.safe_load((tmp_path / "out" / step / "config.yaml").read_text())
        for step in ("encoder", "dman")
    )
    assert (encoder["seed"], dman["seed"]) == (2, 1)
    assert encoder["model"]["hidden"] != dman["model"]["hidden"] == 4
    assert rlnli.load(tmp_path / "out" / "encoder").labels == ["but", "so"]
    assert "No dev split: holding out" in log and "scores: skipped" in log


@pytest.mark.parametrize(
    ("key", "message"),
    [
        ("corpus=.", "not an input of this recipe"),
        ("epocs=1", "Did you mean 'epochs'"),
        ("model.hiden=1", "Step dman: Unknown key 'model.hiden'"),
        ("vectors=nowhere.txt", "nowhere.txt does not exist"),
        ("markers.prose=nowhere", "nowhere does not exist"),
        ("scores.data=nowhere", "nowhere does not exist"),
        ("markers.splt=1", "Did you mean 'split'"),
        ("markers.parser=maybe", "Invalid value for '--parser'"),
        ("markers.workers=0", "Invalid value for '--workers'"),
        ("dman.corpus=null", "Missing argument"),
        ("scores.model=nowhere", "nowhere does not exist"),
        ("markers.workers=many", "Invalid value for '--workers'"),
    ],
)
def test_a_fault_in_any_step_is_found_before_the_first_starts(cli, tmp_path, key, message):
    assert message in cli("run", "demo", "--out", tmp_path / "out", key, status=2).err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("step: {}", "steps: Field required"),
        ("steps: {a: {command: run}}", "unknown command 'run'"),
        ("steps: {../a: {command: mine}}", "one word"),
        ("steps: {a: {command: pretrain, corpus: $later}}", "$later is not known"),
        ("steps: {a: {command: mine, prose: ., out: elsewhere}}", "Unknown key 'out'"),
    ],
)
def test_a_bad_recipe_file_is_refused(cli, tmp_path, text, message):
    (tmp_path / "r.yaml").write_text(text)
    assert message in cli("run", tmp_path / "r.yaml", "--out", tmp_path / "out", status=2).err


def test_a_recipe_goes_on_when_the_source_of_an_init_has_no_model_yet(cli, tmp_path, monkeypatch):
    train = {"command": "train", "corpus": "$corpus", "model": "esim", "max_steps": 1}
    steps = {
        "corpus": {"command": "prepare", "train": str(BUILT_IN / "sample" / "pairs.csv")},
        "first": train | {"model.hidden": 4},
        "second": train | {"init": "$first"},
    }
    (tmp_path / "r.yaml").write_text(yaml.safe_dump({"steps": steps}, sort_keys=False))
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(PairClassification, "loss", lambda *_, **__: 1 / 0)
        cli("run", tmp_path / "r.yaml", "--out", tmp_path / "out")
    cli("run", tmp_path / "r.yaml", "--out", tmp_path / "out")
    assert yaml.safe_load((tmp_path / "out/second/config.yaml").read_text())["model"]["hidden"] == 4
