import copy
import json
import os
import random
import shutil
import subprocess
import sys
from importlib import metadata

import numpy as np
import onnx
import pytest
import torch
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import rlnli
from rlnli.data.records import pair_table
from rlnli.export import writing
from rlnli.export.writing import write_export
from rlnli.metrics.calibration import Calibration
from rlnli.models.esim import Esim
from rlnli.saved.ensembles import Member
from rlnli.saved.model_folder import seal
from rlnli.saved.models import recalibrate
from rlnli.tasks.pairs.predictor import Predictor
from rlnli.tasks.pairs.scorer import NetworkScorer
from tests.helpers import ROOT, TINY, build_model, toy_pairs, with_tags, write_pairs

STORED_CORPUS = ROOT / "tests/stored/v1/out/corpus"
MATCHERS = ["esim", "dman", "drcn", "san", "cafe", "csran", "csran-highway", "mwan", "marker"]
WITHOUT_TORCH = """
import os, sys
from importlib.machinery import PathFinder
absent, find = os.environ["ABSENT"].split(), PathFinder.find_spec
PathFinder.find_spec = lambda name, *rest: None if name in absent else find(name, *rest)
from pipelines.cli import main
for model in sys.argv[2:]:
    try:
        main(["predict", model, sys.argv[1]])
    except SystemExit as stop:
        print(stop.code)
main(["check", sys.argv[1], "--model", sys.argv[2]])
"""


def modules_beyond(requirements):
    """List the installed modules that a new environment with these requirements would lack."""
    wanted, waiting = {"rlnli"}, list(map(Requirement, requirements))
    while waiting:
        own = waiting.pop()
        name = canonicalize_name(own.name)
        if name not in wanted and (not own.marker or own.marker.evaluate({"extra": ""})):
            wanted.add(name)
            waiting += map(Requirement, metadata.requires(name) or [])
    owners = metadata.packages_distributions().items()
    return [module for module, own in owners if not wanted & set(map(canonicalize_name, own))]


def random_pairs(n, seed=0):
    chance, words = (
        random.Random(seed),
        ["The", "dog", "cat", "runs", "Runs", "hunting", "florpish", "é", "[SEP]", "."],
    )
    return [
        [" ".join(chance.choices(words, k=chance.randrange(20))) for _ in "ab"] for _ in range(n)
    ]


def probabilities(model, pairs):
    return model.probabilities(pair_table(pairs))


def assert_answers_alike(exported, model, tolerance=1e-5):
    assert (exported.labels, exported.task) == (model.labels, model.task)
    for pairs in (random_pairs(1, seed=1), random_pairs(37), [("", "")]):
        expected = probabilities(model, pairs)
        assert probabilities(exported, pairs) == pytest.approx(expected, abs=tolerance)
    assert exported.predict([]) == []


def untrained(name, settings=None, **options):
    blueprint, network = build_model(name, settings, **options)
    with torch.no_grad():  # Some weights start at zero, where a wrong graph would not show.
        for parameter in network.parameters():
            parameter.add_(0.2 * torch.randn_like(parameter))
    return Predictor([NetworkScorer(Member(blueprint, network, 1.0))])


@pytest.fixture(scope="module")
def transformer_run(tiny_bert, tmp_path_factory):
    out = tmp_path_factory.mktemp("transformer")
    settings = {"model.backbone": tiny_bert, "model.symmetric": True, "epochs": 1}
    rlnli.train(toy_pairs(), model="transformer", out=out, settings=settings)
    return out


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        *((name, {}) for name in MATCHERS),
        ("esim", {"model.symmetric": True, "embedder.similarity": True, "max_length": 5}),
        ("dman", {"embedder.character_model": "bilstm"}),
        ("mwan", {"model.share_inside": False, "embedder.character_model": "three-cnn"}),
    ],
)
def test_a_matchers_graph_answers_as_torch_does_on_any_shape(tmp_path, name, settings):
    model = untrained(name, settings)
    write_export(tmp_path, model, None, int8=False)
    assert_answers_alike(rlnli.load(tmp_path), model, tolerance=1e-4)


@pytest.mark.parametrize("name", MATCHERS)
def test_int8_only_rounds(tmp_path, name, encoder_run):
    encoder = encoder_run if name == "dman" else None
    model, pairs = untrained(name, {"model.hidden": 16}, encoder=encoder), random_pairs(37)
    write_export(tmp_path, model, None, int8=True)
    exact, rounded = (np.log(probabilities(own, pairs)) for own in (model, rlnli.load(tmp_path)))
    assert 0 < np.abs(rounded - exact).mean() < 0.2 * exact.std(axis=0).mean()


@pytest.mark.parametrize("source", ["encoder_run", "esim_run"])
def test_a_transferred_encoder_comes_along(tmp_path, request, source):
    model = untrained("dman", encoder=request.getfixturevalue(source))
    write_export(tmp_path, model, None, int8=False)
    assert_answers_alike(rlnli.load(tmp_path), model)


def test_batches_on_several_threads_keep_their_rows(tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    model, pairs = untrained("esim"), random_pairs(300)
    write_export(tmp_path, model, None, int8=False)
    expected = probabilities(model, pairs)
    assert probabilities(rlnli.load(tmp_path), pairs) == pytest.approx(expected, abs=1e-5)


def test_a_tagged_model_keeps_its_annotator(tmp_path, annotators, caplog):
    model = untrained("esim", {"embedder.pos": True}, data=with_tags(toy_pairs(), "pos"))
    write_export(tmp_path, model, None, int8=False)
    assert "still needs the annotator" in caplog.text
    assert_answers_alike(rlnli.load(tmp_path), model)


def test_an_ensemble_keeps_its_temperatures_and_thresholds(
    cli, esim_run, transformer_run, tmp_path
):
    warm = shutil.copytree(esim_run, tmp_path / "warm")
    recalibrate(warm / "model", Calibration(temperature=3))
    cli("ensemble", warm, transformer_run, "--out", tmp_path / "both")
    recalibrate(tmp_path / "both/model", Calibration(temperature=0.5, abstain_below=0.6))
    cli("export", tmp_path / "both", "--out", tmp_path / "export")
    exported, model = (rlnli.load(tmp_path / name) for name in ("export", "both"))
    assert_answers_alike(exported, model)
    one, other = ([p.abstain for p in own.predict(random_pairs(37))] for own in (exported, model))
    assert one == other and set(one) == {True, False}


def test_int8_is_smaller_and_reports_what_evaluate_finds(cli, tmp_path):
    run, data = tmp_path / "run", write_pairs(tmp_path / "pairs.jsonl", toy_pairs(seed=3))
    (tmp_path / "v.txt").write_text("dog 1 0.3\nmoves 0 1\nhunts -1 0.5\nsleeps 0.2 -1\n")
    settings = TINY | {"model.hidden": 64, "vectors": tmp_path / "v.txt"}
    rlnli.train(toy_pairs(), model="esim", out=run, settings=settings)
    cli("export", run, "--out", tmp_path / "float")
    report = cli("export", run, data, "--int8", "--out", tmp_path / "int8").out
    large, small = ((tmp_path / own / "model.onnx").stat().st_size for own in ("float", "int8"))
    assert small < 0.6 * large
    weights = onnx.load(tmp_path / "int8/model.onnx").graph.initializer
    assert {own.data_type for own in weights if "classify" in own.name} == {onnx.TensorProto.FLOAT}
    before, after = (
        json.loads(cli("evaluate", own, data, "--json").out) for own in (run, tmp_path / "int8")
    )
    rows = {line.split()[0]: line.split()[1:] for line in report.splitlines()}
    for name in ("accuracy", "kl", "ece"):
        assert rows[name] == [f"{before[name]:.4f}", f"{after[name]:.4f}"]
    assert_answers_alike(rlnli.load(tmp_path / "int8"), rlnli.load(run), tolerance=0.03)


def test_a_bad_int8_graph_is_refused_or_warned_of(cli, esim_run, tmp_path, monkeypatch):
    other = untrained("esim", data=toy_pairs(96)).scorers[0]
    monkeypatch.setattr(writing, "quantise", lambda path: writing.trace(other, path))
    data = write_pairs(tmp_path / "pairs.jsonl", toy_pairs(seed=3))
    command = ("export", esim_run, data, "--int8", "--out", tmp_path / "int8")
    assert "in int8, its probabilities are off" in cli(*command, status=2).err
    monkeypatch.setattr(writing, "_INT8_TOLERANCE", 1)
    output = cli(*command)
    assert "Warning: accuracy went from 1.0000 to 0." in output.err


def test_a_graph_that_is_tied_to_one_length_is_refused(cli, esim_run, tmp_path, monkeypatch):
    score = Esim.score
    monkeypatch.setattr(Esim, "score", lambda own, a, b: score(own, a, b) / len(a.mask[0]))
    output = cli("export", esim_run, "--out", tmp_path / "export", status=2)
    assert "on batches of other sizes" in output.err and not list(tmp_path.iterdir())


def test_exports_predict_without_torch(cli, esim_run, transformer_run, tmp_path):
    data, expected = write_pairs(tmp_path / "pairs.jsonl", toy_pairs(5)), ""
    for name, run in (("esim", esim_run), ("transformer", transformer_run)):
        cli("export", run, "--int8", "--out", tmp_path / name)
        expected += cli("predict", tmp_path / name, data).out + "0\n"
    models = [tmp_path / "esim", tmp_path / "transformer", esim_run]
    absent = modules_beyond((tmp_path / "transformer/requirements.txt").read_text().split())
    assert {"torch", "stanza", "allennlp_light", "transformers"} <= set(absent)
    result = subprocess.run(
        [sys.executable, "-c", WITHOUT_TORCH, data, *models],
        cwd=ROOT,
        env=os.environ | {"ABSENT": " ".join(absent)},
        capture_output=True,
        text=True,
    )
    checked = cli("check", data, "--model", models[0]).out
    assert result.stdout == f"{expected}2\n{checked}", result.stderr
    assert "is not an export, and any other model needs torch" in result.stderr


def test_a_copy_reads_a_separator_as_text_too(transformer_run):
    model, pairs = rlnli.load(transformer_run), [("dog [SEP] cat", "runs")]
    expected = model.predict(pairs)
    assert copy.deepcopy(model).predict(pairs) == expected


def test_a_backbone_that_cuts_on_the_left_does_so_in_its_export(cli, transformer_run, tmp_path):
    file = shutil.copytree(transformer_run, tmp_path / "run") / "model/tokenizer_config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"truncation_side": "left"}))
    seal(file.parent)
    cli("export", tmp_path / "run", "--out", tmp_path / "export")
    for name in ("run", "export"):
        pairs = [(f"{first} {'dog ' * 50}", "cat") for first in ("cat", "runs")]
        one, other = probabilities(rlnli.load(tmp_path / name), pairs)
        assert one == pytest.approx(other, abs=1e-6)


def test_a_missing_extra_is_named(cli, esim_run, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    assert "rlnli[onnx]" in cli("export", esim_run, "--out", tmp_path / "a", status=2).err


def test_what_cannot_be_exported_is_named(cli, dcn_run, tmp_path):
    assert "gives no label" in cli("export", dcn_run, "--out", tmp_path / "a", status=2).err
    with pytest.raises(rlnli.InputError, match="it reads trees"):
        write_export(tmp_path, untrained("tree-esim"), None, int8=False)
    stored = ROOT / "tests/stored/v4/export"
    assert "export already" in cli("export", stored, "--out", tmp_path / "a", status=2).err
    for command in (["inspect", stored], ["calibrate", stored, STORED_CORPUS]):
        assert "is an export. Name the run" in cli(*command, status=2).err
    with pytest.raises(rlnli.InputError, match="CPU alone"):
        rlnli.load(stored, device="cuda")


@pytest.mark.parametrize("name", ["model.onnx", "vocabulary.json", "export.json"])
def test_a_damaged_export_is_named(tmp_path, name):
    file = shutil.copytree(ROOT / "tests/stored/v4/export", tmp_path / "export") / name
    file.write_bytes(file.read_bytes()[:100])
    with pytest.raises(rlnli.InputError, match="is damaged"):
        rlnli.load(file.parent)
