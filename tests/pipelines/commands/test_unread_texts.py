"""Blank texts, cut ones, and scores that are no numbers."""

import json

import pytest
import torch

import rlnli
from tests.helpers import TINY, toy_pairs, write_jsonl, write_pairs

BLANKS = ["", " \t", "\xa0\u3000", "\u200b\ufeff", "\u3164\xad"]
LONG = "dog " * 500


def lines(output):
    return [json.loads(line) for line in output.out.splitlines()]


def test_a_blank_text_gets_no_label_and_changes_no_other_row(esim_run):
    model, pair = rlnli.load(esim_run), ("The dog runs.", "A dog moves")
    *blank, last = model.predict([*(("A dog", text) for text in BLANKS), pair])
    assert blank == [rlnli.Prediction(None, {}, True, False, "the second text is blank")] * 5
    assert [last] == model.predict([pair])
    reasons = [answer.reason for answer in model.predict([("", "a"), ("", " ")])]
    assert reasons == ["the first text is blank", "both texts are blank"]
    assert model.predict([("?", "\u200b猫")])[0].label


def test_blank_rows_are_counted_apart_for_a_model_and_for_its_lines(cli, esim_run, tmp_path):
    rows = list(toy_pairs(6, seed=9))
    clean = json.loads(
        cli("evaluate", esim_run, write_pairs(tmp_path / "a.jsonl", rows), "--json").out
    )
    rows[0:0], rows[4:4] = [rows[0] | {"text_a": "\u200b"}], [rows[1] | {"text_b": ""}]
    file, saved = write_pairs(tmp_path / "b.jsonl", rows), tmp_path / "p.jsonl"
    printed = lines(cli("predict", esim_run, file))
    assert [line["id"] for line in printed if line["label"] is None] == ["1", "5"]
    assert printed[0]["reason"] == "the first text is blank"
    assert printed[1].keys() == {"id", "label", "probabilities"}
    for given in (None, printed, printed[::-1], [line for line in printed if line["label"]]):
        model = write_jsonl(saved, given) if given else esim_run
        found = json.loads(cli("evaluate", model, file, "--json").out)
        assert (found["n"], found["skipped"], found["blank"]) == (6, 0, 2)
        assert found["kl"] == pytest.approx(clean["kl"], abs=1e-6)
    cli("explain", esim_run, file, "--out", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert page.count("no answer: the") == 2 and "mistakes" not in page


def test_a_cut_pair_says_so(cli, esim_run, tmp_path):
    texts = [("dog " * 128, "a"), (LONG, "a"), ("", LONG), ("a", LONG)]
    rows = [{"text_a": a, "text_b": b, "label": 0} for a, b in texts]
    file = write_pairs(tmp_path / "a.jsonl", rows)
    cli("ensemble", esim_run, esim_run, "--out", tmp_path / "both")
    for run in (esim_run, tmp_path / "both"):
        printed = lines(cli("predict", run, file))
        assert [line.get("truncated") for line in printed] == [None, True, None, True]
    assert json.loads(cli("evaluate", esim_run, file, "--json").out)["truncated"] == 2


def test_blank_candidates_come_last_and_cut_ones_say_so(tmp_path):
    rows = toy_pairs().remove_columns(["label", "votes"]).add_column("label", [0, 1] * 24)
    settings = TINY | {"task": "ranking", "max_steps": 1}
    model = rlnli.train(rows, dev=rows, model="esim", out=tmp_path, settings=settings)
    *answered, last = model.rank("Who?", [" ", LONG, "A dog"])
    assert last == rlnli.Ranked(0, " ", None, False, "the second text is blank")
    assert {one.index: one.truncated for one in answered} == {1: True, 2: False}


def test_blank_and_cut_questions(cli, dcn_run, tmp_path):
    context = "The fox hunts in a barn."
    pairs = [(context, "Who hunts?"), (context, "\u200b"), (" ", "Who?"), (context, LONG * 4)]
    rows = [{"context": a, "question": b, "answers": ["fox"]} for a, b in pairs]
    file = write_jsonl(tmp_path / "a.jsonl", rows)
    printed = lines(cli("predict", dcn_run, file))
    assert [(line["text"], line["reason"]) for line in printed[1:3]] == [
        ("", "the question is blank"),
        ("", "the context is blank"),
    ]
    assert [line.get("truncated") for line in printed] == [None, None, None, True]
    found = json.loads(cli("evaluate", dcn_run, file, "--json").out)
    assert [found[name] for name in ("n", "skipped", "blank", "truncated")] == [2, 0, 2, 1]


@pytest.mark.parametrize("run", ["esim_run", "dcn_run"])
def test_scores_that_overflow_are_an_error(run, request):
    model = rlnli.load(request.getfixturevalue(run))
    network = model._network if run == "dcn_run" else model.scorers[0].network
    with torch.no_grad():
        for weights in network.parameters():
            weights.fill_(3e38)
    with pytest.raises(rlnli.InputError, match="NaN"):
        model.predict([("The fox hunts in a barn.", "Who hunts?")])
