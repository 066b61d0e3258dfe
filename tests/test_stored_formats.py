"""What a release stored must open in every later one. Never regenerate a folder in stored/."""

import json
import shutil
from pathlib import Path

import pytest

import rlnli
from rlnli.corpus.storage import open_corpus
from rlnli.models import model_class, source_of_settings
from rlnli.models.config import config_schema
from rlnli.models.dman import Dman
from rlnli.saved.model_record import ModelRecord, read_description
from rlnli.saved.run_record import RunRecord
from rlnli.settings import EmbedderSettings, describe_keys
from rlnli.tasks.pairs.teacher_identity import TeacherIdentity
from tests.helpers import LABELS, ROOT, span

STORED = ROOT / "tests" / "stored"


def enter_copy(version, tmp_path, monkeypatch):
    folder = shutil.copytree(STORED / version, tmp_path / version)
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def stored(tmp_path, monkeypatch):
    return enter_copy("v1", tmp_path, monkeypatch)


@pytest.fixture
def annotated(tmp_path, monkeypatch):
    """Version 2, with those stanza models that its matcher reads."""
    monkeypatch.setenv("RLNLI_STANZA", "stanza")
    return enter_copy("v2", tmp_path, monkeypatch)


@pytest.mark.parametrize("model", ["encoder", "dman", "esim"])
def test_a_model_gives_the_probabilities_that_it_gave(stored, model):
    expected = json.loads((stored / "probabilities.json").read_text())[model]
    (prediction,) = rlnli.load(f"out/{model}").predict([("The dog runs, florpish.", "A Cat moves")])
    assert prediction.probabilities == pytest.approx(expected, abs=1e-6)


def test_a_corpus_opens_whole(stored):
    corpus = open_corpus(stored / "out" / "corpus")
    assert corpus.num_rows == {"train": 6, "dev": 3, "test": 3}
    assert corpus["train"].features["label"].names == LABELS
    row = next(row for split in corpus.values() for row in split if row["id"] == "dog-sleeps")
    assert (row["label"], row["votes"]) == (2, [0, 1, 2])
    assert (row["tokens_b"], row["offsets_b"]) == (["It", "sleeps", "."], [[0, 2], [3, 9], [9, 10]])
    assert (row["pos_a"], row["tree_a"]) == (["DT", "NN", "VBZ", "."], [4, 4, 5, 5, 6, 6, -1])


def test_a_paused_run_resumes(cli, stored):
    log = cli("train", "out/corpus", "--model", "dman", "--out", "out/dman", "--resume").err
    assert "Resuming after step 3" in log
    assert json.loads((stored / "out/dman/metrics.json").read_text())["steps"] == 4


def test_a_run_resumes_without_the_keys_that_its_preset_has_gained(cli, stored, monkeypatch):
    monkeypatch.setitem(Dman.presets["default"], "embedder.similarity", True)
    log = cli("train", "out/corpus", "--model", "dman", "--out", "out/dman", "--resume").err
    assert "Resuming after step 3" in log


def test_a_recipes_folder_is_seen_to_be_done(cli, stored):
    assert cli("run", "recipe.yaml", "--out", "out").err.count("already done") == 5


@pytest.mark.parametrize(
    ("record", "command"),
    [
        ("corpus/corpus.json", "evaluate out/esim out/corpus"),
        ("dman/run.json", "train out/corpus --model dman --out out/dman --resume"),
        ("recipe.json", "run recipe.yaml --out out"),
    ],
)
def test_a_newer_format_is_refused(cli, stored, record, command):
    path = stored / "out" / record
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format_version": 99}))
    assert "Upgrade rlnli" in cli(*command.split(), status=2).err


def test_a_version_1_corpus_can_be_annotated(cli, stored, stanza_folder):
    cli("annotate", "out/corpus", "--with", "pos,lemma", "--stanza", stanza_folder)
    rows = [row for split in open_corpus(stored / "out/corpus").values() for row in split]
    assert len(rows) == 12
    assert {(row["lemma_a"][0], *row["supplied"]) for row in rows} == {("the", "pos_a", "tree_a")}


def test_an_ensemble_on_annotations_and_a_labeller_answer_as_they_did(annotated):
    expected = json.loads((annotated / "answers.json").read_text())
    (prediction,) = rlnli.load("out/him").predict([("The dog runs, florpish.", "A Cat moves")])
    assert prediction.probabilities == pytest.approx(expected["him"], abs=1e-6)
    (roles,) = rlnli.load("out/srl").predict(["The dog runs and the soup is cold."])
    assert roles.srl == expected["srl"]


def test_an_annotated_corpus_and_one_of_roles_open_whole(annotated):
    corpus = open_corpus(annotated / "out/annotated")
    assert corpus.num_rows == {"train": 6, "dev": 3, "test": 3}
    row = next(row for split in corpus.values() for row in split if row["id"] == "dog-sleeps")
    assert (row["lemma_a"], row["ner_a"]) == (["the", "dog", "run", "."], ["O"] * 4)
    assert row["dep_a"][1:3] == [{"head": 2, "relation": "nsubj"}, {"head": -1, "relation": "root"}]
    assert (row["tree_b"], row["srl_b"]) == ([3, 3, 4, 4, -1], [[span("V", 1, 2)]])
    assert row["supplied"] == ["pos_a", "tree_a"]
    roles = open_corpus(annotated / "out/roles")
    assert roles.num_rows == {"train": 90, "dev": 30}
    assert roles["train"][1]["text"] == "The big soup moves ."
    assert roles["train"][1]["srl"] == [[span("ARG0", 0, 3), span("V", 3, 4)]]


def test_a_paused_ensemble_resumes(cli, annotated):
    log = cli("train", "out/annotated", "--model", "him", "--out", "out/him", "--resume").err
    assert log.count("Resuming after step 3") == 2
    members = json.loads((annotated / "out/him/metrics.json").read_text())["members"]
    assert [member["steps"] for member in members.values()] == [4, 4]


@pytest.mark.parametrize("model", ["warm", "mwan"])
def test_rankers_on_transferred_models_score_as_they_did(tmp_path, monkeypatch, model):
    folder = enter_copy("v3", tmp_path, monkeypatch)
    expected = json.loads((folder / "scores.json").read_text())[model]
    ranker = rlnli.load(f"out/{model}")
    ranked = ranker.rank("When does the owl hunt?", list(expected))
    assert ranker.task == "ranking"
    assert {own.text: own.score for own in ranked} == pytest.approx(expected, abs=1e-5)


def test_votes_a_teacher_and_a_calibrated_transformer_open_whole(cli, tmp_path, monkeypatch):
    folder = enter_copy("v4", tmp_path, monkeypatch)
    expected = json.loads((folder / "answer.json").read_text())
    (answer,) = rlnli.load("teacher").predict([("The owl hunts.", "It is florpish")])
    assert answer.probabilities == pytest.approx(expected.pop("probabilities"), abs=1e-5)
    assert {"label": answer.label, "abstain": answer.abstain} == expected
    row = open_corpus(folder / "corpus")["train"][0]
    assert row["annotator_votes"] == [
        {"annotator": "a", "label": 1},
        {"annotator": "b", "label": 0},
    ]
    assert sum(row["model_votes"][0]["probabilities"]) == pytest.approx(1)
    scores = json.loads(cli("evaluate", "teacher", "votes.csv", "--votes", "a", "b", "--json").out)
    assert scores["seen"] == {"train": 6, "dev": 6}


def test_a_grid_of_students_goes_on(cli, tmp_path, monkeypatch):
    folder = enter_copy("v4", tmp_path, monkeypatch)
    log = cli(*(folder / "command.txt").read_text().split(), "--seeds", "2").err
    assert "[1/1] esim, seed 1" in log


def test_a_ranking_corpus_opens_whole_and_a_warm_start_on_it_resumes(cli, tmp_path, monkeypatch):
    folder = enter_copy("v3", tmp_path, monkeypatch)
    corpus = open_corpus(folder / "out/corpus")
    assert sum(corpus.num_rows.values()) == 12
    assert corpus["train"].features["label"].names == ["irrelevant", "relevant"]
    log = cli("train", "out/corpus", "--model", "san", "--out", "out/warm", "--resume").err
    assert "Resuming after step 3" in log and "MAP" in log


def test_a_span_corpus_opens_whole_and_its_paused_dcn_answers_and_resumes(
    cli, tmp_path, monkeypatch
):
    enter_copy("v4", tmp_path, monkeypatch)
    expected = json.loads(Path("spans/answer.json").read_text())
    line = json.loads(cli("predict", "spans/dcn", "spans/questions.jsonl").out.splitlines()[0])
    assert line == expected | {"score": pytest.approx(expected["score"], abs=1e-5)}
    passage = open_corpus(Path("spans/corpus"))["train"][0]
    assert passage["text"] == " The owl hunts at night."
    assert passage["questions"][0]["answers"] == [{"text": "owl", "start": 5}]
    log = cli("train", "spans/corpus", "--model", "dcn", "--out", "spans/dcn", "--resume").err
    assert "Resuming after step 1" in log


def test_an_export_gives_the_probabilities_of_its_run(stored):
    """It was made from the first version's DMAN, which reads characters and an encoder."""
    expected = json.loads((stored / "probabilities.json").read_text())["dman"]
    model = rlnli.load(ROOT / "tests/stored/v4/export")
    (prediction,) = model.predict([("The dog runs, florpish.", "A Cat moves")])
    assert prediction.probabilities == pytest.approx(expected, abs=1e-6)


def test_a_corpus_still_knows_its_teacher():
    stored = ROOT / "tests/stored/v4"
    teachers = json.loads((stored / "corpus/corpus.json").read_text())["teachers"]
    assert TeacherIdentity(rlnli.load(stored / "teacher")).keys_in(teachers) == [*teachers]


@pytest.mark.parametrize("record", sorted(STORED.rglob("run.json")), ids=lambda p: p.parent.name)
def test_no_stored_run_needs_the_default_of_a_key(record):
    run = RunRecord.read(record.parent)
    keys = dict(describe_keys(config_schema(source_of_settings(run.model))))
    assert run.settings.keys() == keys.keys()


def test_every_stored_model_names_its_task_and_needs_the_default_of_no_key():
    records = (read_description(path.parent) for path in STORED.rglob("model.json"))
    models = [record for record in records if isinstance(record, ModelRecord)]
    assert {("dcn", "span"), ("srl", "srl"), ("san", "ranking")} <= {
        (m.name, m.task) for m in models
    }
    for model in models:
        assert model.model.keys() == model_class(model.name).Settings.model_fields.keys()
        assert model.embedder.model_fields_set == EmbedderSettings.model_fields.keys()


@pytest.fixture
def sealed(tmp_path, monkeypatch):
    """Version 5, the first with checksums. Its other records are of version 2."""
    return enter_copy("v5", tmp_path, monkeypatch)


@pytest.mark.parametrize("model", ["paused", "teacher", "export"])
def test_a_sealed_model_and_its_export_answer_as_they_did(sealed, model):
    expected = json.loads((sealed / "answers.json").read_text())[model]
    (answer,) = rlnli.load(model).predict([("The owl hunts.", "It is florpish")])
    assert answer.probabilities == pytest.approx(expected.pop("probabilities"), abs=1e-5)
    assert {"label": answer.label, "abstain": answer.abstain} == expected


def test_a_sealed_corpus_opens_whole_and_knows_its_teacher(cli, sealed):
    corpus = open_corpus(sealed / "taught")
    rows = {row["id"]: row for split in corpus.values() for row in split}
    assert (len(rows), corpus.task, list(corpus.labels)) == (12, "nli", ["no", "yes"])
    assert (rows["owl-hunts"]["text_a"], rows["owl-hunts"]["votes"]) == ("The owl hunts.", [1, 1])
    cli("teach", "taught", "--teacher", "teacher")
    assert set(map(len, open_corpus(sealed / "taught")["train"]["model_votes"])) == {1}


def test_a_sealed_run_knows_what_it_has_seen_and_resumes(cli, sealed):
    scores = json.loads(cli("evaluate", "paused", "votes.csv", "--votes", "a", "b", "--json").out)
    assert scores["seen"] == {"train": 6, "dev": 6}
    log = cli(
        "train", "taught", "--model", "esim", "--out", "paused", "--resume", "max_steps=4"
    ).err
    assert "Resuming after step 3" in log
    assert json.loads((sealed / "paused/metrics.json").read_text())["steps"] == 4


def test_a_recipe_and_a_grid_of_version_2_go_on(cli, sealed):
    assert "already done" in cli("run", "recipe.yaml", "--out", "out").err
    log = cli(*(sealed / "command.txt").read_text().split(), "--seeds", "2").err
    assert "[1/1] esim, seed 1" in log
