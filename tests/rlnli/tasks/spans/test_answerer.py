import json
import shutil

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import rlnli
from rlnli import InputError
from rlnli.data.passages import token_span
from rlnli.data.windows import central_window, windows
from rlnli.metrics.answers import answer_scores
from rlnli.saved.model_folder import seal
from rlnli.tasks.spans.answering import Trace, asked_raw
from rlnli.tasks.spans.training import _target
from tests.helpers import TINY, toy_pairs
from tests.span_helpers import toy_questions


def train(out, data=None, more=None, **settings):
    data = data or toy_questions(8)
    return rlnli.train(data, dev=data, model="dcn", out=out, settings=TINY | settings, **more or {})


@pytest.mark.parametrize(
    ("answer", "golds", "exact", "f1"),
    [
        ("The Cat!", ["cat"], 1, 1),
        ("particle beam weapons", ["charged particle beam"], 0, 2 / 3),
        ("go go", ["go"], 0, 2 / 3),
        ("a dog", ["cat", "big  dog", "the dog."], 1, 1),
        ("“theatre”", ["theatre"], 0, 0),  # Only ASCII punctuation goes, and only whole articles.
        ("the", ["a"], 1, 0),
    ],
)
def test_squads_metrics(answer, golds, exact, f1):
    assert answer_scores(answer, golds) == pytest.approx({"exact_match": exact, "f1": f1})


@given(st.integers(0, 14), st.integers(1, 15))
def test_an_answers_tokens_are_those_that_overlap_it(start, size):
    offsets = [(2, 5), (6, 9), (9, 10), (13, 14)]
    inside = [n for n, (a, b) in enumerate(offsets) if a < start + size and b > start]
    assert token_span(offsets, start, start + size) == ((inside[0], inside[-1]) if inside else None)


@given(st.integers(1, 40), st.integers(1, 12))
def test_windows_hold_every_span_of_up_to_half_their_size(length, size):
    laid = windows(length, size, "overlapping")
    assert all(window.start + size <= max(length, size) for window in laid)
    for first in range(length):
        last = min(first + size // 2, length - 1)
        at = central_window(length, size, first, last)
        assert at <= first and last < at + size


def test_the_target_is_the_answer_at_its_offset_and_is_never_moved_into_a_window():
    ann = asked_raw("  Ann met Ann.", "Who?")._replace(answers=[{"text": "Ann", "start": 10}])
    assert _target(ann, 40) == (0, 2, 2)
    context = " ".join(f"w{n}" for n in range(60))
    late = asked_raw(context, "?")._replace(
        answers=[{"text": "w50", "start": context.index("w50")}]
    )
    assert _target(late, 40) == (20, 30, 30)
    assert _target(late._replace(answers=[{"text": context, "start": 0}]), 40) is None


@pytest.mark.parametrize(
    ("guesses", "converged", "cycled"),
    [
        ("a", False, False),
        ("aa", True, False),
        ("abcd", False, False),
        ("abab", False, True),
        ("abaa", True, True),
        ("abb", True, False),
    ],
)
def test_converging_and_cycling(guesses, converged, cycled):
    trace = Trace(None, 0, np.empty(0), [(ord(own), ord(own)) for own in guesses], None)
    assert (trace.converged, trace.cycled) == (converged, cycled)


def test_a_moved_model_answers_with_slices_of_the_raw_context(dcn_run, tmp_path):
    model = rlnli.load(shutil.copytree(dcn_run / "model", tmp_path / "moved"))
    context = "\tIt is late.\r\nThe fox hunts in the  dark\nwood. Day ends."
    who, where, none = model.predict(
        [(context, "Who hunts?"), (context, "Where is it?"), (" ", "?")]
    )
    assert (who.text, where.text) == ("fox", "the  dark\nwood")
    for answer in (who, where):
        assert context[answer.start : answer.end] == answer.text == answer.iterations[-1].text
        assert 0.5 < answer.score <= 1 and answer.converged and 2 <= len(answer.iterations) <= 4
    assert none == rlnli.Answer("", 0, 0, 0.0, [], False, False, reason="the context is blank")
    assert model.predict([]) == []
    with pytest.raises(InputError, match=r"\(context, question\)"):
        model.predict(["Who hunts?"])


@pytest.mark.parametrize("before", [0, 11, 30])
def test_a_long_context_is_read_in_windows(dcn_run, tmp_path, before):
    folder = shutil.copytree(dcn_run / "model", tmp_path / "model")
    description = json.loads((folder / "model.json").read_text())
    (folder / "model.json").write_text(json.dumps(description | {"max_length": 20}))
    seal(folder)
    context = "It is late. " * before + "The cat hunts in a barn. " + "It is late. " * (30 - before)
    (answer,) = rlnli.load(folder).predict([(context, "Who hunts?")])
    assert (answer.text, answer.start) == ("cat", context.index("cat"))


def test_a_resumed_run_ends_in_the_same_weights(tmp_path):
    train(tmp_path / "whole")
    train(tmp_path / "parts", max_steps=3)
    train(tmp_path / "parts", more={"resume": True})
    one, other = (load_file(tmp_path / n / "model/weights.safetensors") for n in ("whole", "parts"))
    torch.testing.assert_close(one, other, rtol=0, atol=0)
    with pytest.raises(InputError, match="other data"):
        train(tmp_path / "parts", toy_questions(9), {"resume": True}, epochs=3)


def test_it_reads_an_encoder_or_starts_from_another_dcn(dcn_run, esim_run, encoder_run, tmp_path):
    for number, source in enumerate((esim_run, encoder_run)):
        model = train(tmp_path / str(number), more={"encoder": source}, max_steps=1)
        assert model._network.embedder.transferred is not None
        assert model.predict([("An owl.", "Who?")])[0].text
    still = {"max_steps": 1, "optimizer.lr": 1e-30}
    model = rlnli.train(
        toy_questions(), model="dcn", out=tmp_path / "on", init=dcn_run, settings=still
    )
    assert model.predict([("The owl hunts in a barn. Day ends.", "Who hunts?")])[0].text == "owl"


def test_without_dev_whole_articles_are_held_out(tmp_path):
    rlnli.train(toy_questions(30), model="dcn", out=tmp_path, settings=TINY | {"max_steps": 1})
    metrics = json.loads((tmp_path / "metrics.json").read_text())
    assert (metrics["dev"]["n"], metrics["train_rows"]) == (6, 54)


def test_the_same_dev_examples_go_to_tensorboard_each_epoch(tmp_path, figures):
    train(tmp_path)
    events = EventAccumulator(str(tmp_path / "tensorboard")).Reload()
    assert sorted(events.Tags()["images"]) == ["examples/1", "examples/2", "examples/3"]
    assert [own.step for own in events.Images("examples/2")] == [2, 4]
    assert {"dev/f1", "dev/exact_match", "train/iterations"} <= set(events.Tags()["scalars"])


@pytest.mark.parametrize(
    ("data", "settings", "message"),
    [
        (toy_pairs(), {}, "no column 'context'"),
        (None, {"model.hidden": 7}, "must be even"),
        (None, {"objective.reward": "brier"}, "needs votes"),
        (None, {"select": "kl"}, "dcn has f1, exact_match"),
    ],
)
def test_what_does_not_fit_is_refused(tmp_path, data, settings, message):
    with pytest.raises(InputError, match=message):
        train(tmp_path, data, **settings)
