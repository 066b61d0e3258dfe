import json
import shutil
from pathlib import Path

import pytest
import yaml

from pipelines.commands import command_class
from pipelines.recipes.fingerprint import Fingerprinter, first_change
from pipelines.recipes.recipe import Step
from tests.helpers import ROOT, toy_pairs, write_pairs

QUICK = {"epochs": 1, "model.hidden": 2, "precision": "fp32"}
TRAIN = {"corpus": "corpus", "model": "esim"}


@pytest.fixture(autouse=True)
def _inside(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, text="{}"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def fingerprint(command, options):
    built = Step("step", command, options).build(command_class(command), Path("out"), {})
    return Fingerprinter(Path("out")).of(built)


@pytest.mark.parametrize(
    ("command", "options", "file"),
    [
        ("prepare", {"train": "a.csv", "exclude": ["b.csv", "x.csv"]}, "x.csv"),
        ("mine", {"prose": "."}, "x/new.txt"),
        ("mine", {"prose": "a", "parser": True}, "usual/en/pos.pt"),
        ("train", TRAIN, "corpus/train/data-00000-of-00001.arrow"),
        ("train", TRAIN | {"vectors": "x"}, "x"),
        ("train", TRAIN | {"config": "x"}, "x"),
        ("train", TRAIN | {"config": "settings.yaml"}, "named-there.txt"),
        ("train", TRAIN | {"encoder": "run"}, "run/model/weights.safetensors"),
        ("train", TRAIN | {"init": "run"}, "run/model/vocabulary.json"),
        ("train", TRAIN | {"model.backbone": "x"}, "x/tokenizer.json"),
        ("train", TRAIN | {"a.later.key": "x"}, "x"),
        ("teach", {"corpus": "corpus", "teacher": "hf:x"}, "x/model.safetensors"),
        ("evaluate", {"model": "run", "data": "corpus"}, "run/model/calibration.json"),
        ("predict", {"model": "run", "data": "corpus"}, "run/model/calibration.json"),
        ("annotate", {"data": "corpus", "with": "pos", "stanza": "x"}, "x/en/pos.pt"),
        ("annotate", {"data": "corpus", "with": "pos"}, "usual/en/pos.pt"),
        ("annotate", {"data": "corpus", "with": "srl"}, "run/model/weights.safetensors"),
        ("ensemble", {"runs": ["other", "run"]}, "run/model/weights.safetensors"),
        ("train-stanza", {"train": "a", "dev": "b", "trees_train": "x"}, "x"),
    ],
)
def test_whatever_a_step_reads_counts(command, options, file, monkeypatch):
    monkeypatch.setenv("RLNLI_STANZA", "usual")
    monkeypatch.setenv("RLNLI_LABELLER", "run")
    write("settings.yaml", "vectors: named-there.txt")
    for name in ("corpus/corpus.json", "run/model/model.json", file):
        write(name)
    before = fingerprint(command, options)
    write("out/recipe.json")
    assert first_change(before, fingerprint(command, options)) is None
    write(file, "{seed: 1}")
    assert first_change(before, fingerprint(command, options))


def test_what_a_step_does_not_read_does_not_count():
    write("corpus/corpus.json")
    write("run/model/model.json")
    options = TRAIN | {"encoder": "run", "epochs": 1}
    before = fingerprint("train", options)
    for name in ("corpus/train/cache-1.arrow", "run/model/README.md", "run/tensorboard/events"):
        write(name)
    write("esim/file")
    write("1/file")
    assert fingerprint("train", options) == before


def test_a_hub_models_revision_counts(monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    for commit in ("aa", "bb"):
        for folder in ("a--b", "google-bert--bert-base-uncased"):
            write(f"hub/models--{folder}/snapshots/{commit}/config.json")
            write(f"hub/models--{folder}/refs/main", commit)
        by_default = fingerprint("train", TRAIN | {"model": "transformer", "preset": "paper"})
        assert by_default == {"google-bert/bert-base-uncased": commit}
        assert fingerprint("teach", {"corpus": "c", "teacher": "a/b"}) == {"a/b": commit}


def test_a_recipe_refuses_each_changed_input_and_may_move(cli):
    write_pairs(Path("pairs.jsonl"), toy_pairs(30))
    write_pairs(Path("drop.jsonl"), toy_pairs(1))
    write("vectors.txt", "dog 1 0\n")
    corpus = {"command": "prepare", "train": "pairs.jsonl", "split": "60/20/20"}
    steps = {
        "corpus": corpus | {"exclude": "drop.jsonl", "encoding": {"train": "cp1252"}},
        "esim": {"command": "train", **TRAIN, **QUICK, "corpus": "$corpus"},
        "scores": {"command": "evaluate", "model": "$esim", "data": "$corpus"},
    }
    write("r.yaml", yaml.safe_dump({"steps": steps}, sort_keys=False))
    running = "run", "r.yaml", "vectors=vectors.txt", "--out"
    cli(*running, "first")
    Path("first").rename("out")
    for name, step in (("drop.jsonl", "corpus"), ("vectors.txt", "esim")):
        content = Path(name).read_text()
        write(name, content + "\n")
        assert f"Step {step}: {name} has changed" in cli(*running, "out", status=2).err
        write(name, content)
    assert cli(*running, "out").err.count("already done") == 3
    cli("calibrate", "out/esim", "out/corpus", "--coverage", "0.5")
    assert "Step scores: OUT/esim has changed" in cli(*running, "out", status=2).err


def test_a_recipe_of_version_1_goes_on_and_is_watched_from_then(cli, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / "tests/stored/v1", Path("v1")))
    assert cli("run", "recipe.yaml", "--out", "out").err.count("already done") == 5
    assert json.loads(Path("out/recipe.json").read_text())["format_version"] == 2
    write("vectors.txt", "dog 1 0\n")
    assert "vectors.txt has changed" in cli("run", "recipe.yaml", "--out", "out", status=2).err


def test_a_grid_refuses_other_vectors_but_not_a_moved_corpus(cli):
    pairs = write_pairs(Path("pairs.jsonl"), toy_pairs(30))
    cli("prepare", "--train", pairs, "--split", "60/20/20", "--out", "corpus")
    write("vectors.txt", "dog 1 0\n")
    keys = [f"{key}={value}" for key, value in (QUICK | {"vectors": "vectors.txt"}).items()]
    comparing = "compare", "--model", "esim", "--seeds", "1", "--out", "grid", *keys, "--train"
    cli(*comparing, "corpus")
    Path("corpus").rename("moved")
    assert "[1/1]" not in cli(*comparing, "moved").err
    write("vectors.txt", "dog 0 1\n")
    assert "another vectors.txt" in cli(*comparing, "moved", status=2).err
