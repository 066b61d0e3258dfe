"""Training on rewards for spans and orderings, and on the user's own function."""

import json
import random
import threading
from functools import partial

import numpy as np
import pytest
import torch

import rlnli
from rlnli import InputError
from rlnli.models.config import build_config
from rlnli.settings import OptimizerSettings
from rlnli.tasks.reward_function import RewardFunction
from rlnli.training.assembly import assemble
from rlnli.training.updater import Updater
from tests.helpers import LABELS, TINY, make_splits, make_task, toy_pairs, toy_roles
from tests.ranking_helpers import toy_candidates
from tests.rlnli.training.test_loop import metrics, outcome, scalars
from tests.span_helpers import toy_questions

ALONE = {"objective.ce_weight": 0, "optimizer.lr": 0.03, "model.dropout": 0, "epochs": 5}
CURVES = ("reward", "baseline", "advantage_spread", "policy_entropy", "constant_reward")
KINDS = {
    "labels": ("esim", None, partial(toy_pairs, 24)),
    "ranking": ("esim", "ranking", partial(toy_candidates, 12)),
    "spans": ("dcn", "span", partial(toy_questions, 8)),
}


def train(kind, out, settings=None, **options):
    model, task, data = KINDS[kind]
    keys = TINY | {"log_every": 1} | (settings or {})
    return rlnli.train(
        data(0), dev=data(1), model=model, task=task, out=out, settings=keys, **options
    )


def next_label(rows, answers):
    after = dict(zip(LABELS, [*LABELS[1:], LABELS[0]], strict=True))
    return [answer == after[row["label"]] for row, answer in zip(rows, answers, strict=True)]


def longest_first(rows, orders):
    texts = (row["candidates"][order[0]] for row, order in zip(rows, orders, strict=True))
    return np.array([text == "It is a big bird." for text in texts])


def ends_on_hunts(rows, spans):
    assert all(r["context"][s.start : s.end] == s.text for r, s in zip(rows, spans, strict=True))
    return torch.tensor([span.text.endswith("hunts") for span in spans])


FUNCTIONS = {"labels": next_label, "ranking": longest_first, "spans": ends_on_hunts}


def workload(settings, data=None, name="esim", task="ranking"):
    data = data or toy_candidates()
    splits = make_splits(data, data, task)
    torch.manual_seed(0)
    config = build_config(name, None, TINY, {"model.dropout": 0}, settings)
    blueprint, network, config, _ = assemble(name, config, splits)
    return make_task(splits, blueprint, config), network, splits


@pytest.mark.parametrize(("kind", "name"), [("ranking", "map"), ("spans", "f1")])
def test_the_reward_alone_teaches_the_task_and_shows_in_tensorboard(kind, name, tmp_path):
    train(kind, tmp_path, ALONE | {"objective.reward": name})
    curves = {tag: [value for _, value in scalars(tmp_path, f"train/{tag}")] for tag in CURVES}
    early, late = ({t: np.mean(curves[t][at]) for t in CURVES} for at in (np.s_[:2], np.s_[-4:]))
    assert late["reward"] > early["reward"]
    assert late["policy_entropy"] < early["policy_entropy"]
    assert curves["baseline"] == pytest.approx(curves["reward"], abs=1e-5)
    assert max(curves["advantage_spread"]) > 0.05
    assert metrics(tmp_path)["dev"][name] > {"map": 0.99, "f1": 0.3}[name]
    # Four questions have no right answer, and two more have no other candidate.
    assert metrics(tmp_path)["train_questions_with_constant_reward"] == {"map": 6, "f1": 0}[name]


def test_an_answer_without_a_word_that_counts_has_a_constant_reward():
    row = {"context": "It is the end.", "question": "Which?"}
    rows = [row | {"answers": [text]} for text in ("the", ".", "end")]
    work, network, _ = workload({"objective.reward": "f1"}, rows, "dcn", "span")
    assert work.counts["train_questions_with_constant_reward"] == 2
    assert work.loss(network, np.arange(3)).curves["constant_reward"] == pytest.approx(2 / 3)


def test_a_span_in_a_later_window_is_paid_for_its_own_words():
    row = {"context": "a b c d e f g h i owl j", "question": "Who?", "answers": ["owl"]}
    work, *_ = workload({"objective.reward": "f1", "max_length": 4}, [row], "dcn", "span")
    scores = torch.zeros(1, 3, 2, 4)
    scores[0, 1, :, work._gold[0, 0]] = 50  # The second iteration is the last that ran.
    estimate = work._policy.estimate((scores, torch.tensor([[True, True, False]])), np.array([0]))
    assert estimate.curves["reward"].item() == 1


@pytest.mark.parametrize("settings", [{"objective.reward": "map"}, {"by_question": True}])
def test_no_core_or_pass_gets_part_of_a_question(settings):
    work, network, splits = workload(settings | {"batch_size": 16})
    updater = Updater(network, OptimizerSettings(), torch.float32)
    updater._teams, texts = 2, splits.train["text_a"].to_numpy()
    for epoch in (0, 1):
        parts = [part for rows in work.batches(epoch) for part in updater.parts_of(work, rows, 2)]
        shares = [loss.keywords["rows"][loss.keywords["rows"] >= 0] for loss, _ in parts]
        assert sorted(np.concatenate(shares)) == list(range(len(texts)))
        assert sum(len(set(texts[rows])) for rows in shares) == 12
        assert len(parts) == 8


def test_batches_of_questions_weigh_all_pairs_alike_however_they_are_divided():
    work, network, splits = workload({"by_question": True, "batch_size": 64})
    by_pair = workload({})[0].loss(network, np.arange(len(splits.train))).to_minimise
    (batch,) = work.batches(0)
    parts = Updater(network, OptimizerSettings(), torch.float32).parts_of(work, batch, 5)
    torch.testing.assert_close(sum(w * loss(network).to_minimise for loss, w in parts), by_pair)


@pytest.mark.parametrize("kind", KINDS)
def test_a_function_teaches_what_the_gold_answers_do_not(kind, tmp_path):
    model = train(kind, tmp_path, ALONE | {"epochs": 8}, reward=FUNCTIONS[kind])
    if kind == "labels":
        assert model.predict([("The dog runs.", "A dog moves")])[0].label == "neutral"
    elif kind == "ranking":
        assert model.rank("When does it hunt?", ["It hunts at night.", "It is a big bird."])[
            0
        ].index
    else:
        assert model.predict([("The fox hunts in a barn.", "Who hunts?")])[0].text.endswith("hunts")
    results = metrics(tmp_path)
    best = max(epoch["reward"] for epoch in results["epochs"])
    assert (
        results["dev"]["reward"]
        == best
        == pytest.approx(scalars(tmp_path, "dev/best_score")[-1][1])
    )


@pytest.mark.parametrize("kind", KINDS)
def test_a_run_resumes_exactly_and_only_with_a_function_that_pays_the_same(kind, tmp_path):
    function, paused = FUNCTIONS[kind], tmp_path / "paused"
    train(kind, tmp_path / "unbroken", reward=function)
    train(kind, paused, {"max_steps": 1}, reward=function)
    with pytest.raises(InputError, match=r"reward=function\), also to resume"):
        train(kind, paused, resume=True)
    with pytest.raises(InputError, match="started with other rewards"):
        train(kind, paused, resume=True, reward=lambda *asked: [2 * x for x in function(*asked)])
    train(kind, paused, resume=True, reward=partial(function))
    assert outcome(paused) == outcome(tmp_path / "unbroken")


def test_a_function_sees_its_rows_in_the_callers_thread_and_may_be_random(
    tmp_path, monkeypatch, caplog
):
    monkeypatch.setattr("rlnli.support.teams.usable_threads", lambda: 2)
    seen, chance = {}, random.Random(0)

    def judge(rows, answers):
        assert threading.current_thread() is threading.main_thread()
        assert not torch.is_grad_enabled()
        seen.update({row["text_a"]: dict(row) for row in rows})
        return (chance.random() for _ in answers)

    train("labels", tmp_path, {"batch_size": 24, "max_steps": 1}, reward=judge)
    train("labels", tmp_path, {"batch_size": 24}, reward=judge, resume=True)
    assert "differently from call to call" in caplog.text
    given = toy_pairs(24)[0]
    votes = dict(zip(LABELS, given["votes"], strict=True))
    expected = given | {"id": "train:1", "group": None, "label": "entailment", "votes": votes}
    assert seen[given["text_a"]] == expected


def test_summing_over_labels_gives_the_built_in_reward_when_the_function_pays_the_same(tmp_path):
    def agreement(rows, labels):
        return [row["votes"][label] / 5 for row, label in zip(rows, labels, strict=True)]

    train("labels", tmp_path / "a", {"objective.estimator": "exact"}, reward=agreement)
    train("labels", tmp_path / "b", {"objective.reward": "agreement"})
    for tag in ("loss", *CURVES):
        ours, theirs = (np.array(scalars(tmp_path / run, f"train/{tag}")) for run in "ab")
        assert ours == pytest.approx(theirs, abs=1e-5)


@pytest.mark.parametrize(
    ("result", "message"),
    [
        (None, "each of its 2 answers, in their order, and returned None"),
        (0.5, "returned 0.5"),
        ([1], "returned 1."),
        ({"a": 1, "b": 2}, "returned {'a'"),
        (np.zeros((2, 1)), r"returned an array of shape \(2, 1\)"),
        (torch.tensor(1.0), r"shape \(\)"),
        ([[1], [2]], r"gave \[1\] for the answer 'a'"),
        ([0, torch.ones(1)], "gave tensor"),
        ([0, None], "gave None"),
        ([0, "1"], "gave '1'"),
        ([0, float("nan")], "gave nan for the answer 'b' to the row 'r7'"),
        (np.array([-np.inf, 0]), "gave -inf"),
        ([0, 1e39], "gave 1e"),
    ],
)
def test_what_a_function_must_not_return(result, message):
    with pytest.raises(InputError, match=message):
        RewardFunction(lambda *_: result).pay([{"id": "r7"}], [["a", "b", "a"]])


def test_a_faulty_function_costs_no_earlier_run(tmp_path):
    train("labels", tmp_path, {"epochs": 1})
    before = outcome(tmp_path)
    with pytest.raises(InputError, match="must return a number for each"):
        train("labels", tmp_path, reward=lambda *_: 1, overwrite=True)
    with pytest.raises(InputError, match=r"objective\.reward was none and is now custom"):
        train("labels", tmp_path, reward=next_label, resume=True)
    assert outcome(tmp_path) == before


@pytest.mark.parametrize(
    ("kind", "settings", "reward", "message"),
    [
        ("labels", {"objective.reward": "map"}, None, "map needs the task ranking"),
        ("ranking", {"objective.reward": "f1"}, None, "f1 needs the task span"),
        ("spans", {"objective.reward": "map"}, None, "are: none, f1, custom"),
        ("labels", {"by_question": True}, None, "for the task ranking"),
        ("spans", {"objective.reward": "f1", "objective.estimator": "exact"}, None, "are drawn"),
        ("ranking", {"objective.estimator": "exact"}, longest_first, "are drawn"),
        ("labels", {"select": "reward"}, None, "select=reward needs"),
        ("labels", {"objective.reward": "brier"}, next_label, "not both"),
        ("labels", {}, "os:system", "takes a function"),
        ("labels", {"objective.reward": "os:system"}, None, "Input should be 'none'"),
        ("labels", {"objective.reward": "custom"}, None, "no file or setting can name"),
    ],
)
def test_what_is_refused_before_a_folder_is_made(kind, settings, reward, message, tmp_path):
    with pytest.raises(InputError, match=message):
        train(kind, tmp_path / "run", settings, reward=reward)
    assert not (tmp_path / "run").exists()


def test_roles_take_no_function(tmp_path):
    with pytest.raises(InputError, match="needs labels, spans or rankings"):
        rlnli.train(toy_roles(), model="srl", out=tmp_path, reward=next_label)


def test_each_member_of_an_ensemble_is_paid_and_no_file_names_the_function(tmp_path):
    settings = TINY | {"epochs": 1}
    rlnli.train(toy_pairs(24), model="him", out=tmp_path, settings=settings, reward=next_label)
    members = json.loads((tmp_path / "metrics.json").read_text())["members"]
    assert ["reward" in member["dev"] for member in members.values()] == [True, True]
    files = (file for file in tmp_path.rglob("*") if file.is_file())
    assert not any(b"next_label" in file.read_bytes() for file in files)
