import json
import re
import shutil

import pytest

import rlnli
from tests.helpers import LABELS, ROOT, toy_pairs, write_jsonl


@pytest.fixture
def rows():
    return [
        {"premise": row["text_a"], "hypothesis": row["text_b"], "label": LABELS[row["label"]]}
        for row in toy_pairs(9, seed=1)
    ]


def test_labels_are_matched_by_name_in_files_and_corpora(cli, esim_run, rows, tmp_path):
    file = write_jsonl(tmp_path / "test.jsonl", rows)
    cli("prepare", "--test", file, "--labels", ",".join(LABELS[::-1]), "--out", tmp_path / "c")
    from_file, from_corpus = (
        json.loads(cli("evaluate", esim_run, data, "--json").out) for data in (file, tmp_path / "c")
    )
    assert (from_file["n"], from_file["accuracy"], from_file["macro_f1"]) == (9, 1, 1)
    assert from_corpus == from_file
    assert re.search(r"\naccuracy +1.0000", cli("evaluate", esim_run, file).out)


def test_rows_without_gold_are_skipped_in_scores_but_still_predicted(cli, esim_run, rows, tmp_path):
    rows = [rows[1], rows[0] | {"label": "-"}, rows[2] | {"label": -1, "id": "last"}]
    file = write_jsonl(tmp_path / "test.jsonl", rows)
    scores = json.loads(cli("evaluate", esim_run, file, "--json").out)
    assert (scores["n"], scores["skipped"]) == (1, 2)
    lines = [json.loads(line) for line in cli("predict", esim_run, file).out.splitlines()]
    assert [(line["id"], line["label"]) for line in lines] == [
        ("1", "neutral"),
        ("2", "entailment"),
        ("last", "contradiction"),
    ]


def test_every_way_to_predict_agrees(cli, esim_run, rows, tmp_path, monkeypatch):
    monkeypatch.setattr("rlnli.tasks.source.ROWS_PER_CHUNK", 4)
    rows[3] |= {"hypothesis": "", "label": "not a label"}
    pairs = [(row["premise"], row["hypothesis"]) for row in rows]
    printed = cli("predict", esim_run, write_jsonl(tmp_path / "a.jsonl", rows)).out
    printed += cli("predict", esim_run, "--premise", pairs[3][0], "--hypothesis", "").out
    expected = rlnli.load(esim_run).predict([*pairs, pairs[3]])
    for line, prediction in zip(printed.splitlines(), expected, strict=True):
        assert json.loads(line)["probabilities"] == pytest.approx(
            prediction.probabilities, abs=1e-5
        )


def test_a_late_fault_stops_predict_before_it_prints(cli, esim_run, rows, tmp_path, monkeypatch):
    monkeypatch.setattr("rlnli.tasks.source.ROWS_PER_CHUNK", 4)
    file = write_jsonl(
        tmp_path / "a.jsonl", [*rows, {"premise": "A cat.", "hypothesis": ["a", "list"]}]
    )
    output = cli("predict", esim_run, file, status=2)
    assert not output.out and "line 10" in output.err


def test_numbers_are_not_taken_for_the_models_labels(cli, esim_run, rows, tmp_path):
    file = write_jsonl(tmp_path / "a.jsonl", [rows[0] | {"label": 0}])
    assert "line 1: unknown label '0'" in cli("evaluate", esim_run, file, status=2).err
    mapped = cli("evaluate", esim_run, file, "--label-map", "0=entailment", "--json")
    assert json.loads(mapped.out)["accuracy"] == 1


def test_an_unfinished_run_says_so_wherever_it_is_used(cli, rows, tmp_path):
    run = shutil.copytree(ROOT / "tests/stored/v1/out/esim", tmp_path / "run")
    metrics = json.loads((run / "metrics.json").read_text())
    (run / "metrics.json").write_text(json.dumps(metrics | {"finished": False}))
    file, copy = write_jsonl(tmp_path / "a.jsonl", rows), tmp_path / "copy"
    for command in (
        ["evaluate", run, file],
        ["predict", run, file],
        ["explain", run, file, "--out", tmp_path / "page.html"],
        ["calibrate", run, file, "--out", copy],
        ["compare", copy, "--on", file],
    ):
        assert "unfinished run" in cli(*command).err
    assert "has not finished" in cli("compare", run, "--on", file, status=2).err
