"""``predict --out``: the user's rows as they came, and the answers that the command prints."""

import csv
import json
from datetime import UTC, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import rlnli
from rlnli.support.table_files import SUFFIXES, write_table
from tests.helpers import LABELS, ROOT, TINY, toy_pairs, write_jsonl, write_pairs
from tests.rlnli.support.test_table_files import read
from tests.span_helpers import toy_questions, write_squad

SHARES = [f"p_{label}" for label in LABELS]
ADDED = ["prediction", *SHARES, "truncated", "reason"]


@pytest.fixture
def predicted(cli, tmp_path):
    """Return the table's rows, and the lines that are printed without it."""

    def run(model, *words, suffix=".jsonl"):
        out = tmp_path / f"out{suffix}"
        assert str(out) in cli("predict", model, *words, "--out", out).out
        return read(out), list(map(json.loads, cli("predict", model, *words).out.splitlines()))

    return run


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_own_cells_come_back_beside_the_printed_answers(predicted, esim_run, tmp_path, suffix):
    header = ["id", "note", "premise", "hypothesis", "label"]
    given = [
        ["007", "N/A", "", "A dog moves", "neutral"],
        ["1e3", 'two\nlines, "quoted"', "The owl runs.", "A owl hunts", "unheard of"],
        ["007", "", "The cat runs.", "A cat sleeps", ""],
    ]
    with (file := tmp_path / "pairs.csv").open("w", newline="") as stream:
        csv.writer(stream).writerows([["A title"], header, given[0], [""] * 5, header, *given[1:]])
    rows, lines = predicted(esim_run, file, suffix=suffix)
    assert list(rows[0]) == header + ADDED
    assert [[row[name] for name in header] for row in rows] == given
    assert not rows[0]["prediction"] and rows[0]["reason"] == "the first text is blank"
    for row, line in zip(rows[1:], lines[1:], strict=True):
        assert row["prediction"] == line["label"]
        assert [float(row[name]) for name in SHARES] == list(line["probabilities"].values())


def test_no_name_is_lost_and_no_cell_is_a_formula(predicted, esim_run, tmp_path):
    file = tmp_path / "pairs.csv"
    file.write_text("premise,hypothesis,Prediction,p_neutral,x,x\n=1+1,@A dog,mine,-1,a,b\n")
    (row,), (line,) = predicted(esim_run, file, suffix=".csv")
    assert list(row.values())[:7] == ["1", "'=1+1", "'@A dog", "mine", "-1", "a", "b"]
    assert (row["id"], row["x_2"], row["prediction_2"]) == ("1", "b", line["label"])
    assert float(row["p_neutral_2"]) == line["probabilities"]["neutral"]


def test_json_keeps_its_numbers_and_its_late_keys(cli, esim_run, tmp_path):
    texts = '"premise": "The dog runs.", "hypothesis": "A dog moves"'
    own = [f'"uid": 12345678901234567890, {texts}', f'"uid": "7", {texts}, "late": [1.10, true]']
    (file := tmp_path / "pairs.jsonl").write_text("".join(f"{{{cells}}}\n" for cells in own))
    cli("predict", esim_run, file, "--out", out := tmp_path / "out.jsonl")
    for cells, line in zip(own, out.read_text().splitlines(), strict=True):
        assert line.startswith(f"{{{cells}, ")


def test_parquet_keeps_its_types(cli, esim_run, tmp_path):
    given = pa.table(
        {
            "id": pa.array([7, None], pa.int16()),
            "premise": pa.array(["The dog runs."] * 2, pa.large_string()),
            "hypothesis": pa.array(["A dog moves"] * 2).dictionary_encode(),
            "at": pa.array([datetime(2020, 1, 2, tzinfo=UTC), None], pa.timestamp("ms", "UTC")),
            "price": pa.array([Decimal("1.10"), None], pa.decimal128(9, 2)),
            "weights": pa.array([[0.1], []], pa.list_(pa.float32())),
        }
    )
    pq.write_table(given, file := tmp_path / "pairs.parquet")
    cli("predict", esim_run, file, "--out", out := tmp_path / "out.parquet")
    assert pq.read_table(out).select(given.column_names) == pq.read_table(file)


def test_each_candidate_of_a_question_gets_a_row(predicted, esim_run, tmp_path):
    asked = {"question": "The dog runs.", "candidates": ["A dog moves", "A dog sleeps"]}
    file = write_jsonl(tmp_path / "selqa.jsonl", [asked | {"answers": [1], "topic": "pets"}] * 2)
    rows, lines = predicted(esim_run, file)
    assert [(row["text_b"], row["label"], row["topic"]) for row in rows] == 2 * [
        ("A dog moves", "0", "pets"),
        ("A dog sleeps", "1", "pets"),
    ]
    assert [row["prediction"] for row in rows] == [line["label"] for line in lines]


def test_a_corpus_gives_its_texts_and_labels(predicted, esim_run):
    rows, lines = predicted(esim_run, ROOT / "tests/stored/v1/out/corpus", "--split", "dev")
    assert [(r["id"], r["prediction"]) for r in rows] == [(s["id"], s["label"]) for s in lines]
    assert rows[0]["text_a"] and rows[0]["label"] in LABELS and "tokens_a" not in rows[0]


def test_one_pair_under_renamed_labels(predicted, esim_run):
    renames = ["--label-map", "neutral=no", "--label-map", "contradiction=no"]
    (row,), (line,) = predicted(esim_run, "--premise", "A dog.", "--hypothesis", "It", *renames)
    assert (row["text_b"], row["p_no"]) == ("It", line["probabilities"]["no"])


def test_spans(predicted, dcn_run, tmp_path):
    rows, lines = predicted(dcn_run, write_squad(tmp_path / "squad.json", toy_questions(2)))
    assert [(r["id"], r["prediction"]) for r in rows] == [(s["id"], s["text"]) for s in lines]
    assert all(row["context"][row["start"] : row["end"]] == row["prediction"] for row in rows)


def test_roles(predicted, labeller_run, tmp_path):
    (file := tmp_path / "texts.txt").write_text("The dog runs.\n\nThe soup is cold.\n")
    assert predicted(labeller_run, file)[0] == predicted(labeller_run, file, suffix=".parquet")[1]


def test_evaluate_scores_the_table_as_it_does_the_model(cli, esim_run, tmp_path):
    file = write_pairs(tmp_path / "pairs.jsonl", toy_pairs(9, seed=7))
    cli("predict", esim_run, file, "--out", out := tmp_path / "out.csv")
    scores = [json.loads(cli("evaluate", one, file, "--json").out) for one in (out, esim_run)]
    assert scores[0]["accuracy"] == scores[1]["accuracy"]
    assert scores[0]["ece"] == pytest.approx(scores[1]["ece"])


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_a_table_is_scored_with_escaped_ids_and_a_label_that_the_data_lacks(cli, tmp_path, suffix):
    (data := tmp_path / "data.csv").write_text("id,text,label\n-x3,=D,good\nb,- awful,bad\n")
    rows = [
        {"id": "b", "text": "- awful", "prediction": "meh", "p_bad": 0.2, "p_good": 0.1},
        {"id": "-x3", "text": "=D", "prediction": "good", "p_bad": 0.1, "p_good": 0.8},
    ]
    rows = [row | {"p_meh": 1 - row["p_bad"] - row["p_good"]} for row in rows]
    write_table(table := tmp_path / f"out.{suffix}", rows)
    assert json.loads(cli("evaluate", table, data, "--json").out)["accuracy"] == 0.5


def test_faults_are_refused_and_leave_no_file(cli, esim_run, tmp_path):
    (file := tmp_path / "pairs.csv").write_text(text := "premise,hypothesis\na,b\nc\n")
    for words, fault in {
        (file,): "already exists",
        (tmp_path / "out.xlsx",): "must end in",
        (tmp_path / "out.csv", "--squad"): "--squad",
        (tmp_path / "out.csv",): "line 3",
    }.items():
        assert fault in cli("predict", esim_run, file, "--out", *words, status=2).err
    assert list(tmp_path.iterdir()) == [file] and file.read_text() == text


def test_single_texts_on_a_scale(predicted, tmp_path):
    rows = [{"text": row["text_b"], "label": str(row["label"])} for row in toy_pairs(12)]
    rlnli.train(rows, scale="ordinal", model="bilstm", out=tmp_path / "run", settings=TINY)
    (file := tmp_path / "texts.txt").write_text("A dog moves\n\n007\n")
    rows, lines = predicted(tmp_path / "run", file)
    assert rows[0]["expected"] == pytest.approx(rows[0]["p_1"] + 2 * rows[0]["p_2"])
    assert [row["text"] for row in rows] == ["A dog moves", "", "007"]
    assert [(r["id"], r["prediction"]) for r in rows] == [(s["id"], s["label"]) for s in lines]
