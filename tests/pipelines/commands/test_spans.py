import csv
import json
from collections import Counter

import pytest
from datasets import Dataset

from rlnli.corpus.storage import open_corpus
from rlnli.data.passages import Question, located_answers
from tests.helpers import toy_pairs, write_jsonl, write_pairs
from tests.span_helpers import toy_questions, write_squad

ROWS = toy_questions(6, seed=3).to_list()


def write_csv(path, rows, separator=",", above=""):
    with path.open("w", newline="") as file:
        file.write(above)
        csv.writer(file, delimiter=separator).writerows([rows[0], *(row.values() for row in rows)])
    return path


def one_answer(row):
    answer = {
        "Answer": row["answers"]["text"][0],
        "Answer Start": row["answers"]["answer_start"][0],
    }
    return {name.title(): own for name, own in row.items() if name != "answers"} | answer


def write_text(path, text):
    path.write_text(text)
    return path


def write_parquet(path):
    toy_questions(6, seed=3).to_parquet(path)
    return path


LAYOUTS = {
    "indented.json": lambda path: write_squad(path, ROWS, indent=1),
    "lines.jsonl": lambda path: write_jsonl(path, ROWS),
    "lines.json": lambda path: write_jsonl(path, ROWS),
    "array.json": lambda path: write_text(path, json.dumps(ROWS)),
    "wrapped.json": lambda path: write_text(path, json.dumps({"data": ROWS})),
    "hub.parquet": write_parquet,
    "python.csv": lambda path: write_csv(path, ROWS),
    "sheet.csv": lambda path: write_csv(
        path, list(map(one_answer, ROWS)), ";", "Our questions\n\n"
    ),
}


@pytest.fixture
def prepare(cli, tmp_path):
    def run(file, *flags, status=0):
        out = tmp_path / f"{file.name}.corpus"
        output = cli(
            "prepare", "--task", "span", "--train", file, "--out", out, *flags, status=status
        )
        return out, output

    return run


@pytest.mark.parametrize("name", LAYOUTS)
def test_every_layout_gives_the_same_corpus_with_each_raw_context_once(prepare, tmp_path, name):
    nested = open_corpus(prepare(write_squad(tmp_path / "squad.json", ROWS))[0])["train"]
    assert list(nested["text"]) == [row["context"] for row in ROWS[::2]]
    answer = {"text": ROWS[1]["answers"]["text"][0], "start": ROWS[1]["answers"]["answer_start"][0]}
    assert nested[0]["questions"][1] == {"id": "0b", "text": "Where is it?", "answers": [answer]}
    other = open_corpus(prepare(LAYOUTS[name](tmp_path / name))[0])["train"]
    assert other.to_list() == nested.to_list()


def test_unanswerable_questions_and_wrong_offsets_are_reported(prepare, cli, dcn_run, tmp_path):
    plausible = [{"text": "Day", "answer_start": ROWS[0]["context"].index("Day")}]
    impossible = {"is_impossible": True, "answers": [], "plausible_answers": plausible}
    shifted = ROWS[1]["answers"] | {"answer_start": [0]}
    rows = [ROWS[0] | {"more": impossible}, ROWS[1] | {"answers": shifted}, *ROWS[2:]]
    file = write_squad(tmp_path / "v2.json", rows)
    corpus, output = prepare(file)
    assert "1 unanswerable questions" in output.out and "1 offsets that do not" in output.out
    assert "v2.json, article 1, paragraph 1, question 2: the answer" in output.err
    (kept,) = open_corpus(corpus)["train"][0]["questions"]
    assert kept["answers"] == [
        {"text": shifted["text"][0], "start": ROWS[1]["answers"]["answer_start"][0]}
    ]
    scores = json.loads(cli("evaluate", dcn_run, file, "--json").out)
    assert [scores[name] for name in ("n", "skipped", "exact_match", "f1")] == [11, 1, 1, 1]
    assert len(cli("predict", dcn_run, file).out.splitlines()) == 12


@pytest.mark.parametrize(
    ("context", "given", "start"),
    [
        ("🎉🎉 Ann came.", 5, 3),  # Counted in UTF-16 units.
        ("Hi.\r\nAnn came.", 4, 5),  # Counted with line ends of one character.
        ("  Ann met Ann.", 10, 10),
        ("  Ann met Ann.", 9, -1),
        ("Bo came.", 0, -1),
    ],
)
def test_a_shifted_answer_is_placed_only_if_it_occurs_once(context, given, start):
    question, notes = Question("here", "1", None, context, "Who?", [("Ann", given)]), Counter()
    assert list(located_answers(question, notes)) == [{"text": "Ann", "start": start}]
    assert notes.total() == (given != start)


def test_an_answer_without_an_offset_is_placed_only_if_it_occurs_once(prepare, tmp_path):
    rows = [
        {"context": "Ann met Ann and Bo.", "question": "Who?", "answer": own}
        for own in ("Bo", "Ann")
    ]
    corpus, output = prepare(write_csv(tmp_path / "bare.csv", rows))
    questions = open_corpus(corpus)["train"][0]["questions"]
    assert [own["answers"][0]["start"] for own in questions] == [16, -1]
    assert "bare.csv, line 3" in output.err


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"data": [{"title": "x"}]}', "article 1: expected 'paragraphs'"),
        (
            '{"data": [{"paragraphs": [{"qas": [{"question": "q"}]}]}]}',
            "paragraph 1, context: expected text",
        ),
        ('{"data": []}', "has no questions"),
        ('{\n"data": [\n{]}', "line 3: not valid JSON"),
        ('{"context": "a", "question": "q"}', "line 1: no column 'answers'"),
        ('{"context": "a", "question": "q", "answers": []}', "no question with an answer"),
        ('{"context": "a", "question": "q", "answer": "a", "answer_start": "x"}', "whole number"),
        (
            '{"context": "a", "question": "q", "answers": {"text": ["a"], "answer_start": [0, 1]}}',
            "1 answers, and 2",
        ),
        ('{"context": "a", "question": "q", "answers": "{\'text\': array([1])}"}', "neither JSON"),
    ],
)
def test_a_fault_is_named_with_its_place(prepare, tmp_path, content, message):
    out, output = prepare(write_text(tmp_path / "bad.json", content), status=2)
    assert message in output.err and not out.exists()


def test_from_a_file_to_squads_prediction_file(prepare, cli, dcn_run, tmp_path):
    file = write_squad(tmp_path / "all.json", toy_questions(18))
    corpus, _ = prepare(file, "--split", "60/20/20")
    titles = [set(split["group"]) for split in open_corpus(corpus).values()]
    assert len(titles) == 3 and sum(map(len, titles)) == len(set.union(*titles)) == 6
    run = tmp_path / "run"
    log = cli("train", corpus, "--model", "dcn", "--out", run, "max_steps=1", "model.hidden=4").out
    assert "exact match" in log and "questions a second" in log
    assert [json.loads(cli("inspect", own, "--json").out)["task"] for own in (corpus, run)] == [
        "span"
    ] * 2
    assert (
        "questions" in cli("inspect", corpus).out
        and "exact_match" in cli("evaluate", run, corpus).out
    )
    answers = json.loads(cli("predict", dcn_run, file, "--squad").out)
    assert answers == {row["id"]: row["answers"]["text"][0] for row in toy_questions(18)}
    row = ROWS[0]
    line = json.loads(
        cli("predict", dcn_run, "--context", row["context"], "--question", row["question"]).out
    )
    assert (line["text"], line["start"]) == (
        row["answers"]["text"][0],
        row["answers"]["answer_start"][0],
    )
    assert line["iterations"][-1] == {name: line[name] for name in ("text", "start", "end")}


def test_pairs_and_questions_are_not_mistaken_for_each_other(
    prepare, cli, dcn_run, esim_run, labeller_run, tmp_path
):
    file = write_squad(tmp_path / "twice.json", ROWS * 2)
    spans, _ = prepare(file)
    pairs, out = tmp_path / "pairs", tmp_path / "out"
    cli("prepare", "--test", write_pairs(tmp_path / "pairs.jsonl", toy_pairs()), "--out", pairs)
    for message, *command in [
        ("Use --model dcn", "train", spans, "--model", "esim", "--out", out),
        ("holds pairs, and the model reads questions", "evaluate", dcn_run, pairs),
        ("holds questions", "evaluate", esim_run, spans, "--split", "train"),
        ("not a dcn model", "predict", esim_run, pairs, "--squad"),
        ("'0a' comes twice", "predict", dcn_run, file, "--squad"),
        ("cannot be averaged", "ensemble", dcn_run, dcn_run, "--out", out),
        ("takes a corpus of pairs", "annotate", spans, "--with", "srl", "--labeller", labeller_run),
        ("takes a model of pairs", "calibrate", dcn_run, pairs),
    ]:
        assert message in cli(*command, status=2).err


def test_odd_cells_are_read_as_they_are(prepare, cli, dcn_run, tmp_path):
    context = "Sets:\r\n{1, 2} and more."
    rows = [{"id": n, "context": context, "question": "Which?", "answer": "{1, 2}"} for n in (0, 1)]
    Dataset.from_list([*rows, rows[0] | {"id": 2, "question": None}]).to_parquet(tmp_path / "a.pq")
    for file in (tmp_path / "a.pq", write_csv(tmp_path / "a.csv", rows)):
        (passage,) = open_corpus(prepare(file)[0])["train"]
        assert passage["text"] == context
        assert [(own["id"], own["answers"]) for own in passage["questions"]] == [
            (name, [{"text": "{1, 2}", "start": 7}]) for name in "01"
        ]
    empty = write_jsonl(tmp_path / "empty.jsonl", [{"context": None, "question": "Who?"}])
    assert json.loads(cli("predict", dcn_run, empty).out)["text"] == ""


def test_runs_are_compared_on_questions(prepare, cli, dcn_run, tmp_path):
    corpus, _ = prepare(write_squad(tmp_path / "all.json", ROWS))
    weak = tmp_path / "weak"
    cli("train", corpus, "--model", "dcn", "--out", weak, "max_steps=1", "model.hidden=4")
    on = (corpus, "--split", "train", "--json")
    table = json.loads(cli("compare", dcn_run, weak, "--on", *on).out)
    assert table["metrics"] == ["exact_match", "f1"]
    on_file = json.loads(cli("compare", dcn_run, weak, "--on", tmp_path / "all.json", "--json").out)
    assert on_file["rows"] == table["rows"]
    f1 = json.loads(cli("evaluate", weak, *on).out)["f1"]
    assert [row["metrics"]["f1"]["mean"] for row in table["rows"]] == pytest.approx([1, f1])
