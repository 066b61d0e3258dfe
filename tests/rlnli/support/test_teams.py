import threading

import pytest
import torch

import rlnli
from rlnli.models import MODELS
from rlnli.models.config import build_config
from rlnli.support import teams
from rlnli.support.cores import count_cores
from rlnli.training.assembly import assemble
from rlnli.training.updater import Updater
from tests.helpers import TINY, make_splits, make_task, toy_pairs

WIDE = TINY | {"batch_size": 24}


@pytest.fixture
def two_threads(monkeypatch):
    monkeypatch.setattr(teams, "_cores", lambda: 2)
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(1)


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        ("0::/", {"cpu.max": "150000 100000"}, 2),
        ("0::/", {"cpu.max": "max 100000"}, 64),
        ("0::/pod/box", {"pod/cpu.max": "300000 100000", "pod/box/cpu.max": "max 100000"}, 3),
        (
            "1:cpu:/host/box",
            {"cpu/cpu.cfs_quota_us": "50000", "cpu/cpu.cfs_period_us": "100000"},
            1,
        ),
        ("1:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 64),
    ],
)
def test_cores_are_counted_as_a_quota_gives_them(
    tmp_path, monkeypatch, membership, files, expected
):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64), raising=False)
    for name, text in (files | {"membership": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert count_cores(tmp_path, tmp_path / "membership") == expected


def test_each_team_has_its_share_of_the_threads_and_the_caller_keeps_all(two_threads):
    both = threading.Barrier(2, timeout=30)

    def work(job):
        both.wait()
        return job, torch.get_num_threads()

    assert teams.in_teams(work, "ab", 2) == [("a", 1), ("b", 1)]
    assert torch.get_num_threads() == 2
    with pytest.raises(ZeroDivisionError):
        teams.in_teams(lambda job: 1 / job, [1, 0, 2], 2)


@pytest.mark.parametrize("name", ["esim", "dman", "cafe"])
def test_the_update_of_two_teams_is_that_of_the_whole_batch(two_threads, name):
    keys = {"model.dropout": 0, "embedder.dropout": 0, "optimizer.name": "sgd"}
    config = build_config(name, None, WIDE, keys)
    splits, weights = make_splits(toy_pairs(), toy_pairs(6, seed=1)), []
    for rows_per_pass in (1, 24):
        torch.manual_seed(0)
        blueprint, network, *_ = assemble(name, config, splits, None)
        task = make_task(splits, blueprint, config)
        updater = Updater(network, config.optimizer, torch.float32, rows_per_pass)
        parts = updater.parts_of(task, task.batches(0)[0][:23])
        assert len(parts) == (1 if rows_per_pass == 1 or torch.cuda.is_available() else 2)
        updater.update(parts, 1.0)
        weights.append(network.state_dict())
    torch.testing.assert_close(*weights, atol=1e-5, rtol=1e-4)


@pytest.mark.skipif(torch.cuda.is_available(), reason="teams are for CPUs")
@pytest.mark.parametrize("name", [*MODELS, "transformer"])
def test_teams_draw_nothing_from_the_shared_generator(two_threads, name, tiny_bert):
    keys = WIDE | {"embedder.hide_words": 0.1}
    if name == "transformer":
        keys = {"model.backbone": str(tiny_bert), "optimizer.lr": 0.1}
    keys |= {"model.symmetric": True, "objective.reward": "brier", "objective.estimator": "sampled"}
    config, splits = build_config(name, None, keys), make_splits(toy_pairs(), toy_pairs(6, seed=1))
    blueprint, network, *_ = assemble(name, config, splits, None)
    task = make_task(splits, blueprint, config)
    updater = Updater(network, config.optimizer, torch.float32, 24)
    torch.manual_seed(0)
    updater.update(updater.parts_of(task, task.batches(0)[0]), 0.1)
    after_update = torch.get_rng_state()
    torch.manual_seed(0)
    torch.randint(2**32, (2,))  # The teams' seeds.
    assert after_update.equal(torch.get_rng_state())


def test_a_run_of_two_teams_resumes_exactly_even_on_one_core(two_threads, tmp_path):
    def train(out, **keys):
        settings = WIDE | {"objective.estimator": "sampled"} | keys
        rlnli.train(toy_pairs(96), model="dman", out=out, settings=settings, resume=True)
        return torch.load(out / "checkpoints" / "last.pt")["weights"]

    unbroken = train(tmp_path / "unbroken")
    train(tmp_path / "paused", max_steps=3)
    torch.set_num_threads(1)
    torch.testing.assert_close(train(tmp_path / "paused"), unbroken, atol=0, rtol=0)


def test_two_teams_predict_as_one_does(two_threads, esim_run):
    data, model = toy_pairs(300), rlnli.load(esim_run)
    pairs = list(zip(data["text_a"], data["text_b"], strict=True))
    together = model.predict(pairs)
    torch.set_num_threads(1)
    assert model.predict(pairs) == together
