import json
import shutil

import pytest

import rlnli
from rlnli.corpus.storage import open_corpus
from rlnli.saved.unfinished import mark_unfinished
from rlnli.support.precision import cpu_has_bfloat16
from tests.helpers import FITTING, LABELS, TINY, toy_pairs, write_pairs


@pytest.fixture
def corpus(cli, tmp_path):
    """Its train has no label at all, and its labels are in another order than the teacher's."""
    files = {"unlabelled": toy_pairs(96, seed=4), "dev": toy_pairs(9, seed=5)}
    flags = [f"--{k}={write_pairs(tmp_path / f'{k}.jsonl', rows)}" for k, rows in files.items()]
    cli("prepare", *flags, "--labels", ",".join(LABELS[::-1]), "--out", tmp_path / "corpus")
    return tmp_path / "corpus"


def test_a_student_learns_from_a_teacher_alone(cli, corpus, esim_run, tmp_path):
    keys = [f"{key}={value}" for key, value in (TINY | FITTING).items()]
    training = "train", corpus, "--model", "esim", "--out", tmp_path / "run", *keys
    assert "too few rows with a gold label" in cli(*training, status=2).err
    cli("teach", corpus, "--teacher", esim_run)
    assert "96 pairs are model-labelled alone" in cli(*training).err
    assert json.loads((tmp_path / "run/metrics.json").read_text())["dev"]["accuracy"] == 1
    assert "model-labelled" in (tmp_path / "run/model/README.md").read_text()


def test_its_probabilities_are_stored_by_name_and_apart_from_the_votes(cli, corpus, esim_run):
    teaching = "teach", corpus, "--teacher", esim_run, "--precision", "fp32"
    cli(*teaching, "--temperature", "3")
    assert "It read 0 distinct pairs" in cli(*teaching).out
    taught = open_corpus(corpus)
    row = taught["train"][1]
    (answer,) = row["model_votes"]
    expected = rlnli.load(esim_run).predict([(row["text_a"], row["text_b"])])[0].probabilities
    assert answer["probabilities"] == pytest.approx([expected[n] for n in LABELS[::-1]], abs=1e-5)
    assert (row["votes"], row["label"]) == ([0, 0, 0], -1)
    assert not any(taught["dev"]["model_votes"])
    card = (corpus / "README.md").read_text()
    assert "model-labelled" in card and str(esim_run.parent) not in card


@pytest.mark.skipif(not cpu_has_bfloat16(), reason="This CPU has no bfloat16.")
def test_each_precision_has_its_own_cache_and_nearly_the_same_answers(cli, corpus, esim_run):
    answers = []
    for precision in "fp32", "bf16":
        cli("teach", corpus, "--teacher", esim_run, "--precision", precision)
        rows = open_corpus(corpus)["train"]["model_votes"]
        answers.append([share for (own,) in rows for share in own["probabilities"]])
    assert answers[0] != answers[1]
    assert answers[0] == pytest.approx(answers[1], abs=0.02)


def test_a_second_teacher_is_one_more_annotator(cli, corpus, esim_run, encoder_run, tmp_path):
    cli("teach", corpus, "--teacher", esim_run)
    cli("teach", corpus, "--teacher", encoder_run, "--out", tmp_path / "copy")
    counts = [
        len(open_corpus(own)["train"][0]["model_votes"]) for own in (corpus, tmp_path / "copy")
    ]
    assert counts == [1, 2]


def test_a_teachers_labels_are_joined_only_when_told(cli, esim_run, tmp_path):
    rows = "".join(f"{row['text_a']},{row['text_b']},entailment\n" for row in toy_pairs(3))
    (tmp_path / "a.csv").write_text(f"s1,s2,label\n{rows}a,b,not_entailment\n")
    cli(
        "prepare",
        "--train",
        tmp_path / "a.csv",
        "--test",
        tmp_path / "a.csv",
        "--out",
        tmp_path / "c",
    )
    teaching = "teach", tmp_path / "c", "--teacher", esim_run
    assert "unknown label 'neutral'" in cli(*teaching, status=2).err
    log = cli(*teaching, "--label-map", "neutral=not_entailment,contradiction=not_entailment").err
    assert "trained on 3 pairs of test" in log
    second = [
        own[0]["probabilities"][1] for own in open_corpus(tmp_path / "c")["train"]["model_votes"]
    ]
    answers = rlnli.load(esim_run).predict([(row["text_a"], row["text_b"]) for row in toy_pairs(3)])
    others = [1 - answer.probabilities["entailment"] for answer in answers]
    assert second[:3] == pytest.approx(others, abs=0.02)
    assert [round(share) for share in second[:3]] == [0, 1, 1]


def test_a_run_that_ignores_teachers_resumes_on_the_taught_corpus(cli, esim_run, tmp_path):
    cli(
        "prepare",
        "--train",
        write_pairs(tmp_path / "a.jsonl", toy_pairs()),
        "--out",
        tmp_path / "c",
    )
    training = "train", tmp_path / "c", "--model", "esim", "--out", tmp_path / "run"
    cli(*training, "model.hidden=4", "epochs=2", "max_steps=1", "objective.target=gold")
    cli("teach", tmp_path / "c", "--teacher", esim_run)
    assert "Resuming after step 1" in cli(*training, "--resume").err


def test_a_corpus_says_that_its_teacher_was_unfinished(cli, corpus, esim_run, tmp_path):
    early = shutil.copytree(esim_run / "model", tmp_path / "early")
    mark_unfinished(early)
    for teacher, is_said in ((early, True), (esim_run, False)):
        cli("teach", corpus, "--teacher", teacher)
        assert ("(unfinished)" in (corpus / "README.md").read_text()) == is_said
        assert ("(unfinished)" in cli("inspect", corpus).out) == is_said


def test_an_inference_model_teaches_single_texts_by_their_categories(cli, esim_run, tmp_path):
    corpus, texts = tmp_path / "corpus", ["The dog runs.", "The cat sits."]
    (tmp_path / "texts.txt").write_text("\n".join(texts))
    (tmp_path / "dev.csv").write_text("text,label\nAn owl flies.,up\nAn owl rests.,down\n")
    files = "--unlabelled", tmp_path / "texts.txt", "--dev", tmp_path / "dev.csv"
    cli("prepare", *files, "--labels", "up,down", "--out", corpus)
    teaching = "teach", corpus, "--teacher", esim_run, "--precision", "fp32"
    assert "--zero-shot" in cli(*teaching, status=2).err
    asking = *teaching, "--label-map", "moves=up,sleeps=down", "--template"
    cli(*asking, "A dog {}", "--zero-shot", "moves,sleeps")
    cli(*asking, "A dog {}", "--zero-shot", "sleeps,moves")
    cli(*asking, "It never {}", "--zero-shot", "moves,sleeps")
    taught = open_corpus(corpus)["train"][0]
    for stored, template in zip(taught["model_votes"], ["A dog {}", "It never {}"], strict=True):
        model = rlnli.zero_shot(esim_run, ["moves", "sleeps"], template=template)
        expected = model.predict([taught["text"]])[0].probabilities.values()
        assert stored["probabilities"] == pytest.approx(list(expected), abs=1e-5)
