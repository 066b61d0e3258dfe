import json
import os
import pickle
import shutil
import subprocess
import sys

import pytest

import rlnli
from rlnli import InputError
from tests.helpers import TINY, toy_pairs


def test_predictions_keep_their_order_and_name_their_labels(esim_run):
    verbs = {"sleeps now": "contradiction", "moves": "entailment", "hunts now": "neutral"}
    predictions = rlnli.load(esim_run).predict(
        [(f"The {'big ' * (3 - n)}dog runs 0x1.", f"A dog {verb}") for n, verb in enumerate(verbs)]
    )
    assert [prediction.label for prediction in predictions] == list(verbs.values())
    for prediction in predictions:
        assert sum(prediction.probabilities.values()) == pytest.approx(1, abs=1e-12)
        assert prediction.probabilities[prediction.label] == max(prediction.probabilities.values())
    assert rlnli.load(esim_run).predict([]) == []


def test_an_unseen_word_scores_the_same_in_a_fresh_process(tmp_path):
    run = tmp_path / "san"  # It samples its steps in training, and here its labels too.
    sampling = {"objective.reward": "agreement", "objective.estimator": "sampled"}
    rlnli.train(toy_pairs(), model="san", out=run, settings=TINY | sampling)
    code = "import rlnli, sys; print(rlnli.load(sys.argv[1]).predict([('florpish', 'a dog')]))"
    environment = os.environ | {"PYTHONHASHSEED": "123", "OMP_NUM_THREADS": "1"}
    printed = subprocess.check_output([sys.executable, "-c", code, run], env=environment)
    assert printed.decode().strip() == str(rlnli.load(run).predict([("florpish", "a dog")]))


def test_long_texts_are_cut_with_a_warning_and_huge_ones_refused(esim_run, caplog):
    model = rlnli.load(esim_run)
    (cut,), (whole,) = (model.predict([("dog " * count, "a")]) for count in (500, 128))
    assert (cut.label, cut.probabilities) == (whole.label, whole.probabilities)
    assert (cut.truncated, whole.truncated) == (True, False)
    assert "Cut 1 texts to max_length=128" in caplog.text
    with pytest.raises(InputError, match="the limit is 1,000,000"):
        model.predict([("x" * 1_000_001, "a")])


@pytest.mark.parametrize("pairs", [("ab", "cd"), [("a", "b", "c")], [("a", None)], [7]])
def test_anything_but_pairs_of_texts_is_refused(esim_run, pairs):
    with pytest.raises(InputError, match=r"(Item|Pair) 1|a list of pairs"):
        rlnli.load(esim_run).predict(pairs)


class LeavesATrace:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


@pytest.mark.parametrize("name", ["weights.safetensors", "model.json", "vocabulary.json"])
@pytest.mark.parametrize("damage", ["pickle", b"<html>Not found</html>", b"", b"[]", b"{}"])
def test_a_damaged_file_gives_a_clear_error_and_runs_nothing(esim_run, tmp_path, name, damage):
    model = shutil.copytree(esim_run / "model", tmp_path / "model")
    trace = tmp_path / "trace"
    (model / name).write_bytes(pickle.dumps(LeavesATrace(trace)) if damage == "pickle" else damage)
    with pytest.raises(InputError, match=r"damaged|not a safetensors"):
        rlnli.load(model)
    assert not trace.exists()


def test_a_newer_format_asks_for_an_upgrade(esim_run, tmp_path):
    description = shutil.copytree(esim_run / "model", tmp_path / "model") / "model.json"
    description.write_text(json.dumps(json.loads(description.read_text()) | {"format_version": 99}))
    with pytest.raises(InputError, match=r"version 99.*Upgrade rlnli"):
        rlnli.load(tmp_path)
