import json
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest
import torch
from datasets import load_from_disk
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import rlnli
from tests.helpers import ROOT
from tests.launched import CASES, PROSE, train_case


@pytest.fixture(scope="module")
def launched(tmp_path_factory):
    """Two real processes on the CPU, started once, since each takes seconds to import torch."""
    folder = tmp_path_factory.mktemp("launched")
    launcher = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--nproc-per-node=2"]
    script = ["-m", "tests.launched", folder, ROOT / "tests/stored/v4/corpus"]
    result = subprocess.run(
        [*launcher, "--local-addr=127.0.0.1", *script],
        cwd=ROOT,
        env=os.environ | {"CUDA_VISIBLE_DEVICES": "", "OMP_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert result.returncode == 0, result.stderr[-5000:]
    facts = [json.loads((folder / f"{rank}.json").read_text()) for rank in (0, 1)]
    return SimpleNamespace(folder=folder, facts=facts, output=result)


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("alone")
    for name in CASES:
        train_case(name, folder)
    return folder


def weights(run):
    return [load_file(file) for file in sorted((run / "model").rglob("weights.safetensors"))]


def losses(run):
    (file, *_) = sorted(run.rglob("events.*"))
    return [event.value for event in EventAccumulator(str(file)).Reload().Scalars("train/loss")]


def assert_same_run(one, other):
    assert weights(one)
    torch.testing.assert_close(weights(one), weights(other), atol=2e-5, rtol=0)
    assert losses(one) == pytest.approx(losses(other), abs=1e-4)
    first, second = (json.loads((run / "metrics.json").read_text())["dev"] for run in (one, other))
    assert first == pytest.approx(second, abs=1e-3)


@pytest.mark.parametrize("name", CASES)
def test_two_processes_make_the_updates_of_one(launched, alone, name):
    assert_same_run(launched.folder / name, alone / name)


@pytest.mark.parametrize("name", ["esim", "sparse-adam", "dcn", "srl"])
def test_accumulated_parts_make_the_update_of_the_whole_batch(alone, tmp_path, name):
    train_case(name, tmp_path, accumulation=3)
    assert_same_run(tmp_path / name, alone / name)


def test_each_dev_row_is_scored_by_one_process(launched):
    first, second = (own["dev rows"] for own in launched.facts)
    assert first and second and sorted(first + second) == list(range(300))


def test_a_signal_to_one_process_stops_both_and_they_resume_exactly(launched):
    assert ["at step 4." in own["stop"] for own in launched.facts] == [True, True]
    resumed, unbroken = (
        torch.load(launched.folder / name / "checkpoints/last.pt", weights_only=True)["weights"]
        for name in ("resumed", "unbroken")
    )
    torch.testing.assert_close(resumed, unbroken, atol=0, rtol=0)


def test_one_process_writes_and_reports(launched):
    run = launched.folder / "cli"
    assert len(list(run.rglob("events.*"))) == 1
    assert json.loads((run / "metrics.json").read_text())["processes"] == 2
    assert launched.output.stdout.count("Saved ") == 1
    assert launched.output.stderr.count(f"--logdir {run}") == 1


def test_two_processes_share_the_documents_and_mine_the_corpus_of_one(launched, cli, tmp_path):
    assert [own["mined"] for own in launched.facts] == [[0, 5], [0, 5]]
    cli("mine", PROSE, "--out", tmp_path / "alone")
    shared, alone = map(load_from_disk, (launched.folder / "markers", tmp_path / "alone"))
    assert shared["train"].to_list() == alone["train"].to_list()


def test_the_processes_share_the_rows_that_a_teacher_labels(launched):
    assert [own["taught"] for own in launched.facts] == [[0, 4], [0, 3]]
    rows = load_from_disk(launched.folder / "taught")["train"]
    alone = rlnli.load(launched.folder / "esim").predict(rows)
    for (taught,), answer in zip(rows["model_votes"], alone, strict=True):
        assert taught["probabilities"] == pytest.approx([*answer.probabilities.values()], abs=1e-5)


def test_a_recipe_refuses_a_launcher(launched):
    assert [own["recipe"] for own in launched.facts] == [2, 2]
    assert not (launched.folder / "demo").exists()
