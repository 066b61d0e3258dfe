import json
import shutil

import numpy as np
import pandas as pd
import pytest

import rlnli
from rlnli.errors import InputError
from rlnli.tasks.pairs.scorer import NetworkScorer
from tests.helpers import ROOT, TINY

ANN, BO, CY = "ann@example.org", "Bo", "Cy"
ANIMALS = ["dog", "cat", "owl", "fox"]
LIKES = {ANN: {"dog", "cat"}, BO: {"dog", "owl"}, CY: {"dog", "cat", "owl"}}
ASKED = [("cat", "cat d1"), ("owl", "owl d2")] * 2
BY = [ANN, ANN, BO, BO]


def votes(split, n=32):
    """The crowd says the same of cats and owls, and Ann and Bo say opposite things."""
    return pd.DataFrame(
        {"premise": animal, "hypothesis": f"{animal} {split}{number}", "worker": who}
        | {"label": "yes" if animal in liked else "no"}
        for number, animal in enumerate(ANIMALS * (n // 4))
        for who, liked in LIKES.items()
    )


def table(answers):
    return np.array(
        [[answer.probabilities[label] for label in ("no", "yes")] for answer in answers]
    )


@pytest.fixture(scope="module")
def corpus():
    return rlnli.prepare(votes("a", 96), dev=votes("b"), test=votes("c"))


def train(data, out, **keys):
    settings = TINY | {"model.hidden": 16, "objective.target": "votes", "optimizer.lr": 0.01}
    return rlnli.train(data, model="esim", out=out, settings=settings | keys)


@pytest.fixture(scope="module")
def run(corpus, tmp_path_factory):
    train(corpus, out := tmp_path_factory.mktemp("people"))
    return out


def test_it_answers_as_each_annotator_and_as_the_crowd_for_others(run, caplog):
    model = rlnli.load(run)
    answers = model.predict([*ASKED, ("", "runs")], annotators=[*BY[:3], " bo", ANN])
    assert [answer.label for answer in answers] == ["yes", "no", "no", "yes", None]
    assert [answer.answered_as for answer in answers] == [ANN, ANN, BO, "bo", None]
    others = model.predict(ASKED, annotators=["Di", None, "", float("nan")])
    assert table(others) == pytest.approx(table(model.predict(ASKED)), abs=1e-6)
    assert not any(answer.answered_as for answer in others)
    assert "has not learnt 1 of the 1 annotators, such as 'Di'" in caplog.text
    for wrong in ([ANN], [ANN] * 5, "Bo", [[ANN, BO]] * 4):
        with pytest.raises(InputError, match="annotators="):
            model.predict(ASKED, annotators=wrong)


def test_a_text_is_encoded_once_for_all_annotators(run, monkeypatch):
    sizes, score = [], NetworkScorer.with_features
    monkeypatch.setattr(
        NetworkScorer,
        "with_features",
        lambda self, pairs: sizes.append(len(pairs)) or score(self, pairs),
    )
    rlnli.predict(run, ASKED, annotators=BY)
    assert sizes == [2]


def test_the_crowds_answer_is_the_same_without_and_no_file_holds_a_name(
    run, corpus, tmp_path, caplog
):
    plain = train(corpus, tmp_path, per_annotator=False)
    assert plain.predict(ASKED, annotators=BY) == rlnli.load(run).predict(ASKED)
    assert "has learnt no annotator" in caplog.text
    assert not any(b"example.org" in file.read_bytes() for file in run.rglob("*") if file.is_file())


def test_annotators_without_votes_in_dev_are_learnt_too(corpus, tmp_path):
    model = train(
        {"train": corpus["train"], "dev": corpus["dev"].remove_columns("annotator_votes")}, tmp_path
    )
    assert [one.label for one in model.predict(ASKED, annotators=BY)] == ["yes", "no", "no", "yes"]


def test_evaluate_scores_single_votes_as_predict_answers(run, corpus):
    model, frame = rlnli.load(run), votes("c")
    chances = [
        one.probabilities[label]
        for one, label in zip(model.predict(frame, annotator="worker"), frame.label, strict=True)
    ]
    turned = rlnli.prepare(votes("a"), test=frame, labels=model.labels[::-1])
    for data in (corpus, frame, turned):
        whole = rlnli.evaluate(model, data)
        scores = whole["single_votes"]
        named, nameless = scores["with_names"], scores["without_names"]
        assert named["cross_entropy"] == pytest.approx(-np.log(chances).mean(), abs=1e-5)
        assert nameless["soft_cross_entropy"] == pytest.approx(whole["soft_cross_entropy"])
        assert (scores["n"], scores["by_known_annotators"]) == (96, 96)
        assert named["macro_f1"] > nameless["macro_f1"]
    assert not any(answer.answered_as for answer in model.predict(frame))
    assert "single_votes" not in rlnli.evaluate(model, frame[::3].drop(columns="worker"))


def test_the_command_reads_a_column_or_a_name(cli, run, tmp_path):
    frame = pd.DataFrame(ASKED, columns=["premise", "hypothesis"]).assign(who=[*BY[:3], None])
    frame.to_csv(file := tmp_path / "new.csv", index=False)
    lines = [
        json.loads(line)
        for line in cli("predict", run, file, "--annotator", "who").out.splitlines()
    ]
    assert [line.get("answered_as") for line in lines] == [ANN, ANN, BO, None]
    one = cli("predict", run, "--premise=cat", "--hypothesis=cat d1", "--annotator", BO).out
    assert json.loads(one)["probabilities"] == pytest.approx(lines[2]["probabilities"], abs=1e-5)
    assert "no column 'whom'" in cli("predict", run, file, "--annotator", "whom", status=2).err


def test_a_transformer_its_ensemble_and_their_export(cli, run, corpus, tiny_bert, tmp_path):
    keys = {"model.backbone": tiny_bert, "epochs": 1, "precision": "fp32", "model.symmetric": True}
    bert = rlnli.train(corpus, model="transformer", out=tmp_path / "bert", settings=keys)
    own = table(bert.predict(ASKED, annotators=BY))
    assert own != pytest.approx(table(bert.predict(ASKED)), abs=1e-3)
    assert not rlnli.load(f"hf:{tmp_path}/bert/model").knows_annotators
    cli("ensemble", run, tmp_path / "bert", "--out", tmp_path / "both")
    cli("export", tmp_path / "both", "--out", tmp_path / "export")
    mean = (own + table(rlnli.predict(run, ASKED, annotators=BY))) / 2
    for place in ("both", "export"):
        answers = rlnli.predict(tmp_path / place, ASKED, annotators=BY)
        assert table(answers) == pytest.approx(mean, abs=1e-3)


def test_an_export_can_leave_them_out_and_damage_is_named(cli, run, tmp_path):
    cli("export", run, "--crowd-only", "--out", tmp_path / "export")
    assert not rlnli.load(tmp_path / "export").knows_annotators
    file = shutil.copytree(run / "model", tmp_path / "model") / "opinions.safetensors"
    file.write_bytes(file.read_bytes()[:-1])
    with pytest.raises(InputError, match=r"opinions\.safetensors"):
        rlnli.load(tmp_path / "model")


def test_a_stored_model_answers_for_its_annotators_as_it_did():
    stored = ROOT / "tests/stored/v5/opinions"
    expected = np.array(json.loads((stored / "answers.json").read_text()))
    assert table(rlnli.predict(stored, ASKED, annotators=BY)) == pytest.approx(expected, abs=1e-5)
