import argparse
import json
import logging
import sys

import pytest

from benchmarks import esim_speed, models, scale, serving, tree_speed
from benchmarks.timing import Trainee
from benchmarks.work import useful_flop
from rlnli.models.config import build_config
from tests.helpers import TINY, make_splits, toy_pairs, write_pairs


@pytest.fixture
def corpus(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("benchmarks.timing._PRODUCT_SIZE", 16)
    monkeypatch.setattr(logging, "disable", lambda _: None)  # It would silence later tests too.
    pairs = write_pairs(tmp_path / "pairs.jsonl", toy_pairs(10))
    cli("prepare", "--train", pairs, "--split", "60/20/20", "--out", tmp_path / "corpus")
    return tmp_path / "corpus"


def test_useful_work_is_what_esims_equations_count():
    data = toy_pairs(1)
    config = build_config("esim", "paper", {"embedder.keep_words": 0})
    trainee = Trainee("esim", config, make_splits(data, data))
    flop, padding = useful_flop(trainee, trainee.task.batches(0))
    tokens, d = trainee.task._train.lengths.sum(), 300
    lstms, projection, head = 2 * 2 * (2 * d * 4 * d), 6 * d * d, 8 * d * d
    assert flop == pytest.approx(3 * 2 * (tokens * (lstms + projection) + head), rel=0.04)
    assert padding == 0


@pytest.mark.parametrize(
    ("benchmark", "words", "expected"),
    [
        (esim_speed, ["--batches=1"], "the usual one"),
        (tree_speed, ["--batches=1"], "node by node"),
        (serving, ["RUN", "--latency"], "256 tokens: median"),
    ],
)
def test_a_benchmark_runs(corpus, esim_run, monkeypatch, capsys, benchmark, words, expected):
    monkeypatch.setattr(serving, "_TIMED_ALONE", 2)
    words = [str(esim_run) if word == "RUN" else word for word in words]
    monkeypatch.setattr(sys, "argv", ["", str(corpus), *words, "--rounds=1"])
    benchmark.main()
    assert expected in capsys.readouterr().out


@pytest.mark.parametrize("name", ["mwan", "transformer"])
def test_a_model_without_lstms_spends_no_time_in_them(corpus, tiny_bert, name):
    arguments = argparse.Namespace(corpus=corpus, preset=None, batches=1, rounds=1)
    settings = TINY if name == "mwan" else {"model.backbone": str(tiny_bert)}
    row = models.measure(name, arguments, settings)
    assert row["Fused LSTMs"] == "0%" and (row["Padding"] == "0%") == (name == "transformer")


def test_ten_copies_keep_their_markers_and_differ_in_their_rare_words(corpus, monkeypatch):
    monkeypatch.setattr(scale, "_COMMON", 0)
    folder = corpus.parent
    (folder / "book.txt").write_text("We left because it rained.")
    scale.write_copies(folder, folder / "pairs.jsonl", folder / "book.txt")
    assert (folder / "books10/c0.txt").read_text() == "We lceft because it rcained."
    rows = map(json.loads, (folder / "pairs10.jsonl").read_text().splitlines())
    assert len({row["premise"] for row in rows}) == 100
