"""Scores worked by hand, from predictions made elsewhere."""

import json

import pytest

from tests.helpers import LABELS, toy_pairs, write_jsonl, write_pairs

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
    assert not cli("evaluate", esim_run, write_pairs(data, rows[5:])).err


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
