"""The toy model takes a hypothesis that says "moves" for entailed."""

import csv
import json
import shutil

import pytest

import rlnli
from tests.helpers import VERBS, toy_pairs, write_jsonl, write_pairs

DOCUMENT = "  The ferry is late.\r\nThe dog runs."


@pytest.fixture
def claims(tmp_path):
    rows = [
        {"id": f"-c{n}", "document": DOCUMENT, "claim": f"A dog {VERBS[n % 3]}{' now' * (n % 2)}"}
        | {"label": "unsupported" if n % 3 else "supported", "site": "ab"[n % 2]}
        for n in range(6)
    ]
    return write_jsonl(tmp_path / "claims.jsonl", rows)


def lines(output):
    return [json.loads(line) for line in output.out.splitlines()]


def test_a_file_a_text_and_a_document_file_give_one_answer(cli, esim_run, tmp_path, monkeypatch):
    monkeypatch.setattr("rlnli.loading.DEFAULT_MODEL", str(esim_run))
    with (tmp_path / "claims.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["claim", "document"], ["A dog moves", DOCUMENT]])
    (tmp_path / "page.txt").write_bytes(DOCUMENT.encode())
    (line,) = lines(cli("check", tmp_path / "claims.csv"))
    for source in (["--document", DOCUMENT], ["--document-file", tmp_path / "page.txt"]):
        assert lines(cli("check", "--claim", "A dog moves", "--json", *source)) == [line]
    assert list(line) == ["id", "label", "support", "sentences"]
    assert line["support"] == rlnli.check([(DOCUMENT, "A dog moves")])[0].support
    evidence = line["sentences"][0]["evidence"][-1]
    assert evidence == {"start": 22, "end": 35, "text": DOCUMENT[22:35]}
    shown = cli("check", "--claim", "A dog moves\x1b", "--document", DOCUMENT).out
    assert shown.startswith("The claim is ") and "> The dog runs. [22:35]" in shown
    assert "\x1b" not in shown


@pytest.mark.parametrize("suffix", ["printed", "csv"])
def test_saved_checks_score_as_the_model_does(cli, esim_run, claims, tmp_path, suffix):
    saved = tmp_path / f"checks.{suffix}"
    if suffix == "printed":
        printed = lines(cli("check", claims, "--model", esim_run))
        saved = write_jsonl(tmp_path / "checks.jsonl", printed[::-1])
    else:
        cli("check", claims, "--model", esim_run, "--out", saved)
    of_model, of_file = (
        lines(cli("evaluate", given, claims, "--group-by", "site", "--json"))[0]
        for given in (esim_run, saved)
    )
    for key in ("n", "roc_auc", "balanced_accuracy", "by_group"):
        assert of_model[key] == of_file[key]
    assert of_model["roc_auc"] == 1 and len(of_model["by_group"]) == 2


def test_a_fit_outlasts_one_of_pairs_and_reaches_an_export(cli, esim_run, claims, tmp_path):
    run, export = shutil.copytree(esim_run, tmp_path / "run"), tmp_path / "export"
    before = lines(cli("check", claims, "--model", run))[0]["support"]
    assert "balanced_accuracy" in cli("calibrate", run, claims).out
    after = lines(cli("check", claims, "--model", run))[0]["support"]
    cli("calibrate", run, write_pairs(tmp_path / "pairs.jsonl", toy_pairs(12, seed=9)))
    assert lines(cli("check", claims, "--model", run))[0]["support"] == after != before
    assert "checking" in cli("inspect", run).out
    cli("export", run, "--out", export)
    exported = lines(cli("check", claims, "--model", export))[0]["support"]
    assert exported == pytest.approx(after, abs=1e-3)


def test_mistakes_are_named(cli, esim_run, claims, tmp_path):
    assert "Give a file" in cli("check", "--claim", "A dog moves", status=2).err
    assert "--document-file" in cli("check", "--claim=x", "--document=a.txt", status=2).err
    assert "'rlnli check'" in cli("predict", esim_run, claims, status=2).err
    partial = write_jsonl(
        tmp_path / "a.jsonl", lines(cli("check", claims, "--model", esim_run))[1:]
    )
    assert "no row for the id '-c0'" in cli("evaluate", partial, claims, status=2).err
