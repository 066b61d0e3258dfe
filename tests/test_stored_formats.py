"""What a release stored must open in every later one. Never regenerate a folder in stored/."""

import json
import shutil

import pytest

import rlnli
from pipelines.corpus import open_corpus
from tests.helpers import LABELS, ROOT


@pytest.fixture
def stored(tmp_path, monkeypatch):
    folder = shutil.copytree(ROOT / "tests" / "stored" / "v1", tmp_path / "v1")
    monkeypatch.chdir(folder)
    return folder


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
