"""Single texts, through every command."""

import html
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.special import logit
from transformers import AutoModelForSequenceClassification, AutoTokenizer

import rlnli
from rlnli.corpus.storage import open_corpus
from tests.helpers import FITTING, TINY, toy_pairs, write_jsonl, write_pairs

MOODS = {"glad": "good", "sad": "bad"}
TEXTS = ["The owl is glad", "A big fox is sad now"]
PAIR = ("The dog runs", "A dog moves")


def moods(n=32, start=0):
    """A row for each vote. One word decides, and one vote in three dissents on some items."""
    rows = []
    for number in range(start, start + n):
        word = list(MOODS)[number % 2]
        text = f"The {'big ' * (number % 3)}owl {number} is {word}{' now' * (number % 5 < 2)}"
        for annotator in ("ann", "bo", "cy"):
            label = "bad" if annotator == "cy" and number % 4 == 0 else MOODS[word]
            rows.append({"item": number, "text": text, "annotator": annotator, "label": label})
    return pd.DataFrame(rows)


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    out = tmp_path_factory.mktemp("texts") / "corpus"
    rlnli.prepare(moods(), dev=moods(8, 40), test=moods(8, 50), out=out)
    return out


@pytest.fixture(scope="module")
def run(corpus):
    settings = TINY | FITTING | {"epochs": 6}
    rlnli.train(corpus, model="bilstm", out=corpus.parent / "run", settings=settings)
    return corpus.parent / "run"


@pytest.fixture(scope="module")
def transformer_run(corpus, tiny_bert):
    settings = {"model.backbone": str(tiny_bert), "epochs": 1, "precision": "fp32"}
    rlnli.train(corpus, model="transformer", out=corpus.parent / "bert", settings=settings)
    return corpus.parent / "bert"


def shares(answers):
    return np.array([list(answer.probabilities.values()) for answer in answers])


def choice(user, label):
    result = {"type": "choices", "from_name": "mood", "value": {"choices": [label]}}
    return {"completed_by": user, "result": [result]}


LAYOUTS = {
    "a row a vote": ("item,text,worker,label\n1,Hi,a,x\n1,,b,x\n2,Go,a,y\n2,Go,b,x\n", []),
    "a column each": ("body;ann;bo\nHi;x;x\nGo;y;x\n", ["--text", "body", "--votes", "ann", "bo"]),
    "numbered": (",text,label1,label2\n0,Hi,x,x\n1,Go,y,x\n", []),
    "counts": ("text,x,y\nHi,2,0\nGo,1,1\n", ["--labels", "x,y", "--votes", "x", "y"]),
    "an answer": ("text,worker,answer\nHi,a,x\nHi,b,x\nGo,a,y\nGo,b,x\n", ["--text", "text"]),
    "MTurk": (
        "HITId,WorkerId,Input.text1,Input.text2,Answer.label1,Answer.label2\n"
        "h,a,Hi,Go,x,y\nh,b,Hi,Go,x,x\n",
        ["--text", "Input.text"],
    ),
    "a list": ([{"text": "Hi", "votes": ["x", "x"]}, {"text": "Go", "votes": ["y", "x"]}], []),
    "Label Studio": (
        [
            {"id": 1, "data": {"text": "Hi"}, "annotations": [choice(1, "x"), choice(2, "x")]},
            {"id": 2, "data": {"text": "Go"}, "annotations": [choice(1, "y"), choice(2, "x")]},
        ],
        [],
    ),
    "Argilla": (
        [
            {"text": text, "mood.responses": votes, "mood.responses.users": ["a", "b"]}
            for text, votes in (("Hi", ["x", "x"]), ("Go", ["y", "x"]))
        ],
        [],
    ),
    "Prodigy": (
        [
            {"text": text, "accept": [vote], "answer": "accept", "_annotator_id": who}
            for text, votes in (("Hi", "xx"), ("Go", "yx"))
            for who, vote in zip("ab", votes, strict=True)
        ],
        [],
    ),
}


@pytest.mark.parametrize(("content", "flags"), LAYOUTS.values(), ids=LAYOUTS)
def test_every_layout_of_votes_gives_the_same_corpus(cli, tmp_path, content, flags):
    if isinstance(content, str):
        (file := tmp_path / "rows.csv").write_text(content)
    else:
        file = write_jsonl(tmp_path / "rows.jsonl", content)
    cli("prepare", "--train", file, "--out", tmp_path / "corpus", *flags)
    corpus = open_corpus(tmp_path / "corpus")
    assert (corpus.task, corpus.labels) == ("classification", ["x", "y"])
    rows = corpus["train"].select_columns(["text", "votes"]).to_dict()
    assert rows == {"text": ["Hi", "Go"], "votes": [[2, 0], [1, 1]]}


def test_a_column_text_beside_a_second_text_is_a_pair():
    rows = [{"text": "Hi", "hypothesis": label, "label": label} for label in "xy"]
    assert rlnli.prepare(rows).task == "nli"
    assert rlnli.prepare(rows, text="hypothesis")["train"]["text"] == ["x", "y"]
    with pytest.raises(rlnli.InputError, match=r"row 2.*second text of a pair"):
        rlnli.prepare([{"text": "Ho", "label": "x"}, *rows])
    for keywords in ({"text_b": "hypothesis"}, {"task": "paraphrase"}):
        with pytest.raises(rlnli.InputError, match="text= is for single texts"):
            rlnli.prepare(rows, text="text", **keywords)


@pytest.mark.parametrize("others", [["premise"], ["question"], ["premise", "question"]])
def test_a_column_text_beside_a_first_text_is_read_only_as_flags_say(run, others):
    rows = [
        dict.fromkeys(others, "Owls hunt.") | {"text": f"Text {n}", "label": "ab"[n]}
        for n in (0, 1)
    ]
    with pytest.raises(rlnli.InputError, match=r"no column for the second text.*For one text"):
        rlnli.prepare(rows)
    with pytest.raises(rlnli.InputError, match="and 'text' look like a pair"):
        rlnli.predict(run, rows)
    assert rlnli.prepare(rows, text="text").task == "classification"
    assert rlnli.prepare(rows, text_b="text", text_a=others[0])["train"][1]["text_b"] == "Text 1"


def test_a_second_text_under_an_unusual_name_is_not_lost_in_silence(caplog):
    rows = [{"text": "Owls hunt.", "reply": "So they do.", "label": label} for label in "ab"]
    rlnli.prepare([rows[0], rows[1] | {"text": "Go."}])
    assert "left unread: 'reply'" in caplog.text
    with pytest.raises(rlnli.InputError, match="'entailment' is a label for pairs"):
        rlnli.prepare([rows[0] | {"label": "entailment"}])


def test_no_text_lies_in_two_splits_and_an_overlap_is_reported():
    rows = [{"text": f"Owl {n // 2}{'!' * (n % 2)}", "label": "xy"[n % 2]} for n in range(40)]
    extra = [{"text": f"owl {n}"} for n in range(21)]
    corpus = rlnli.prepare(rows, split="60/40", exclude=[{"text": "OWL 0"}], unlabelled=extra)
    train, dev = ({re.sub(r"\D", "", text) for text in part["text"]} for part in corpus.values())
    assert not train & dev
    assert train | dev == set(map(str, range(1, 21)))
    lines = []
    rlnli.prepare(rows, dev=rows[:3], report=lines.append)
    assert "Of its 3 rows, 3 share their text with train" in lines[0]


def test_the_cards_and_inspect_speak_of_one_text(cli, corpus, run):
    card = (corpus / "README.md").read_text()
    assert "| 0 | train | The owl 0 is glad now | bad 1, good 2 |" in card
    assert "| dev | train | 0 |\n" in card
    assert 'predict(["Owls' in (run / "model" / "README.md").read_text()
    assert "tokens in text:" in cli("inspect", corpus).out


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("lines.txt", "The owl, it is glad\nA fox is sad\n"),
        ("quoted.csv", 'text\n"The owl, it is glad"\nA fox is sad\n'),
        ("pandas.csv", ',text\n0,"The owl, it is glad"\n1,A fox is sad\n'),
        ("table.txt", "label\ttext\nx\tThe owl, it is glad\ny\tA fox is sad\n"),
    ],
)
def test_every_kind_of_input_gets_the_same_answers(cli, run, tmp_path, name, content):
    model, texts = rlnli.load(run), ["The owl, it is glad", "A fox is sad"]
    answers = model.predict(texts)
    assert model.predict(pd.DataFrame({"body": texts}), text="body") == answers
    (tmp_path / name).write_text(content)
    lines = cli("predict", run, tmp_path / name).out + cli("predict", run, "--text", texts[0]).out
    printed = [list(json.loads(line)["probabilities"].values()) for line in lines.splitlines()]
    np.testing.assert_allclose(printed, shares([*answers, answers[0]]), atol=1e-5)


def test_a_model_learns_and_is_scored_on_a_corpus_a_table_or_its_predictions(run, corpus):
    model = rlnli.load(run)
    glad, sad, blank = model.predict([*TEXTS, " "])
    assert (glad.label, sad.label, blank.reason) == ("good", "bad", "the text is blank")
    scores, table = rlnli.evaluate(model, corpus), moods(8, 50)
    assert (scores["n"], scores["accuracy"], scores["seen"]["train"]) == (8, 1, 0)
    assert rlnli.evaluate(model, table)["kl"] == pytest.approx(scores["kl"])
    given = pd.DataFrame(answer.probabilities for answer in model.predict(open_corpus(corpus)))
    assert rlnli.evaluate(given, table)["kl"] == pytest.approx(scores["kl"])
    assert rlnli.evaluate(model, moods(3))["seen"]["train"] == 3


def test_the_wrong_number_of_texts_is_refused(cli, run, corpus, esim_run, tmp_path):
    pairs = write_pairs(tmp_path / "pairs.jsonl", toy_pairs(3))
    moods(3).to_csv(texts := tmp_path / "texts.csv")
    rlnli.prepare(test=toy_pairs(3), out=tmp_path / "pairs")
    train = ["train", corpus, "--out", tmp_path / "run", "--model"]
    for message, arguments in [
        ("second text of a pair", ["evaluate", run, pairs]),
        ("holds pairs, and the model reads single texts", ["predict", run, tmp_path / "pairs"]),
        ("labels single texts", ["predict", run, "--premise", "A", "--hypothesis", "B"]),
        ("holds single texts, and the model reads pairs", ["evaluate", esim_run, texts]),
        ("holds single texts, and the model reads pairs", ["evaluate", esim_run, corpus]),
        ("holds single texts, and the model reads pairs", ["predict", esim_run, "--text", "A"]),
        ("the teacher reads pairs", ["teach", corpus, "--teacher", esim_run]),
        ("cannot be averaged", ["ensemble", run, esim_run, "--out", tmp_path / "both"]),
        ("esim does not train on", [*train, "esim"]),
        ("only a marker encoder", [*train, "bilstm", "--encoder", esim_run]),
        ("does not fit", [*train, "transformer", "task=nli"]),
    ]:
        assert message in cli(*arguments, status=2).err
    with pytest.raises(rlnli.InputError, match="Item 1 is not one text"):
        rlnli.load(run).predict([PAIR])


def test_a_transformer_answers_as_plain_transformers_does(transformer_run):
    folder = transformer_run / "model"
    pieces = AutoTokenizer.from_pretrained(folder)(TEXTS, padding=True, return_tensors="pt")
    with torch.no_grad():
        expected = AutoModelForSequenceClassification.from_pretrained(folder)(**pieces).logits
    for place in (transformer_run, f"hf:{folder}"):
        answers = rlnli.load(place).predict(TEXTS)
        np.testing.assert_allclose(shares(answers), expected.softmax(1), atol=1e-5)


def test_a_hub_classifier_takes_the_shape_of_what_calibrates_it(transformer_run, corpus, tmp_path):
    hub = f"hf:{transformer_run / 'model'}"
    assert rlnli.load(hub).predict([PAIR])[0].label
    rlnli.calibrate(hub, corpus, out=tmp_path / "copy")
    with pytest.raises(rlnli.InputError, match="reads single texts"):
        rlnli.load(tmp_path / "copy").predict([PAIR])


def test_an_ensemble_is_exported_and_teaches(cli, run, transformer_run, corpus, tmp_path):
    both, export, taught = (tmp_path / name for name in ("both", "export", "taught"))
    cli("ensemble", run, transformer_run, "--out", both)
    assert "On 8 texts, 0 labels change" in cli("export", both, corpus, "--out", export).out
    cli("teach", corpus, "--teacher", export, "--out", taught)
    rows = open_corpus(taught)["train"].to_dict()
    members = [shares(rlnli.load(one).predict(rows["text"])) for one in (run, transformer_run)]
    stored = [votes[0]["probabilities"] for votes in rows["model_votes"]]
    np.testing.assert_allclose(stored, np.mean(members, axis=0), atol=1e-4)


def test_roles_and_a_marker_encoder_feed_bilstm(cli, corpus, labeller_run, encoder_run, tmp_path):
    cli("annotate", corpus, "--with", "srl", "--labeller", labeller_run, "--out", tmp_path / "c")
    rows = open_corpus(tmp_path / "c")["test"]
    assert rows["srl"] == [roles.srl for roles in rlnli.load(labeller_run).predict(rows["text"][:])]
    settings = TINY | {"embedder.srl": True, "epochs": 1}
    model = rlnli.train(
        tmp_path / "c", model="bilstm", encoder=encoder_run, out=tmp_path / "run", settings=settings
    )
    raw, annotated = model.predict(rows["text"][:]), model.predict(rows)
    np.testing.assert_allclose(shares(raw), shares(annotated), atol=1e-6)


def test_compare_scores_runs_on_a_file(cli, run, transformer_run, tmp_path):
    moods(8, 50).rename(columns={"text": "body"}).to_csv(file := tmp_path / "test.csv")
    assert "bilstm" in cli("compare", run, transformer_run, "--on", file, "--text", "body").out


def test_the_page_shows_what_leaving_each_word_out_does(cli, run, tmp_path):
    text = "The <b>owl is  glad"
    cli("explain", run, "--text", text, "--out", tmp_path / "page.html")
    shown = re.search('<p class="text".*?>(.*?)</p>', Path(tmp_path / "page.html").read_text())[1]
    assert html.unescape(re.sub("</?span.*?>", "", shown)) == text
    assert "<b>" not in shown
    whole, without = rlnli.load(run).predict([text, "The <b>owl is"])
    odds = [logit(answer.probabilities[whole.label]) for answer in (whole, without)]
    change = float(re.search('title="([^"]*)">glad<', shown)[1])
    assert change == pytest.approx(odds[1] - odds[0], abs=0.01)
