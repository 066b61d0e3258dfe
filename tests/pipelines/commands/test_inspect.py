import json
import shutil

import pytest

import rlnli
from rlnli.corpus.storage import open_corpus
from rlnli.models import ENSEMBLES, NETWORKS
from rlnli.models.config import config_schema
from rlnli.settings import describe_keys
from rlnli.tasks.pairs.training import PairClassification
from tests.helpers import LABELS, ROOT, TINY, toy_pairs

STORED = ROOT / "tests" / "stored"


@pytest.fixture
def inspect(cli):
    """Return the facts of --json, and the text for people with single spaces."""

    def run(path):
        text = " ".join(cli("inspect", path).out.split())
        return json.loads(cli("inspect", path, "--json").out), text

    return run


@pytest.mark.parametrize(
    ("path", "kind", "task", "shown"),
    [
        ("v1/out/corpus", "corpus", "nli", "Annotations pos (supplied), tree (supplied)"),
        ("v1/out/markers", "corpus", "nli", "label because 4 (50.0%)"),
        ("v2/out/annotated", "corpus", "nli", "srl (labeller)"),
        ("v2/out/roles", "corpus", "srl", "predicates 90 30"),
        ("v1/out/dman", "run", "nli", "Encoder marker, from out/encoder"),
        ("v1/out/dman/model", "model", "nli", "Parameters 987"),
        ("v2/out/srl", "run", "srl", "finished after 150 steps"),
        ("v2/out/him", "run", "nli", "Member 2 Kind run Model tree-esim"),
        ("v2/out/him/model", "ensemble", "nli", "Parameters 1,782"),
    ],
)
def test_what_earlier_releases_stored(inspect, path, kind, task, shown):
    facts, text = inspect(STORED / path)
    assert (facts["kind"], facts["task"]) == (kind, task)
    assert shown in text


def test_a_corpus_shows_its_own_rows_without_their_terminal_codes(cli, inspect, tmp_path):
    (tmp_path / "a.txt").write_text("Who ?\t\x1b[2JOwls\t1\nWho ?\tRain\t0\nWhy ?\tRain\t-\n")
    cli("prepare", "--task", "ranking", "--train", tmp_path / "a.txt", "--out", tmp_path / "c")
    facts, text = inspect(tmp_path / "c")
    rows = open_corpus(tmp_path / "c")["train"]
    assert [row["text_b"] for row in facts["examples"]] == list(rows["text_b"])
    assert [row["label"] for row in facts["examples"]] == ["relevant", "irrelevant", None]
    assert "questions 2 without a right answer 1" in text and "\x1b" not in text


def test_a_run_shows_its_epochs_and_only_the_settings_that_were_changed(inspect, tmp_path):
    settings = TINY | {"seed": 0, "optimizer.lr": 0.5}
    rlnli.train(toy_pairs(), model="esim", preset="paper", out=tmp_path, settings=settings)
    facts, text = inspect(tmp_path)
    changed = facts["changed_settings"]
    assert changed.keys() == settings.keys() - {"seed"}
    assert changed["model.hidden"] == {"value": 8, "preset": 300}
    assert (facts["finished"], facts["labels"], len(facts["epochs"])) == (True, LABELS, 2)
    assert text.count("kept") == 1 and "optimizer.lr=0.5 not 0.0004" in text
    assert inspect(tmp_path / "model")[0]["parameters"] == facts["parameters"]


@pytest.mark.parametrize("epochs_done", [0, 3])
def test_a_crashed_run_is_shown_as_it_was_last_saved(inspect, tmp_path, monkeypatch, epochs_done):
    batches = PairClassification.batches

    def crashing(task, epoch):
        if epoch == epochs_done and (tmp_path / "run.json").exists():
            raise KeyboardInterrupt
        return batches(task, epoch)

    monkeypatch.setattr(PairClassification, "batches", crashing)
    # At this rate the first epoch stays the best, so only the checkpoint knows of the others.
    settings = TINY | {"epochs": 5, "optimizer.lr": 1e-12}
    with pytest.raises(KeyboardInterrupt):
        rlnli.train(toy_pairs(), model="esim", out=tmp_path, settings=settings)
    facts, text = inspect(tmp_path)
    assert (facts["model"], facts["finished"], len(facts["epochs"])) == ("esim", False, epochs_done)
    assert "State not finished" in text


def test_what_cannot_be_inspected_gets_one_message(cli, tmp_path):
    assert "does not exist" in cli("inspect", tmp_path / "missing", status=2).err
    assert "Name a corpus, a run or a model" in cli("inspect", tmp_path, status=2).err
    run = shutil.copytree(STORED / "v1/out/esim", tmp_path / "run")
    (run / "run.json").write_text('{"format_version": 1}')
    assert "is damaged" in cli("inspect", run, status=2).err


def test_models_lists_every_model(cli):
    lines = dict(line.partition(" ")[::2] for line in cli("models").out.splitlines())
    assert lines.keys() == {*NETWORKS, *ENSEMBLES}
    assert "esim and tree-esim" in lines["him"]
    assert lines["esim"].strip() == NETWORKS["esim"].__doc__.splitlines()[0]
    assert "Did you mean 'esim'" in cli("models", "esmi", status=2).err


@pytest.mark.parametrize("name", [*NETWORKS, *ENSEMBLES])
def test_a_models_listing_has_every_key_with_both_presets(cli, name):
    source = ENSEMBLES.get(name, [name])[0]
    rows = [line.split(maxsplit=3) for line in cli("models", name).out.splitlines()[3:]]
    keys = describe_keys(config_schema(source))
    assert [(row[0], row[3]) for row in rows] == [(k, " ".join(text.split())) for k, text in keys]
    for column, preset in enumerate(("default", "paper"), start=1):
        listed = {row[0]: row[column] for row in rows}
        for key, value in NETWORKS[source].presets[preset].items():
            assert listed[key] == value or json.loads(listed[key]) == value
