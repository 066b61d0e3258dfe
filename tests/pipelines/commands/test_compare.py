import json

import pytest
from transformers import AutoTokenizer, BertForSequenceClassification

from pipelines.commands.train import Train
from tests.helpers import TINY, toy_pairs, write_pairs

KEYS = [f"{key}={value}" for key, value in (TINY | {"epochs": 1}).items()]


@pytest.fixture
def grid(cli, tmp_path):
    file = write_pairs(tmp_path / "pairs.jsonl", toy_pairs(60))
    cli("prepare", "--train", file, "--split", "60/20/20", "--out", tmp_path / "corpus")
    flags = "--train", tmp_path / "corpus", "--model", "esim", "--out", tmp_path / "grid"
    return "compare", *flags, "--seeds", "2", *KEYS


def test_a_grid_resumes_and_its_runs_compare_alike_on_their_own(cli, grid, tmp_path, monkeypatch):
    arguments = *grid, "--vary", "optimizer.lr=0.001,0.05", "--on", tmp_path / "corpus", "--json"
    started, run = [], Train.run

    def stop_at_the_third(step):
        started.append(step.out)
        if len(started) == 3:
            raise KeyboardInterrupt
        return run(step)

    monkeypatch.setattr(Train, "run", stop_at_the_third)
    assert "same command" in cli(*arguments, status=130).err
    result = json.loads(cli(*arguments).out)
    assert len(started) == 5 and json.loads(cli(*arguments).out) == result
    low, high = result["rows"]
    each = [
        json.loads(cli("evaluate", own, tmp_path / "corpus", "--json").out) for own in high["runs"]
    ]
    assert high["metrics"]["kl"]["values"] == [own["kl"] for own in each]
    test = high["metrics"]["kl"]["difference"]
    assert test["mean"] == pytest.approx(
        high["metrics"]["kl"]["mean"] - low["metrics"]["kl"]["mean"]
    )
    assert test["varies"] == ["seeds", "items"]
    assert (tmp_path / "grid" / "plot.pdf").read_bytes().startswith(b"%PDF")

    runs = *low["runs"][::-1], *high["runs"]
    assert json.loads(cli("compare", *runs, "--on", tmp_path / "corpus", "--json").out) == result
    on_dev = json.loads(cli("compare", *runs, "--baseline", runs[2], "--json").out)
    assert on_dev["baseline"] == "optimizer.lr=0.05"
    assert on_dev["rows"][0]["metrics"]["kl"]["difference"]["varies"] == ["seeds"]
    assert "same settings and seed" in cli("compare", runs[0], runs[0], status=2).err
    assert "another batch_size" in cli(*arguments, "batch_size=4", status=2).err


def test_a_file_names_rows_with_models_of_their_own(cli, grid, tmp_path):
    (tmp_path / "rows.yaml").write_text(
        "Plain:\n../SAN: {model: san, objective: {reward: brier}}\n"
    )
    output = cli(*grid, "--grid", tmp_path / "rows.yaml", "--seeds", "1").out
    assert [line.split()[:2] for line in output.splitlines()[1:3]] == [
        ["Plain", "1"],
        ["../SAN", "1"],
    ]
    assert "reward: brier" in (tmp_path / "grid/runs/san/seed-0/config.yaml").read_text()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--vary objective.reward=none,briar", "Row objective.reward=briar"),
        ("--vary seed=1,2", "--seeds"),
        ("--baseline other", "no row or run 'other'"),
        ("--on missing.csv", "does not exist"),
        ("--metrics acuracy", "Did you mean 'accuracy'"),
    ],
)
def test_a_fault_shows_before_anything_trains(cli, grid, tmp_path, flags, message):
    assert message in cli(*grid, *flags.split(), status=2).err
    assert not (tmp_path / "grid").exists()


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("A:\nA: {epochs: 2}\n", "line 2: 'A' is given twice"),
        ("A: {corpus: }\nB: {encoder: x}\n", "Row B"),
    ],
)
def test_a_faulty_file_of_rows_is_refused(cli, grid, tmp_path, rows, message):
    (tmp_path / "rows.yaml").write_text(rows)
    assert message in cli(*grid, "--grid", tmp_path / "rows.yaml", status=2).err
    assert not (tmp_path / "grid").exists()


def test_a_hub_name_is_no_path(cli, tiny_bert, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    labels = dict(enumerate(["entailment", "neutral", "contradiction"]))
    BertForSequenceClassification.from_pretrained(tiny_bert, id2label=labels).save_pretrained("a/b")
    AutoTokenizer.from_pretrained(tiny_bert).save_pretrained("a/b")
    file = write_pairs(tmp_path / "pairs.jsonl", toy_pairs(12))
    (row,) = json.loads(cli("compare", "hf:./a//b", "--on", file, "--json").out)["rows"]
    assert (row["name"], row["runs"]) == ("hf:./a//b", ["hf:./a//b"])
    scores = json.loads(cli("evaluate", "hf:./a//b", file, "--json").out)
    assert row["metrics"]["kl"]["values"] == [scores["kl"]]
    assert "Pass --on" in cli("compare", "hf:./a//b", status=2).err
