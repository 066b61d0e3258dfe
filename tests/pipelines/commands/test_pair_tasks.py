"""Paraphrase and ranking, from files to scores."""

import json
import random
import re
from statistics import fmean

import pytest
from datasets import Dataset

import rlnli
from rlnli.corpus.storage import corpus_record, open_corpus
from rlnli.tasks import source
from tests.helpers import FITTING, TINY, make_splits, shared_data, write_jsonl

ANIMALS = ["dog", "cat", "owl", "fox"]


def write_answers(path, n=24):
    """Question 0 of every four has no right answer, and question 1 no wrong one. No header."""
    rows = [
        (f"Who hunts at {number} ?", f"The {animal} {'hunts' if right else 'sleeps'} .", right)
        for number in range(n)
        for at, animal in enumerate(ANIMALS)
        for right in [int(number % 4 == 1 or (number % 4 > 1 and at == number % 3))]
    ]
    random.Random(0).shuffle(rows)
    path.write_text("".join("\t".join(map(str, row)) + "\n" for row in rows))
    return rows


def train(cli, tmp_path, task, **settings):
    corpus, run = tmp_path / f"{task} corpus", tmp_path / f"{task} run"
    write_answers(file := tmp_path / "answers.txt")
    cli("prepare", "--task", task, "--train", file, "--test", file, "--out", corpus)
    assignments = [f"{key}={value}" for key, value in (TINY | settings).items()]
    cli("train", corpus, "--model", "esim", "--out", run, *assignments)
    return run


def test_a_ranking_corpus_keeps_questions_whole_and_counts_them(cli, tmp_path):
    write_answers(file := tmp_path / "a.txt", 40)
    out = tmp_path / "corpus"
    cli("prepare", "--task", "ranking", "--train", file, "--split", "60/20/20", "--out", out)
    corpus, record = open_corpus(out), corpus_record(out)
    assert [len(set(split["text_a"])) for split in corpus.values()] == [24, 8, 8]
    assert corpus.num_rows == {"train": 96, "dev": 32, "test": 32}
    assert (record.task, record.stored_version) == ("ranking", 5)
    for name, split in corpus.items():
        kinds = [int(text.split()[3]) % 4 for text in set(split["text_a"])]
        figures = record.model_dump()["splits"][name]
        assert figures["questions_without_right"] == kinds.count(0)
        assert figures["questions_without_wrong"] == kinds.count(1)
    assert "| Questions | 24 | 8 | 8 |" in (out / "README.md").read_text()


def test_the_task_survives_annotation_and_selection(cli, tmp_path, stanza_folder):
    write_answers(file := tmp_path / "a.txt", 4)
    cli("prepare", "--task", "paraphrase", "--train", file, "--out", tmp_path / "corpus")
    cli("annotate", tmp_path / "corpus", "--with", "pos", "--stanza", stanza_folder)
    data = open_corpus(tmp_path / "corpus")["train"].shuffle(seed=0).filter(lambda row: row["id"])
    splits = make_splits(data, data)
    assert (splits.task, list(splits.annotators)) == ("paraphrase", ["pos"])
    assert make_splits(data, data, "nli").task == "nli"


@pytest.mark.parametrize(
    ("labels", "flags", "message"),
    [
        ("1 2", [], "line 3: unknown label '2'. The labels are: irrelevant, relevant"),
        ("1 -1", [], "No row to train on has the label 0"),
        ("1 0", ["--labels", "1,0"], "takes no --labels"),
    ],
)
def test_labels_that_do_not_fit_the_task_are_refused(cli, tmp_path, labels, flags, message):
    file = tmp_path / "a.csv"
    file.write_text("question,answer,label\n" + "".join(f"a,b,{n}\n" for n in labels.split()))
    command = ["prepare", "--task", "ranking", "--train", file, "--out", tmp_path / "c", *flags]
    assert message in cli(*command, status=2).err


def test_scitail_has_the_same_two_labels_in_both_formats(cli, tmp_path):
    (tmp_path / "a.tsv").write_text("Ice melts\tIt thaws\tentails\nIce melts\tIt thaws\tneutral\n")
    row = {"sentence1": "Ice melts", "sentence2": "It thaws"}
    parses = {"sentence1_binary_parse": "( Ice melts )"}
    parses["sentence1_parse"] = "(ROOT (S (NP (NN Ice)) (VP (VBZ melts))))"
    parses["sentence2_parse"] = "(ROOT (S (NP (PRP It)) (VP (VBZ thaws))))"
    labels = [
        {"gold_label": name, "annotator_labels": [name]} for name in ("entailment", "neutral")
    ]
    write_jsonl(tmp_path / "b.txt", [row | parses | figures for figures in labels])
    write_jsonl(tmp_path / "other.jsonl", [row | figures for figures in labels])
    for name, n_labels in [("a.tsv", 2), ("b.txt", 2), ("other.jsonl", 3)]:
        cli("prepare", "--train", tmp_path / name, "--out", out := tmp_path / f"{name}.corpus")
        data = open_corpus(out)["train"]
        assert (list(data["label"]), data.features["label"].num_classes) == ([0, 1], n_labels)


def test_evaluate_agrees_with_predict_across_chunks_and_states_its_rule(cli, tmp_path, monkeypatch):
    run = train(cli, tmp_path, "ranking", max_steps=1)
    rows = write_answers(file := tmp_path / "answers.txt")
    monkeypatch.setattr(source, "ROWS_PER_CHUNK", 7)
    lines = cli("predict", run, file).out.splitlines()
    by_question = {}
    for (question, _, right), line in zip(rows, lines, strict=True):
        score = json.loads(line)["probabilities"]["relevant"]
        by_question.setdefault(question, []).append((-score, right))
    ranked = [[right for _, right in sorted(figures)] for figures in by_question.values()]
    for rule, kept in [
        ("answerable", [figures for figures in ranked if 1 in figures]),
        ("clean", [figures for figures in ranked if 1 in figures and 0 in figures]),
        ("all", ranked),
    ]:
        flags = ["--questions", rule] * (rule != "answerable")
        for data in (file, tmp_path / "ranking corpus"):
            found = json.loads(cli("evaluate", run, data, "--json", *flags).out)
            expected = fmean(1 / (figures.index(1) + 1) if 1 in figures else 0 for figures in kept)
            assert found["mrr"] == pytest.approx(expected)
            assert (found["questions"], found["question_rule"]) == (len(kept), rule)
            assert found["questions_skipped"] == 24 - len(kept)
    assert re.search("answerable +a question needs a right answer", cli("evaluate", run, file).out)


def test_rank_puts_the_answer_first_and_breaks_ties_by_text(cli, tmp_path):
    run = train(cli, tmp_path, "ranking", **FITTING)
    model = rlnli.load(run)
    # Texts that differ only in their spaces have the same tokens.
    texts = ["The owl sleeps .", "The owl hunts .", "The  owl sleeps .", "The owl sleeps ."]
    ranked = model.rank("Who hunts at 2 ?", texts)
    assert [(figures.index, figures.text) for figures in ranked] == [
        (n, texts[n]) for n in (1, 2, 0, 3)
    ]
    (best,) = model.predict([("Who hunts at 2 ?", texts[1])])
    assert ranked[0].score == pytest.approx(best.probabilities["relevant"], abs=1e-5)
    assert ranked[0].score > ranked[1].score == ranked[3].score
    backwards = model.rank("Who hunts at 2 ?", reversed(texts))
    assert [(figures.text, figures.score) for figures in backwards] == [
        (r.text, r.score) for r in ranked
    ]
    assert model.rank("Who?", []) == []
    with pytest.raises(rlnli.InputError, match="list of texts"):
        model.rank("Who?", "Owls.")
    call = re.search(r"print\((model\.rank.*)\)", (run / "model/README.md").read_text())[1]
    assert len(eval(call, {"model": model})) == 2


def test_what_belongs_to_one_task_is_refused_for_another(cli, tmp_path, esim_run):
    runs = [train(cli, tmp_path, task, max_steps=1) for task in ("paraphrase", "ranking")]
    file = tmp_path / "answers.txt"
    assert {"f1", "map"} & {*json.loads(cli("evaluate", runs[0], file, "--json").out)} == {"f1"}
    assert "for ranking" in cli("evaluate", runs[0], file, "--questions", "all", status=2).err
    refusal = cli("ensemble", *runs, "--out", tmp_path / "both", status=2).err
    assert "trained for paraphrase, the other for ranking" in refusal
    with pytest.raises(rlnli.InputError, match="can rank"):
        rlnli.load(esim_run).rank("Who?", ["Owls."])


def test_him_is_scored_for_its_task(cli, tmp_path):
    rows, run = write_answers(file := tmp_path / "a.txt"), tmp_path / "run"
    data = Dataset.from_list([{"question": a, "answer": b, "label": n} for a, b, n in rows])
    settings = TINY | {"max_steps": 1}
    rlnli.train(data, dev=data, model="him", task="ranking", out=run, settings=settings)
    scores = json.loads(cli("evaluate", run, file, "--json").out)
    assert json.loads((run / "metrics.json").read_text())["dev"]["map"] == scores["map"]


@pytest.mark.parametrize(
    ("name", "rows", "answerable", "clean"),
    [
        ("trecqa/test.csv.gz", 1517, 89, 68),
        ("wikiqa/WikiQA-test.txt.gz", 6165, 243, 237),
        ("wikiqa/WikiQA-dev.tsv.gz", 2733, 126, 122),
        ("selqa/selqa-ass-dev.json.gz", 9419 - 42, 785, 785),
    ],
)
def test_the_real_files_give_their_published_counts(cli, tmp_path, name, rows, answerable, clean):
    cli("prepare", "--task", "ranking", "--test", shared_data(name), "--out", tmp_path / "corpus")
    figures = corpus_record(tmp_path / "corpus").model_dump()["splits"]["test"]
    with_right = figures["questions"] - figures["questions_without_right"]
    found = figures["rows"], with_right, with_right - figures["questions_without_wrong"]
    assert found == (rows, answerable, clean)
