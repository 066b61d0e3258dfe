import json
import shutil
from unittest.mock import Mock

import pytest
from datasets import ClassLabel

import rlnli
from rlnli.models.tree_esim import TreeEsim
from rlnli.training.updater import Updater
from tests.helpers import LABELS, TINY, build_model, toy_pairs, write_pairs

PAIRS = [("The dog runs.", "A dog sleeps"), ("Owls", ".")]


def mean(*runs):
    each = [rlnli.load(run).predict(PAIRS) for run in runs]
    return [
        pytest.approx(
            {label: sum(p.probabilities[label] for p in own) / len(own) for label in LABELS}
        )
        for own in zip(*each, strict=True)
    ]


def answers(run):
    return [prediction.probabilities for prediction in rlnli.load(run).predict(PAIRS)]


def train_him(out, **options):
    return rlnli.train(toy_pairs(), dev=toy_pairs(seed=1), model="him", out=out, **options)


@pytest.fixture(scope="module")
def him_run(tmp_path_factory):
    out = tmp_path_factory.mktemp("him")
    train_him(out, settings=TINY)
    return out


def test_the_paper_presets_have_the_published_parameter_counts():
    tree, esim = (build_model(name, preset="paper")[1] for name in ("tree-esim", "esim"))
    assert tree.count_parameters() == 3_423_903
    second_biases = 2 * 2 * 4 * 300
    assert tree.count_parameters() + esim.count_parameters() - second_biases == 7_750_206


def test_him_is_the_mean_of_members_that_train_as_they_would_alone(him_run, tmp_path):
    settings = TreeEsim.presets["default"] | TINY
    for name in ("esim", "tree-esim"):
        rlnli.train(
            toy_pairs(), dev=toy_pairs(seed=1), model=name, out=tmp_path / name, settings=settings
        )
        assert answers(him_run / "members" / name) == answers(tmp_path / name)
    assert answers(him_run) == mean(tmp_path / "esim", tmp_path / "tree-esim")
    held = {path.name for path in him_run.iterdir()}
    assert held >= {"model", "checkpoints", "tensorboard", "config.yaml", "metrics.json"}
    metrics = json.loads((him_run / "metrics.json").read_text())
    assert metrics["members"]["tree-esim"]["texts_without_parse"] == 192


def test_him_resumes_before_its_second_member_has_started(him_run, tmp_path):
    train_him(tmp_path, settings=TINY | {"max_steps": 4})
    for part in ("members", "checkpoints", "tensorboard"):
        shutil.rmtree(tmp_path / part / "tree-esim")
    with pytest.raises(rlnli.InputError, match=r"model\.hidden was 8"):
        train_him(tmp_path, settings={"model.hidden": 9}, resume=True)
    train_him(tmp_path, resume=True)
    assert answers(tmp_path) == answers(him_run)


def test_members_keep_the_same_settings_through_stops(him_run, tmp_path, monkeypatch):
    run = shutil.copytree(him_run, tmp_path / "run")
    with monkeypatch.context() as stopping, pytest.raises(KeyboardInterrupt):
        stopping.setattr(Updater, "update", Mock(side_effect=KeyboardInterrupt))
        train_him(run, settings={"epochs": 3}, resume=True)
    train_him(run, resume=True)
    members = json.loads((run / "metrics.json").read_text())["members"]
    assert [len(member["epochs"]) for member in members.values()] == [3, 3]


def test_a_member_is_not_overwritten_by_resuming_it_alone(him_run):
    with pytest.raises(rlnli.InputError, match="resumes with the whole run"):
        rlnli.train(toy_pairs(), model="esim", out=him_run / "members/esim", resume=True)


def test_a_refused_him_leaves_no_folder(tmp_path):
    with pytest.raises(rlnli.InputError, match="rlnli annotate"):
        train_him(tmp_path / "run", settings=TINY | {"embedder.srl": True})
    assert not (tmp_path / "run").exists()


def test_an_ensemble_matches_labels_by_name_nests_and_moves(cli, him_run, tmp_path):
    data = toy_pairs().remove_columns("votes").map(lambda row: {"label": 2 - row["label"]})
    data = data.cast_column("label", ClassLabel(names=LABELS[::-1]))
    rlnli.train(data, model="esim", out=tmp_path / "reversed", settings=TINY)
    expected = mean(him_run, tmp_path / "reversed")
    cli("ensemble", him_run, tmp_path / "reversed", "--out", tmp_path / "both")
    shutil.rmtree(tmp_path / "reversed")
    moved = shutil.move(tmp_path / "both" / "model", tmp_path / "moved")
    assert answers(moved) == expected
    pairs = write_pairs(tmp_path / "pairs.jsonl", toy_pairs(6))
    assert json.loads(cli("evaluate", moved, pairs, "--json").out)["n"] == 6


def test_labellers_form_an_ensemble_too(cli, labeller_run, tmp_path):
    cli("ensemble", labeller_run, labeller_run, "--out", tmp_path / "both")
    texts = ["The dog sees a fox and the soup is cold."]
    assert rlnli.load(tmp_path / "both").predict(texts) == rlnli.load(labeller_run).predict(texts)


def test_what_cannot_be_averaged_is_refused(cli, him_run, labeller_run, tmp_path):
    out = tmp_path / "out"
    assert "two or more" in cli("ensemble", him_run, "--out", out, status=2).err
    assert "the other for srl" in cli("ensemble", him_run, labeller_run, "--out", out, status=2).err
    inside = him_run / "model" / "more"
    assert "inside its member" in cli("ensemble", him_run, him_run, "--out", inside, status=2).err
    with pytest.raises(rlnli.InputError, match="holds an ensemble"):
        rlnli.train(toy_pairs(), model="dman", encoder=him_run, out=out)
    assert not out.exists()
