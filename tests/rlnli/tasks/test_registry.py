"""A task that rlnli does not have, added through its registries alone: count a text's animals."""

import json
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pytest
import torch
from datasets import Features, List, Value

import rlnli
from rlnli.corpus.request import Records
from rlnli.data.records import Schema
from rlnli.data.rows.texts import text_records
from rlnli.data.tokenizer import tokenize
from rlnli.features.batches import EncodedTexts
from rlnli.metrics.labels import Report
from rlnli.models import NETWORKS, base
from rlnli.objectives.pair import Loss
from rlnli.settings import ModelSettings
from rlnli.tasks import TASKS
from rlnli.tasks.base import Task
from rlnli.tasks.corpus import CorpusSide
from rlnli.tasks.inference import on_device_of
from rlnli.tasks.predicting import Model, PredictingSide, Scores
from rlnli.tasks.splits import Splits, table_of
from rlnli.tasks.training import TrainingSide
from tests.helpers import write_jsonl

FEATURES = Features(text=Value("string"), tokens=List(Value("string")), count=Value("int32"))


class Tally(base.Model):
    """Adds up a score for each word."""

    Settings, tasks = ModelSettings, ("count",)
    presets = dict.fromkeys(["default", "paper"], {"epochs": 60, "optimizer.lr": 0.03})  # noqa: RUF024

    def __init__(self, settings, embedder, n_labels):
        super().__init__(settings, embedder, n_labels)
        self.score = torch.nn.Linear(embedder.width, 1)

    def forward(self, texts, rows):
        text = on_device_of(self, texts.text(0, rows))
        return (self.score(self.embedder(text).tokens)[..., 0] * text["mask"]).sum(dim=1).cpu()


def counts_of(network, featurizer, table):
    return network(EncodedTexts(table, featurizer), np.arange(len(table)))


class CountCorpus(CorpusSide):
    schema = Schema(per_text=("text", "tokens"), targets=("count",))

    def records(self, request):
        def rows():
            for source in request.inputs:
                for row in source.table.rows("table", lambda _: None):
                    text, count = row.values
                    record = {"text": text, "tokens": tokenize(text)[0], "count": int(count)}
                    yield source.split, record

        return Records(FEATURES, rows(), list(map(str, request.inputs)), {})


class Counting:
    labels, metric_names, averages_rows = (), ("accuracy",), True

    def __init__(self, splits, featurizer):
        self.splits, self.featurizer = splits, featurizer
        self.counts = {"train_rows": len(splits.train)}

    def batches(self, epoch):
        return [np.arange(len(self.splits.train))]

    def errors(self, network, table):
        return counts_of(network, self.featurizer, table) - torch.tensor(table["count"].to_pylist())

    def loss(self, network, rows):
        loss = self.errors(network, self.splits.train.take(rows)).square().mean()
        return Loss(loss, {"loss": loss})

    def evaluate(self, network):
        errors = self.errors(network, self.splits.dev).detach().abs()
        accuracy = (errors < 0.5).float().mean().item()
        return Report({"n": len(errors), "accuracy": accuracy, "loss": errors.mean().item()})


class CountTraining(TrainingSide):
    selectable = ("accuracy",)

    def splits(self, train, dev, rule=None):
        return Splits("count", table_of(train, list(FEATURES)), table_of(dev, list(FEATURES)), [])

    def workload(self, splits, blueprint, config):
        return Counting(splits, blueprint.featurizer())


@dataclass
class Count:
    id: str
    count: int


class Counter(Model):
    task, n_texts = "count", 1

    def __init__(self, member):
        self.network, self.featurizer = member.network, member.blueprint.featurizer()

    def count(self, table):
        return counts_of(self.network, self.featurizer, table).round().long().tolist()

    def answers(self, source):
        rows = list(text_records(source.table, source.options))
        counts = self.count(pa.table({"tokens": [row["tokens"] for row in rows]}))
        return map(Count, (row["id"] for row in rows), counts)


class CountPredicting(PredictingSide):
    def open(self, members, calibration, stanza):
        return Counter(members[0])

    def score(self, model, source):
        table = table_of(source.records(TASKS["count"]), list(FEATURES))
        return Scores({"accuracy": float(np.mean(model.count(table) == table["count"].to_numpy()))})


@pytest.fixture(autouse=True)
def _registered(monkeypatch):
    task = Task(
        name="count",
        summary="how many animals a text names",
        corpus_side=CountCorpus,
        training_side=CountTraining,
        predicting_side=CountPredicting,
    )
    monkeypatch.setitem(TASKS, "count", task)
    monkeypatch.setitem(NETWORKS, "tally", Tally)


def rows(animals, others):
    return [{"text": "owl " * n + "the " * m + "end", "count": n} for n in animals for m in others]


TRAIN, DEV, TEST = rows(range(4), range(3)), rows(range(3), [3]), rows([1, 4], [4])


def test_from_python(tmp_path):
    corpus = rlnli.prepare(TRAIN, dev=DEV, test=TEST, task="count")
    model = rlnli.train(corpus, out=tmp_path, settings={"embedder.width": 4})
    assert rlnli.evaluate(model, corpus) == {"accuracy": 1}
    assert rlnli.predict(tmp_path, [{"text": "the owl owl end"}]) == [Count("1", 2)]


def test_in_the_shell(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    splits = {"train": TRAIN, "dev": DEV, "test": TEST}
    files = [f"--{name}={write_jsonl(tmp_path / f'{name}.jsonl', splits[name])}" for name in splits]
    assert "train: 12 rows" in cli("prepare", "--task=count", *files, "--out=corpus").out
    cli("train", "corpus", "--out=run", "embedder.width=4")
    assert json.loads(cli("evaluate", "run", "corpus", "--json").out) == {"accuracy": 1}
    lines = cli("predict", "run", "test.jsonl").out.splitlines()
    assert list(map(json.loads, lines)) == [{"id": "1", "count": 1}, {"id": "2", "count": 4}]
    assert json.loads(cli("inspect", "run", "--json").out)["task"] == "count"
