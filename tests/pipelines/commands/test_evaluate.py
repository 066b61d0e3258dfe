"""Scores worked by hand, from predictions made elsewhere."""

import json
import math

import pytest

import rlnli
from tests.helpers import LABELS, TINY, toy_pairs, write_jsonl, write_pairs

E, N, C = LABELS
VOTES = [[5, 0, 0], [1, 3, 1], [0, 1, 4], [2, 2, 1]]
PROBABILITIES = [[0.9, 0.05, 0.05], [0.5, 0.3, 0.2], [0.1, 0.2, 0.7], [0.3, 0.35, 0.35]]


@pytest.fixture
def data(tmp_path):
    votes = (dict(zip(LABELS, own, strict=True)) for own in VOTES)
    rows = [{"id": f"r{n}", "s1": "p", "s2": f"h{n}", "votes": own} for n, own in enumerate(votes)]
    return write_jsonl(tmp_path / "data.jsonl", rows)


def predictions(path):
    rows = (dict(zip(LABELS, own, strict=True)) for own in PROBABILITIES)
    return write_jsonl(
        path, [{"id": f"r{n}", "probabilities": p} for n, p in enumerate(rows)][::-1]
    )


def scores(cli, *arguments):
    return json.loads(cli("evaluate", *arguments, "--json").out)


def test_every_part_of_the_report(cli, data, tmp_path):
    own = scores(cli, predictions(tmp_path / "p.jsonl"), data)
    expected = {"n": 3, "skipped": 1, "accuracy": 2 / 3, "brier": (0.015 + 0.18 + 0.02 + 0.035) / 4}
    expected |= {"ece": (0.1 + 0.5 + 0.3) / 3, "ece_votes": (0.1 + 0.3 + 0.1 + 0.05) / 4}
    assert {name: own[name] for name in expected} == pytest.approx(expected)
    assert own["per_label"][E] == {"n": 1, "precision": 0.5, "recall": 1, "f1": 2 / 3}
    assert own["per_label"][N] == {"n": 1, "precision": None, "recall": 0, "f1": 0}
    assert [(level["agreement"], level["accuracy"]) for level in own["by_agreement"]] == [
        ("up to 50%", None),
        ("up to 60%", 0),
        ("up to 80%", 1),
        ("unanimous", 1),
    ]
    assert own["by_agreement"][1]["jsd"] == pytest.approx(0.242264, abs=1e-6)
    covered = [(point["coverage"], point["accuracy"]) for point in own["by_coverage"]]
    assert covered == [(1 / 3, 1), (2 / 3, 1), (1, 2 / 3)]
    assert "up to 60%" in cli("evaluate", tmp_path / "p.jsonl", data).out


def test_the_interval_of_accuracy_is_the_binomial_one(cli, tmp_path):
    data = write_pairs(tmp_path / "data.jsonl", toy_pairs(900))
    (tmp_path / "p.csv").write_text("prediction\n" + f"{E}\n" * 900)
    own = scores(cli, tmp_path / "p.csv", data)
    reach = 1.96 * (2 / 9 / 900) ** 0.5
    assert own["intervals"]["accuracy"] == pytest.approx([1 / 3 - reach, 1 / 3 + reach], abs=0.004)
    assert "kl" not in own


def test_columns_in_any_order_are_matched_by_name(cli, data, tmp_path):
    lines = "".join(f"{c};{n};{e}\n".replace(".", ",") for e, n, c in PROBABILITIES)
    (tmp_path / "p.csv").write_text(f"P_{C};p_{N};p_{E}\n{lines}")
    assert scores(cli, tmp_path / "p.csv", data) == scores(
        cli, predictions(tmp_path / "p.jsonl"), data
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"id,label\nr0,{E}\n", "lacks 3 ids"),
        (f"label\n{E}\n", "1 rows without ids"),
        (f"id,label\nr0,{E}\nr0,{N}\n", "Ids repeat"),
        (f"label,guess\n{E},{N}\n", "several columns hold labels"),
        ("id,label\nr0,2\n", "line 2: unknown label '2'"),
        (f"{E},{N},{C}\n2.5,0.1,0.3\n", "line 2: the probabilities add up to 2.9"),
    ],
)
def test_predictions_that_do_not_fit_are_refused(cli, data, tmp_path, content, message):
    (tmp_path / "p.csv").write_text(content)
    assert message in cli("evaluate", tmp_path / "p.csv", data, status=2).err


def test_a_models_own_predictions_score_as_it_does_and_seen_items_are_named(
    cli, esim_run, tmp_path
):
    shouted = toy_pairs(2).map(lambda row: {"text_a": row["text_a"].upper().replace(".", " .")})
    rows = [*shouted, *toy_pairs(3, seed=1), *toy_pairs(4, seed=9)]
    data = write_pairs(tmp_path / "data.jsonl", rows)
    (tmp_path / "p.jsonl").write_text(cli("predict", esim_run, data).out)
    direct, from_file = (
        scores(cli, esim_run / "model", data),
        scores(cli, tmp_path / "p.jsonl", data),
    )
    assert from_file["kl"] == pytest.approx(direct["kl"])
    assert direct["seen"] == {"train": 2, "dev": 3}
    assert "2 of these 9 pairs were in the train data" in cli("evaluate", esim_run, data).err
    (only_line,) = cli("evaluate", esim_run, write_pairs(data, rows[5:])).err.splitlines()
    assert "gold label: 'label'" in only_line


def test_predictions_for_each_vote_meet_their_items(cli, esim_run, tmp_path):
    rows = [
        {"s1": row["text_a"], "s2": row["text_b"], "worker": who, "label": LABELS[row["label"]]}
        for row in toy_pairs(6, seed=9)
        for who in "ab"
    ]
    for own in (rows, [row | {"id": row["s1"]} for row in rows]):
        data = write_jsonl(tmp_path / "data.jsonl", own)
        (tmp_path / "p.jsonl").write_text(cli("predict", esim_run, data).out)
        result = scores(cli, tmp_path / "p.jsonl", data)
        assert (result["n"], result["accuracy"]) == (6, 1)


def write_table(path, **columns):
    rows = [columns, *zip(*columns.values(), strict=True)]
    path.write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    return path


BINARY = {"id": "abcd", "premise": "pppp", "hypothesis": "wxyz", "label": [1, 1, 0, 0]}


@pytest.mark.parametrize(
    ("added", "message"),
    [
        ({"model_output": [0, 0, 1, 1]}, "'label' and 'model_output'"),
        ({"llm": [0, "I cannot say", 1, 1]}, "'label' and 'llm'"),
        ({"pred": [0, 0, 1, 1], "y_pred": [1, 0, 1, 1]}, "'pred' and 'y_pred'"),
        ({"score": [0.2, 0.3, 0.8, 0.9]}, "'label' is what people said"),
        ({}, "'label' is what people said"),
    ],
)
def test_a_gold_column_is_not_taken_for_a_prediction(cli, tmp_path, added, message):
    data = write_table(tmp_path / "data.csv", **BINARY)
    file = write_table(tmp_path / "p.csv", **BINARY, **added)
    assert message in cli("evaluate", file, data, status=2).err


def test_a_prediction_is_found_beside_the_gold_column(cli, tmp_path):
    data = write_table(tmp_path / "data.csv", **BINARY, prediction=[0, 0, 1, 0])
    assert scores(cli, data, data)["accuracy"] == 0.25
    file = write_table(tmp_path / "p.csv", id="abcd", label=[0, 0, 1, 0], gold=BINARY["label"])
    assert scores(cli, file, data)["accuracy"] == 0.25


def test_vote_shares_are_not_taken_for_probabilities(cli, data, tmp_path):
    shares = {name: [row[at] / 5 for row in VOTES] for at, name in enumerate(LABELS)}
    file = write_table(tmp_path / "p.csv", **shares, prediction=[C] * 4)
    assert "is what people said" in cli("evaluate", file, data, status=2).err
    write_table(file, **shares, **{f"p_{name}": [1 / 3] * 4 for name in LABELS})
    assert "for the same label" in cli("evaluate", file, data, status=2).err


@pytest.mark.parametrize("value", ["NaN", "Infinity", "-0.1", "null"])
def test_a_probability_that_is_no_number_is_refused(cli, data, tmp_path, value):
    file = predictions(tmp_path / "p.jsonl")
    file.write_text(file.read_text().replace("0.05", value))
    assert "is not a probability" in cli("evaluate", file, data, status=2).err


def test_a_missing_prediction_is_not_skipped(cli, data, tmp_path):
    file = write_table(tmp_path / "p.csv", id=["r0", "r1", "r2", "r3"], label=[E, "", C, E])
    assert "line 3: no prediction" in cli("evaluate", file, data, status=2).err


def test_the_baseline_has_the_training_shares_and_a_verdict(cli, tmp_path):
    rows = toy_pairs(90).select([*range(0, 90, 3), 1, 4, 7, 10, 13, 16, 2, 5, 8, 11])
    rows = rows.remove_columns("votes")
    run, data = tmp_path / "run", write_pairs(tmp_path / "test.jsonl", toy_pairs(4, seed=9))
    rlnli.train(rows, dev=rows, model="esim", out=run, settings=TINY | {"max_steps": 1})
    found = scores(cli, run, data)
    assert found["prior_shares"] == pytest.approx({E: 0.75, N: 0.15, C: 0.1})
    assert found["prior"]["accuracy"] == 0.5
    assert found["prior"]["kl"] == pytest.approx(-math.log(0.75 * 0.15 * 0.1 * 0.75) / 4)

    train, corpus = write_pairs(tmp_path / "train.jsonl", rows), tmp_path / "corpus"
    cli("prepare", "--train", train, "--test", data, "--out", corpus)
    file = write_table(tmp_path / "p.csv", prediction=[E] * 4)
    output = cli("evaluate", file, corpus)
    assert "does not beat" in output.out and "accuracy 0.5000 against 0.5000" in output.err
    assert scores(cli, file, corpus)["prior_shares"] == pytest.approx(found["prior_shares"])
    better = scores(cli, write_table(file, prediction=[E, N, E, E]), data)
    assert better["beats_prior"] and better["prior_source"] == "the scored rows"
