"""Python gives what the commands give."""

import json
import shutil

import pandas as pd
import pytest
from datasets import Dataset

import rlnli
from rlnli.corpus.storage import open_corpus
from rlnli.metrics.calibration import Calibration
from rlnli.saved.unfinished import mark_unfinished
from tests.helpers import LABELS, TINY, toy_pairs, toy_roles, write_jsonl
from tests.span_helpers import toy_questions

READING = {"text_a": "one", "text_b": "two", "label": "verdict", "annotator": "who", "id": "item"}
FLAGS = [part for key, name in READING.items() for part in (f"--{key.replace('_', '-')}", name)]


@pytest.fixture
def votes():
    """A row for each of three votes on twelve pairs, of which one dissents."""
    return pd.DataFrame(
        {"item": f"i{n}", "one": row["text_a"], "two": f"{row['text_b']} at {n}", "who": who}
        | {"verdict": LABELS[(row["label"] + (who == "cy")) % 3]}
        for n, row in enumerate(toy_pairs(12, seed=7))
        for who in ("ann", "bo", "cy")
    )


@pytest.fixture
def file(votes, tmp_path):
    votes.to_csv(tmp_path / "votes.csv", index=False)
    return tmp_path / "votes.csv"


def lines(output):
    return list(map(json.loads, output.out.splitlines()))


def test_every_kind_of_data_gives_the_commands_scores(cli, esim_run, votes, file, tmp_path):
    (expected,) = lines(cli("evaluate", esim_run, file, *FLAGS, "--json"))
    assert expected["n"] == 12 and expected["seen"] == {"train": 0, "dev": 0}
    model = rlnli.load(esim_run)
    for data in (votes, Dataset.from_pandas(votes), votes.to_dict("records")):
        assert rlnli.evaluate(model, data, **READING) == expected
    cli("prepare", "--test", file, *FLAGS, "--out", folder := tmp_path / "corpus")
    for data in (folder, str(folder), corpus := open_corpus(folder), corpus["test"]):
        assert rlnli.evaluate(esim_run, data) == expected
    assert rlnli.evaluate(model, toy_pairs(96))["seen"]["train"] == 96


def test_predictions_have_the_commands_ids(cli, esim_run, votes, file):
    expected, model = lines(cli("predict", esim_run, file, *FLAGS)), rlnli.load(esim_run)
    assert [line["id"] for line in expected] == list(votes["item"])
    frame = votes.rename(columns={"one": "premise", "two": "hypothesis", "item": "id"})
    frame = frame[["id", "premise", "hypothesis"]]
    for answers in (rlnli.predict(esim_run, votes, **READING), model.predict(frame)):
        assert list(map(model.line, answers)) == expected
        assert answers == model.predict(zip(votes["one"], votes["two"], strict=True))


def test_questions_and_sentences_are_scored_from_python(cli, dcn_run, labeller_run, tmp_path):
    questions = toy_questions(3, seed=2).to_list()
    file = write_jsonl(tmp_path / "questions.jsonl", questions)
    (expected,) = lines(cli("evaluate", dcn_run, file, "--json"))
    answerer = rlnli.load(dcn_run, rlnli.Answerer)
    assert rlnli.evaluate(answerer, pd.DataFrame(questions)) == expected
    answers = answerer.predict(pd.DataFrame(questions))
    assert list(map(answerer.line, answers)) == lines(cli("predict", dcn_run, file))

    sentences = toy_roles(8, seed=3)
    assert rlnli.evaluate(labeller_run, sentences)["f1"] == 1
    texts = [" ".join(tokens) for tokens in sentences["tokens"]]
    roles = rlnli.predict(labeller_run, pd.DataFrame({"id": list("abcdefgh"), "text": texts}))
    assert [(one.id, one.srl) for one in roles] == [*zip("abcdefgh", sentences["srl"], strict=True)]
    with pytest.raises(rlnli.InputError, match="opens as Labeller, not as Predictor"):
        rlnli.load(labeller_run, rlnli.Predictor)


def test_calibrating_saves_only_where_it_is_told_to(cli, esim_run, votes, file, tmp_path):
    run = shutil.copytree(esim_run, tmp_path / "run")
    model = rlnli.load(run)
    before = model.calibration
    fitted = rlnli.calibrate(model, votes, coverage=0.5, **READING)
    assert model.calibration == rlnli.load(run).calibration == before != fitted.calibration
    scores = rlnli.evaluate(fitted, votes, **READING)
    assert (scores["answered"], scores["seen"]["dev"]) == (0.5, 12)

    rlnli.calibrate(model, votes, coverage=0.5, out=tmp_path / "copy", **READING)
    assert rlnli.load(run).calibration == before
    cli("calibrate", run, file, *FLAGS, "--coverage", 0.5)
    for saved in (run, tmp_path / "copy"):
        assert rlnli.evaluate(saved, votes, **READING) == scores
    with pytest.raises(rlnli.InputError, match="accuracy= or coverage=, not both"):
        rlnli.calibrate(model, votes, accuracy=0.9, coverage=0.5, **READING)


def test_a_calibration_is_not_saved_with_other_weights(esim_run, votes, tmp_path):
    model = rlnli.load(run := shutil.copytree(esim_run, tmp_path / "run"))
    shutil.rmtree(run)
    rlnli.train(toy_pairs(seed=3), model="esim", out=run, settings=TINY)
    with pytest.raises(rlnli.InputError, match="other weights"):
        rlnli.calibrate(model, votes, out=tmp_path / "copy", **READING)
    assert not (tmp_path / "copy").exists()
    assert rlnli.calibrate(model, votes, **READING).calibration != Calibration()


@pytest.mark.parametrize("use", [rlnli.evaluate, rlnli.calibrate])
def test_votes_without_annotators_are_not_taken_for_gold_rows(esim_run, votes, use):
    with pytest.raises(rlnli.InputError, match=r"24 of 36 rows repeat a pair.*votes=\['verdict'\]"):
        use(esim_run, votes.drop(columns="who"), text_a="one", text_b="two", label="verdict")


def test_a_label_map_renames_and_adds_up_the_answers(cli, esim_run):
    pair, merged = ("A dog runs", "An animal moves"), "neutral=other,contradiction=other"
    shares = rlnli.predict(esim_run, [pair])[0].probabilities
    expected = {"entailment": shares["entailment"], "other": 1 - shares["entailment"]}
    (line,) = lines(
        cli(
            "predict",
            esim_run,
            "--premise",
            pair[0],
            "--hypothesis",
            pair[1],
            "--label-map",
            merged,
        )
    )
    (answer,) = rlnli.predict(esim_run, [pair], label_map=[merged])
    assert line["probabilities"] == answer.probabilities == pytest.approx(expected)
    assert line["label"] == answer.label == max(expected, key=expected.get)


def test_predictions_for_other_texts_or_beside_another_answer_are_refused():
    data = pd.DataFrame({"id": [1, 2, 3], "premise": [*"abc"], "hypothesis": [*"xyz"]})
    data["label"] = LABELS
    given = data.rename(columns={"label": "prediction"})
    assert rlnli.evaluate(given[::-1], data)["accuracy"] == 1
    with pytest.raises(rlnli.InputError, match="row 3: 'premise' is not that of the same item"):
        rlnli.evaluate(given.assign(id=[3, 2, 1]), data)
    stale = data.assign(label=[LABELS[1], *LABELS[1:]])
    assert rlnli.evaluate(stale.assign(confidence=[0.9, 0.8, 0.7]), data)["accuracy"] == 2 / 3
    with pytest.raises(rlnli.InputError, match="the model's answers in 'llm'"):
        rlnli.evaluate(stale.assign(llm=[1, 2, 0]), data)


def test_a_word_model_says_that_it_cannot_read_unspaced_text(esim_run, caplog):
    rlnli.predict(esim_run, [("A dog runs", "An animal moves")])
    assert "without spaces" not in caplog.text
    rlnli.predict(esim_run, [("一只小狗在公园里跑步", "有动物在外面活动")])
    assert "without spaces" in caplog.text


def test_a_hub_name_gets_a_hint(cli, file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(rlnli.InputError, match="write hf:owner/name"):
        rlnli.load("owner/name")
    for command in ("evaluate", "predict", "calibrate", "explain"):
        assert "write hf:owner/name" in cli(command, "owner/name", file, status=2).err


def test_a_page_says_that_its_run_is_unfinished(esim_run, tmp_path):
    run = shutil.copytree(esim_run, tmp_path / "run")
    assert "Unfinished" not in rlnli.explain(run, [("a", "b")]).html
    mark_unfinished(run / "model")
    assert "Unfinished" in rlnli.explain(run, [("a", "b")]).html


def test_a_page_spells_out_control_characters(esim_run):
    page = rlnli.explain(esim_run, [{"premise": "a\x1b[2J <b>", "hypothesis": "x\u202ey"}]).html
    assert "a\\u001b[2J &lt;b&gt;" in page and "x\\u202ey" in page
    assert not {"\x1b", "\u202e"} & set(page)
