"""Models and data that do not have the same labels."""

import json
import math
from statistics import fmean

import pytest
import torch
from transformers import AutoTokenizer, BertForSequenceClassification

import rlnli
from tests.helpers import LABELS, TINY, toy_pairs, write_jsonl

E, N, C = LABELS
PAIRS = [(row["text_a"], row["text_b"]) for row in toy_pairs(12, seed=9)]
QUESTIONS = [(f"the {who} runs", text) for who in ("dog", "cat") for text in ("dog", "cat", "the")]


def write(path, pairs, labels):
    rows = enumerate(zip(pairs, labels, strict=True))
    return write_jsonl(path, [{"id": at, "s1": a, "s2": b, "label": n} for at, ((a, b), n) in rows])


def scores(cli, *arguments):
    return json.loads(cli("evaluate", *arguments, "--json").out)


def kl(chances):
    return pytest.approx(-fmean(map(math.log, chances)), rel=1e-4, abs=1e-6)


def hub_model(tiny_bert, folder, n_labels):
    torch.manual_seed(0)
    model = BertForSequenceClassification.from_pretrained(tiny_bert, num_labels=n_labels)
    model.save_pretrained(folder)
    AutoTokenizer.from_pretrained(tiny_bert).save_pretrained(folder)
    return f"hf:{folder}"


@pytest.mark.parametrize(
    ("yes", "no", "flags"),
    [
        (E, "non-entailment", []),
        ("entails", N, []),
        (E, "not_entailment", ["--label-map", f"{N}=not_entailment,{C}=not_entailment"]),
    ],
)
def test_a_three_way_model_is_scored_on_two_way_data(cli, esim_run, tmp_path, yes, no, flags):
    gold = [no, no, no, *[yes, no, no] * 3]  # The model gets the first wrong.
    file, corpus, lines = (
        write(tmp_path / "a.jsonl", PAIRS, gold),
        tmp_path / "c",
        tmp_path / "p.jsonl",
    )
    cli("prepare", "--test", file, "--out", corpus)
    lines.write_text(cli("predict", esim_run, file).out)
    given = [answer.probabilities for answer in rlnli.load(esim_run).predict(PAIRS)]
    chances = [p[E] if label == yes else p[N] + p[C] for p, label in zip(given, gold, strict=True)]
    for model, data in [(esim_run, file), (esim_run, corpus), (lines, file), (lines, corpus)]:
        output = cli("evaluate", model, data, "--json", *flags)
        found = json.loads(output.out)
        assert (found["accuracy"], found["kl"]) == (11 / 12, kl(chances))
        assert len(found["per_label"]) == 2 and (flags or "added up as" in output.err)
    cli("calibrate", esim_run, file, "--coverage", "0.5", "--out", tmp_path / "run", *flags)
    after = scores(cli, tmp_path / "run", file, *flags)
    assert after["kl"] < found["kl"] and after["answered"] == 0.5
    assert cli("predict", tmp_path / "run", file).out.count('"abstain": true') == 6
    cli("explain", esim_run, file, "--out", tmp_path / "page.html", *flags)
    assert "1 of 1<" in (tmp_path / "page.html").read_text()


def test_three_way_data_without_a_contradiction_stays_three_way(cli, esim_run, tmp_path):
    assert (
        scores(cli, esim_run, write(tmp_path / "a.jsonl", PAIRS[:3], [E, N, N]))["accuracy"]
        == 2 / 3
    )


def test_a_map_that_merges_adds_up_and_one_that_swaps_is_for_the_data(cli, esim_run, tmp_path):
    file = write(tmp_path / "a.jsonl", PAIRS, [E, C, N] * 4)
    assert scores(cli, esim_run, file)["accuracy"] == 1 / 3
    for renames in (f"{N}={C}", f"{N}={C},{C}={N}"):
        assert scores(cli, esim_run, file, "--label-map", renames)["accuracy"] == 1


def test_a_map_names_a_models_labels_in_either_direction(cli, tiny_bert, tmp_path):
    model, file = (
        hub_model(tiny_bert, tmp_path / "m", 3),
        write(tmp_path / "a.jsonl", PAIRS, LABELS * 4),
    )
    given = [answer.probabilities for answer in rlnli.load(model).predict(PAIRS)]
    expected = kl(p[f"label_{(at + 1) % 3}"] for at, p in enumerate(given))
    forward = ["--label-map", f"LABEL_0={C},LABEL_1={E},LABEL_2={N}"]
    assert scores(cli, model, file, *forward)["kl"] == expected
    assert (
        scores(cli, model, file, "--label-map", f"{C}=LABEL_0,{E}=LABEL_1,{N}=LABEL_2")["kl"]
        == expected
    )
    assert "--label-map" in cli("evaluate", model, file, status=2).err
    compared = json.loads(cli("compare", model, "--on", file, "--json", *forward).out)
    assert "kl" in compared["metrics"]
    cli("calibrate", model, file, "--out", tmp_path / "run", *forward)
    assert scores(cli, tmp_path / "run", file, *forward)["kl"] < expected.expected
    cli("explain", model, file, "--out", tmp_path / "page.html", *forward)
    assert f"gold: <bdi>{E}" in (tmp_path / "page.html").read_text()


@pytest.mark.parametrize(
    ("n_labels", "positive", "renames"),
    [
        (1, "relevant", []),
        (2, "label_0", ["--label-map", "LABEL_0=relevant,LABEL_1=irrelevant"]),
        (3, "label_1", ["--label-map", "LABEL_0=irrelevant,LABEL_1=relevant,LABEL_2=irrelevant"]),
    ],
)
def test_a_hub_model_gets_mrr_on_files_and_corpora(
    cli, tiny_bert, tmp_path, n_labels, positive, renames
):
    model, corpus = hub_model(tiny_bert, tmp_path / "m", n_labels), tmp_path / "c"
    file, lines = write(tmp_path / "a.jsonl", QUESTIONS, [1, 0, 0] * 2), tmp_path / "p.jsonl"
    cli("prepare", "--test", file, "--task", "ranking", "--out", corpus)
    lines.write_text(cli("predict", model, file).out)
    given = [answer.probabilities[positive] for answer in rlnli.load(model).predict(QUESTIONS)]
    expected = fmean(1 / sum(p >= given[at] for p in given[at : at + 3]) for at in (0, 3))
    for source, data in [(model, file), (model, corpus), (lines, file), (lines, corpus)]:
        found = scores(cli, source, data, *renames)
        assert (found["map"], found["mrr"]) == pytest.approx((expected, expected))
        assert found["prior"]["mrr"] == pytest.approx((1 + 1 / 2 + 1 / 3) / 3)


def test_two_unnamed_logits_rank_by_the_second(cli, tiny_bert, tmp_path):
    model, corpus = hub_model(tiny_bert, tmp_path / "m", 2), tmp_path / "c"
    file = write(tmp_path / "a.jsonl", QUESTIONS[:3], [1, 0, 0])
    cli("prepare", "--test", file, "--task", "ranking", "--out", corpus)
    loaded = rlnli.load(model)
    ranked = loaded.rank(QUESTIONS[0][0], [text for _, text in QUESTIONS[:3]])
    given = [answer.probabilities["label_1"] for answer in loaded.predict(QUESTIONS[:3])]
    assert [one.score for one in ranked] == pytest.approx(sorted(given, reverse=True), abs=1e-5)
    assert scores(cli, model, corpus)["mrr"] == 1 / ([one.index for one in ranked].index(0) + 1)


def test_a_threshold_follows_labels_that_change_places(cli, tmp_path):
    rows = toy_pairs().remove_columns(["label", "votes"]).add_column("label", [0, 1] * 24)
    run, settings = tmp_path / "run", TINY | {"task": "paraphrase", "max_steps": 1}
    rlnli.train(rows, dev=rows, model="esim", out=run, settings=settings)
    file = write(tmp_path / "a.jsonl", PAIRS, [1] * 12)
    renames = ["--label-map", "paraphrase=irrelevant,not_paraphrase=relevant"]
    cli("calibrate", run, file, "--threshold", "f1", "--keep-temperature", *renames)
    assert scores(cli, run, file, *renames)["f1"] == 1
    assert {answer.label for answer in rlnli.load(run).predict(PAIRS)} == {"not_paraphrase"}
    assert "earlier threshold of" in cli("calibrate", run, file, *renames).err
