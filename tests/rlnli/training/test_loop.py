import json
import signal
from functools import partial

import pytest
import torch
from tensorboard.backend.event_processing import event_accumulator, plugin_event_accumulator
from tensorboard.plugins.hparams.metadata import parse_session_start_info_plugin_data

import rlnli
from rlnli import InputError
from rlnli.metrics.labels import Report
from rlnli.saved.run_folder import RunFolder
from rlnli.tasks.pairs.training import PairClassification
from tests.helpers import TINY, toy_pairs

# Six steps an epoch, with dropout, sampling, a sparse word table and a one-cycle schedule.
SETTINGS = TINY | {"objective.estimator": "sampled", "log_every": 1}


def train(out, resume=False, data=None, **settings):
    data = data or toy_pairs()
    return rlnli.train(
        data,
        dev=toy_pairs(seed=1),
        model="dman",
        out=out,
        settings=SETTINGS | settings,
        resume=resume,
    )


def outcome(run):
    last = torch.load(run / "checkpoints" / "last.pt", weights_only=True)["weights"]
    kept = (run / "model" / "weights.safetensors").read_bytes()
    return {name: tensor.tolist() for name, tensor in last.items()}, kept, metrics(run)["epochs"]


def metrics(run):
    return json.loads((run / "metrics.json").read_text())


def before_batch(patch, number, action):
    real, calls = PairClassification.loss, iter(range(1, 1000))

    def loss(task, network, rows):
        if next(calls) == number:
            action(network)
        return real(task, network, rows)

    patch.setattr(PairClassification, "loss", loss)


def script_dev_accuracy(patch, scores, losses=None):
    real, remaining = PairClassification.evaluate, iter(scores)
    losses = iter(losses or [1.0] * len(scores))

    def evaluate(task, network):
        report = real(task, network)
        scripted = {"accuracy": next(remaining), "loss": next(losses)}
        return Report(report.metrics | scripted, report.confusion)

    patch.setattr(PairClassification, "evaluate", evaluate)


def scalars(run, tag):
    events = event_accumulator.EventAccumulator(str(run / "tensorboard")).Reload()
    return [(event.step, event.value) for event in events.Scalars(tag)]


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    run = tmp_path_factory.mktemp("unbroken")
    train(run)
    return run


@pytest.mark.parametrize("pause", [4, 6, 8, 12])
def test_a_paused_run_resumes_to_the_same_weights(tmp_path, unbroken, pause):
    train(tmp_path, max_steps=pause)
    assert metrics(tmp_path)["steps"] == pause
    rlnli.train(toy_pairs(), dev=toy_pairs(seed=1), model="dman", out=tmp_path, resume=True)
    assert outcome(tmp_path) == outcome(unbroken)


@pytest.mark.parametrize("crash", [3, 9])
def test_after_a_crash_the_weights_match_and_the_curves_show_each_step_once(
    tmp_path, unbroken, crash
):
    with pytest.MonkeyPatch.context() as patch, pytest.raises(ZeroDivisionError):
        before_batch(patch, crash, lambda _: 1 / 0)
        train(tmp_path)
    train(tmp_path, resume=True)
    assert outcome(tmp_path) == outcome(unbroken)
    assert scalars(tmp_path, "train/loss") == scalars(unbroken, "train/loss")
    served = plugin_event_accumulator.EventAccumulator(str(tmp_path / "tensorboard")).Reload()
    assert [event.step for event in served.Tensors("train/loss")] == list(range(1, 13))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_a_checkpoint(tmp_path, unbroken, number):
    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt, match="step 3"):
        before_batch(patch, 3, lambda _: signal.raise_signal(number))
        train(tmp_path)
    train(tmp_path, resume=True)
    assert outcome(tmp_path) == outcome(unbroken)


def test_a_run_remembers_its_preset_and_paths_and_that_it_is_unfinished(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "v.txt").write_text("dog 1 0\n")
    run = partial(rlnli.train, toy_pairs(), model="esim", out="~/run", preset="paper")
    run(settings=TINY | {"vectors": "v.txt", "max_steps": 2})
    monkeypatch.chdir(tmp_path.parent)
    with pytest.MonkeyPatch.context() as patch, pytest.raises(ZeroDivisionError):
        before_batch(patch, 1, lambda _: 1 / 0)
        run(resume=True)
    assert not metrics(tmp_path / "run")["finished"]
    run(resume=True)
    assert len(metrics(tmp_path / "run")["epochs"]) == TINY["epochs"]
    with pytest.raises(InputError, match="from the paper preset"):
        run(resume=True, preset="default")


def test_a_loss_that_is_not_finite_stops_and_keeps_the_last_good_checkpoint(tmp_path, unbroken):
    with pytest.MonkeyPatch.context() as patch, pytest.raises(InputError, match="at step 8"):
        before_batch(patch, 8, lambda network: network.classify.bias.data.fill_(torch.nan))
        train(tmp_path)
    train(tmp_path, resume=True)
    assert outcome(tmp_path) == outcome(unbroken)


def test_the_best_dev_epoch_is_kept_and_patience_ends_the_run(tmp_path, monkeypatch):
    script_dev_accuracy(monkeypatch, [0.7, 0.8, 0.6, 0.8, 0.7, 0.8])
    settings = {"optimizer.schedule": "halve", "optimizer.lr": 0.01, "epochs": 9}
    stopped = train(tmp_path / "stopped", patience=2, **settings)
    assert (metrics(tmp_path / "stopped")["steps"], metrics(tmp_path / "stopped")["best_step"]) == (
        24,
        12,
    )
    rates = [value for _, value in scalars(tmp_path / "stopped", "train/learning_rate")]
    assert rates == pytest.approx([0.01] * 18 + [0.005] * 6)

    second_epoch = train(tmp_path / "short", max_steps=12, **settings)
    assert stopped.predict([("a dog", "runs")]) == second_epoch.predict([("a dog", "runs")])


def test_of_equal_dev_scores_the_lower_dev_loss_is_kept_and_renews_patience(tmp_path, monkeypatch):
    script_dev_accuracy(monkeypatch, [1, 1, 1, 0.9, 1, 1], losses=[0.5, 0.4, 0.2, 0.1, 0.3, 0.0])
    train(tmp_path, patience=2, epochs=9)
    assert (metrics(tmp_path)["steps"], metrics(tmp_path)["best_step"]) == (30, 18)


def test_the_dev_loss_is_the_cross_entropy_of_the_gold_labels(tmp_path):
    model, dev = train(tmp_path, epochs=1, calibrate="none"), toy_pairs(seed=1)
    answers = model.predict(zip(dev["text_a"], dev["text_b"], strict=True))
    chances = [
        p.probabilities[model.labels[gold]] for p, gold in zip(answers, dev["label"], strict=True)
    ]
    expected = -torch.tensor(chances).log().mean().item()
    assert metrics(tmp_path)["epochs"][0]["loss"] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("run", ["dcn_run", "labeller_run"])
def test_spans_and_roles_keep_the_best_fitted_of_their_perfect_epochs(run, request):
    record = metrics(request.getfixturevalue(run))
    perfect = [epoch for epoch in record["epochs"] if epoch["f1"] == record["dev"]["f1"]]
    assert record["best_step"] == min(perfect, key=lambda epoch: epoch["loss"])["step"]
    assert record["best_step"] > perfect[0]["step"]


def test_resuming_with_other_settings_or_data_is_refused(unbroken):
    before = outcome(unbroken)
    with pytest.raises(InputError, match="seed was 0 and is now 1"):
        train(unbroken, resume=True, seed=1)
    with pytest.raises(InputError, match="other data"):
        train(unbroken, resume=True, data=toy_pairs(seed=2))
    with pytest.raises(InputError, match=r"already exists\. Pass resume=True .* or overwrite=True"):
        train(unbroken)
    with RunFolder(unbroken).locked(), pytest.raises(InputError, match="Another process"):
        train(unbroken, resume=True)
    assert outcome(unbroken) == before


def test_tensorboard_gets_the_figures_of_each_epoch(tmp_path, figures):
    train(tmp_path)
    events = event_accumulator.EventAccumulator(str(tmp_path / "tensorboard")).Reload()
    tags = ["dev/confusion_matrix", "dev/reliability", "examples/1", "examples/2", "examples/3"]
    steps = {tag: [image.step for image in events.Images(tag)] for tag in events.Tags()["images"]}
    assert steps == {tag: [6, 12] for tag in tags}


def test_tensorboard_gets_every_curve_and_the_settings(unbroken):
    events = event_accumulator.EventAccumulator(str(unbroken / "tensorboard")).Reload()
    training = "loss cross_entropy reinforce reward policy_entropy accuracy learning_rate "
    training += "gradient_norm pairs_per_second"
    assert {f"train/{name}" for name in training.split()} <= set(events.Tags()["scalars"])
    logged = [value for _, value in scalars(unbroken, "dev/accuracy")]
    assert logged == pytest.approx([epoch["accuracy"] for epoch in metrics(unbroken)["epochs"]])
    start = events.PluginTagToContent("hparams")["_hparams_/session_start_info"]
    assert parse_session_start_info_plugin_data(start).hparams["model.hidden"].number_value == 8


def test_weights_that_an_update_has_spoilt_never_reach_a_checkpoint(tmp_path):
    with pytest.raises(InputError, match=r"diverged at step 1: \S+ is not finite"):
        train(tmp_path, checkpoint_every=1, **{"optimizer.lr": 1e300})
    assert not (tmp_path / "checkpoints" / "last.pt").exists()


def test_a_users_own_config_is_not_taken_for_a_run_that_was_killed_early(tmp_path):
    (tmp_path / "config.yaml").write_text("seed: 1")
    with pytest.raises(InputError, match="already exists"):
        train(tmp_path, resume=True)
