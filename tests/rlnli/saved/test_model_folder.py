"""A saved model stays whole, keeps its own calibration, and says what it is."""

import json
import os
import random
import shutil
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
import torch

import rlnli
from rlnli import InputError
from rlnli.data import tagging
from rlnli.metrics.calibration import Calibration, tempered
from rlnli.saved import ensembles as ensemble
from rlnli.saved import model_folder
from rlnli.saved.model_folder import copy_model, model_checksum, seal
from rlnli.saved.models import fingerprint, load_model, recalibrate, save_model
from rlnli.training.updater import Updater
from tests.helpers import ROOT, TINY, toy_pairs
from tests.rlnli.models.test_backbones import logits_alone
from tests.rlnli.models.test_transformer import answers, plainly, train

STORED = ROOT / "tests/stored"
PAIRS = [("The dog runs.", "A cat moves"), ("the cat", "dog")]
RULES = Calibration(temperature=3, abstain_below=0.5)


@pytest.fixture(scope="module")
def transformer_run(tiny_bert, tmp_path_factory):
    run = tmp_path_factory.mktemp("transformer")
    settings = {"model.backbone": tiny_bert, "max_steps": 1, "precision": "fp32"}
    rlnli.train(toy_pairs(), dev=toy_pairs(seed=1), model="transformer", out=run, settings=settings)
    return run


@pytest.fixture
def model(esim_run, tmp_path):
    return shutil.copytree(esim_run / "model", tmp_path / "model")


def identity(folder):
    return model_checksum(folder), fingerprint(load_model(folder)[1])


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def edit(file, change):
    record = json.loads(file.read_text())
    change(record)
    file.write_text(json.dumps(record))
    seal(file.parent)


@pytest.mark.parametrize("released", [False, True])
def test_transformers_gives_our_probabilities_and_our_network_never_changes(
    transformer_run, tmp_path, released
):
    source = STORED / "v4/teacher" if released else transformer_run
    folder = shutil.copytree(source / "model", tmp_path / "model")
    before, first = identity(folder), rlnli.load(folder)
    raw = tempered(answers(first, PAIRS), 1 / first.calibration.temperature)
    assert first.calibration.temperature != 1
    if not released:
        np.testing.assert_allclose(plainly(folder, PAIRS), answers(first, PAIRS), atol=1e-5)
    for temperature in (3, 0.7, 1):
        recalibrate(folder, Calibration(temperature=temperature))
        for actual in (plainly(folder, PAIRS), answers(rlnli.load(folder), PAIRS)):
            np.testing.assert_allclose(actual, tempered(raw, temperature), atol=1e-5)
        assert identity(folder) == before
    assert "divide the logits" not in (folder / "README.md").read_text()
    assert len({file.stat().st_mode for file in folder.glob("*.safetensors")}) == 1


def test_a_ranking_model_is_saved_with_one_logit(tiny_bert, tmp_path):
    data = toy_pairs().remove_columns(["label", "votes"]).add_column("label", [0, 1] * 24)
    train(tmp_path, tiny_bert, data, task="ranking", max_steps=2)
    for temperature in (None, 4):
        if temperature:
            recalibrate(tmp_path, Calibration(temperature=temperature))
        expected = answers(rlnli.load(tmp_path), PAIRS)[:, 1:]
        actual = logits_alone(tmp_path / "model", PAIRS).sigmoid()
        np.testing.assert_allclose(actual, expected, atol=1e-5)


def test_a_flipped_bit_or_a_lost_file_is_named(cli, model, transformer_run, tmp_path):
    recalibrate(model, RULES)
    cli("export", model, "--out", tmp_path / "export")
    cli("ensemble", model, transformer_run, "--out", tmp_path / "both")
    transformer = shutil.copytree(transformer_run / "model", tmp_path / "transformer")
    chance = random.Random(0)
    for folder in (model, transformer, tmp_path / "export", tmp_path / "both/model"):
        for file, content in sorted(contents(folder).items()):
            if file.name in ("README.md", "requirements.txt"):
                continue
            for _ in range(4):
                damaged = bytearray(content)
                damaged[chance.randrange(len(content))] ^= 1 << chance.randrange(8)
                file.write_bytes(damaged)
                with pytest.raises(InputError, match=file.name):
                    rlnli.load(folder)
            file.unlink()
            with pytest.raises(InputError, match=f"{file.name}|holds no trained model"):
                rlnli.load(folder)
            file.write_bytes(content)
        (folder / "README.md").write_text("My own card")
        assert rlnli.load(folder).predict(PAIRS)


@pytest.mark.parametrize("target", ["new", "released"])
def test_a_copied_calibration_is_refused(model, transformer_run, tmp_path, target):
    recalibrate(model, Calibration())
    if target == "released":
        model = shutil.copytree(STORED / "v1/out/esim/model", tmp_path / "old")
    shutil.copy(transformer_run / "model/calibration.json", model)
    with pytest.raises(InputError, match="fitted to other weights"):
        rlnli.load(model)


def test_a_calibration_for_weights_that_have_been_replaced_is_refused(model, encoder_run):
    before = contents(model)
    with pytest.raises(InputError, match="got other weights"):
        recalibrate(model, RULES, fitted_on=model_checksum(encoder_run))
    with model_folder.revising(model), pytest.raises(InputError, match="Another process"):
        recalibrate(model, RULES)
    assert contents(model) == before


def test_at_every_rename_of_a_calibration_the_model_is_old_or_new(
    transformer_run, tmp_path, monkeypatch
):
    run, moments = shutil.copytree(transformer_run, tmp_path / "run"), []
    (run / "model/LICENCE").write_text("mine")
    old = rlnli.load(run).calibration

    def keeping(move):
        def kept(*arguments):
            moments.append(shutil.copytree(run, tmp_path / str(len(moments))))
            move(*arguments)

        return kept

    with monkeypatch.context() as patch:
        for name in ("rename", "replace"):
            patch.setattr(os, name, keeping(getattr(os, name)))
        recalibrate(run, RULES)
    assert any(not (moment / "model").exists() for moment in moments)
    for moment, expected in [*((moment, old) for moment in moments), (run, RULES)]:
        files, loaded = contents(moment), rlnli.load(moment)
        assert loaded.calibration == expected and contents(moment) == files
        outside = plainly(model_folder.find_model(moment), PAIRS)
        np.testing.assert_allclose(outside, answers(loaded, PAIRS), atol=1e-5)
    assert (run / "model/LICENCE").read_text() == "mine"


def test_a_reader_starts_again_when_the_folder_is_replaced(model, encoder_run, monkeypatch):
    recalibrate(model, RULES)
    read, others = ensemble.read_description, [encoder_run]

    def overtaken(folder):
        if others:
            copy_model(others.pop(), model)
        return read(folder)

    monkeypatch.setattr(ensemble, "read_description", overtaken)
    loaded = rlnli.load(model)
    assert loaded.scorers[0].name == "marker"
    assert loaded.calibration == rlnli.load(encoder_run).calibration


def test_the_working_directory_is_calibrated_where_it_is(model, monkeypatch):
    monkeypatch.chdir(model)
    for calibration in (RULES, Calibration()):
        recalibrate(Path(), calibration)
        assert rlnli.load(".").calibration == calibration


@pytest.mark.parametrize("name", ["esim", "him"])
def test_resuming_keeps_a_calibration_or_says_that_it_is_dropped(tmp_path, caplog, name):
    def go(steps):
        settings = TINY | {"max_steps": steps}
        return rlnli.train(toy_pairs(), model=name, out=tmp_path, settings=settings, resume=True)

    go(1)
    recalibrate(tmp_path, RULES)
    checksum = model_checksum(tmp_path)
    assert go(1).calibration == RULES and model_checksum(tmp_path) == checksum
    assert "is dropped" not in caplog.text
    assert go(2).calibration.abstain_below is None
    assert caplog.text.count("abstain_below 0.5) is dropped") == 1
    assert "unfinished" not in caplog.text and not list(tmp_path.rglob("UNFINISHED"))


def test_an_ensemble_says_which_thresholds_it_drops(cli, model, esim_run, tmp_path):
    recalibrate(model, RULES)
    assert "abstain_below 0.5" in cli("ensemble", model, esim_run, "--out", tmp_path / "both").err


def test_an_unfinished_run_says_so_wherever_it_goes(cli, esim_run, tmp_path, monkeypatch, caplog):
    run, update = tmp_path / "run", Updater.update

    def until_saved(*arguments):
        if (run / "model/model.json").exists():
            raise KeyboardInterrupt
        return update(*arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Updater, "update", until_saved)
        rlnli.train(toy_pairs(), model="esim", out=run, settings=TINY | {"epochs": 2})
    copy = shutil.copytree(run / "model", tmp_path / "copy")
    for use in ("init", "encoder"):
        caplog.clear()
        settings = TINY | {"max_steps": 1}
        rlnli.train(toy_pairs(), model="esim", out=tmp_path / use, settings=settings, **{use: copy})
        assert "unfinished run" in caplog.text
    assert "unfinished run" in cli("export", copy, "--out", tmp_path / "export").err
    assert "unfinished run" in cli("ensemble", run, esim_run, "--out", tmp_path / "both").err
    for folder in (copy, tmp_path / "export", tmp_path / "both/model"):
        assert "unfinished run" in cli("predict", folder, "--premise=a", "--hypothesis=b").err
        assert "**Unfinished.**" in (folder / "README.md").read_text()
    rlnli.train(toy_pairs(), model="esim", out=run, resume=True)
    assert "unfinished" not in cli("predict", run, "--premise=a", "--hypothesis=b").err
    assert "Unfinished" not in (run / "model/README.md").read_text()


def test_a_copy_of_a_released_run_learns_that_it_is_unfinished(tmp_path, caplog):
    run = shutil.copytree(STORED / "v1/out/esim", tmp_path / "run")
    (run / "metrics.json").write_text('{"finished": false}')
    copy_model(run, tmp_path / "copy")
    rlnli.load(tmp_path / "copy")
    assert "copy is from an unfinished run" in caplog.text


def test_links_lead_no_copy_and_no_write_out_of_a_folder(model, tmp_path):
    (secret := tmp_path / "secret").write_text("mine")
    for name in ("notes.txt", "README.md", ".calibration.json.partial"):
        (model / name).unlink(missing_ok=True)
        (model / name).symlink_to(secret)
    with pytest.raises(InputError, match="leads out of"):
        copy_model(model, tmp_path / "copy")
    recalibrate(model, RULES)
    assert secret.read_text() == "mine" and (model / "notes.txt").is_symlink()
    (run := tmp_path / "run").mkdir()
    (run / "model").symlink_to(model)
    with pytest.raises(InputError, match="leads out of"):
        recalibrate(run, Calibration())
    assert rlnli.load(run).calibration == RULES


def test_a_snapshot_in_the_hubs_cache_is_copied(model, tmp_path):
    (snapshot := tmp_path / "models--me--mine/snapshots/abc").mkdir(parents=True)
    for file in shutil.move(model, snapshot.parents[1] / "blobs").iterdir():
        (snapshot / file.name).symlink_to(f"../../blobs/{file.name}")
    copy_model(snapshot, tmp_path / "copy")
    assert identity(tmp_path / "copy") == identity(snapshot)


@pytest.mark.parametrize(
    ("source", "file", "key"),
    [
        ("v1/out/esim", "model.json", "model.hidden"),
        ("v1/out/dman", "model.json", "encoder.embedder.width"),
        ("v3/out/san", "model.json", "model.steps"),
        ("v2/out/him", "model.json", "members"),
        ("v4/teacher", "config.json", "intermediate_size"),
        ("v4/teacher", "config.json", "num_hidden_layers"),
    ],
)
def test_a_size_that_no_machine_holds_is_refused(tmp_path, source, file, key):
    def change(record):
        *sections, last = key.split(".")
        for section in sections:
            record = record[section]
        record[last] = 10**8

    folder = shutil.copytree(STORED / source / "model", tmp_path / "model")
    edit(folder / file, change)
    with pytest.raises(InputError, match="damaged"):
        rlnli.load(folder)


def test_weights_that_are_not_finite_are_refused(tmp_path):
    from safetensors.torch import load, save_file

    file = shutil.copytree(STORED / "v1/out/esim/model", tmp_path / "m") / "weights.safetensors"
    weights = load(file.read_bytes())
    weights["embedder.words.table"][-1] = torch.nan
    save_file(weights, file)
    with pytest.raises(InputError, match=r"weights\.safetensors is damaged"):
        rlnli.load(file.parent)


def test_the_device_reaches_the_annotators(monkeypatch):
    reopen = Mock(side_effect=InputError("opened"))
    points = {name: Mock(load=lambda: reopen) for name in ("stanza", "labeller")}
    monkeypatch.setattr(tagging, "entry_points", lambda **_: points)
    with pytest.raises(InputError, match="opened"):
        rlnli.load(STORED / "v2/out/him", device="cpu").predict(PAIRS)
    assert reopen.call_args.args[2] == "cpu"


def test_the_label_shares_are_the_mean_over_training_rows(cli, esim_run, tmp_path):
    rows = [np.array(row["votes"]) for row in toy_pairs(96)]
    expected = np.mean([votes / votes.sum() for votes in rows], axis=0)
    cli("export", esim_run, "--out", tmp_path / "export")
    for folder in (esim_run, tmp_path / "export"):
        np.testing.assert_allclose(rlnli.load(folder).scorers[0].label_shares, expected)
    assert rlnli.load(STORED / "v4/export").scorers[0].label_shares is None


def test_a_released_model_keeps_its_checksum_and_calibration_while_its_weights_stay(tmp_path):
    run = shutil.copytree(STORED / "v1/out/dman", tmp_path / "run")
    recalibrate(run, RULES)
    blueprint, network = load_model(run)
    assert save_model(run / "model", blueprint, network.state_dict(), "A new card") is None
    assert rlnli.load(run).calibration == RULES
    # As the last release computed them.
    assert model_checksum(run).startswith("200ea252ed233bdf")
    assert model_checksum(STORED / "v2/out/him").startswith("5caf886e465d4390")
    assert model_checksum(STORED / "v4/teacher").startswith("c11d42ba59d9182d")


def test_endless_layers_are_refused(tmp_path):
    rlnli.train(toy_pairs(), model="drcn", out=tmp_path, settings=TINY | {"max_steps": 1})
    edit(tmp_path / "model/model.json", lambda record: record["model"].update(layers=10**8))
    with pytest.raises(InputError, match="far more layers"):
        rlnli.load(tmp_path)


@pytest.mark.parametrize("kind", ["transformer", "contextual"])
def test_a_model_of_format_4_goes_on_reading_two_pieces_less(tiny_bert, tmp_path, kind):
    def go(steps):
        name, settings = "esim", TINY | {"embedder.contextual": tiny_bert}
        if kind == "transformer":
            name, settings = kind, {"model.backbone": tiny_bert, "precision": "fp32"}
        settings = settings | {"max_steps": steps}
        rlnli.train(toy_pairs(), model=name, out=tmp_path, settings=settings, resume=True)

    def positions():
        blueprint, _ = load_model(tmp_path)
        encoder = blueprint.contextual
        return 32 - encoder.record.unused_positions if encoder else blueprint.max_length

    def as_released(record):
        del record["label_shares"]
        record["format_version"] = 4
        if kind == "transformer":
            record["max_length"] = 30
        else:
            del record["contextual"]["unused_positions"]

    go(1)
    assert positions() == 32
    edit(tmp_path / "model/model.json", as_released)
    assert positions() == 30
    go(2)
    assert positions() == 30
