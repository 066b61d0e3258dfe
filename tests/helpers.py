"""Tiny data, tiny models and a way to call the command line."""

import json
import random
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
import torch
from datasets import ClassLabel, Dataset

from rlnli.api.preparing import as_corpus
from rlnli.data.tagging import Provenance, describe_provenance
from rlnli.data.tokenizer import tokenize
from rlnli.features.batches import EncodedPairs, PairBatch
from rlnli.models.config import build_config
from rlnli.saved.model_folder import model_checksum
from rlnli.tasks import task_named
from rlnli.tasks.hold_out import VERSION
from rlnli.training.assembly import assemble

ROOT = Path(__file__).parents[1]
LABELS = ["entailment", "neutral", "contradiction"]
VERBS = ["moves", "hunts", "sleeps"]
TINY = {"model.hidden": 8, "embedder.width": 8, "embedder.character_filters": 4, "batch_size": 8}
TINY |= {"precision": "fp32", "epochs": 2}
FITTING = {"epochs": 16, "optimizer.lr": 0.01, "model.dropout": 0, "model.hidden": 16}
TINY_LABELLER = TINY | {"model.detector_hidden": 8, "model.layers": 2}


def shared_data(name):
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"needs the real corpus {name}, which is not part of the project")
    return path


@cache
def toy_pairs(n=48, seed=0):
    """The hypothesis's verb decides the label; one vote in five dissents."""
    chance = random.Random(seed)
    rows = []
    for number in range(n):
        label, animal = number % 3, chance.choice(["dog", "cat", "owl", "fox"])
        votes = [0, 0, 0]
        votes[label], votes[(label + 1) % 3] = 4, 1
        rows.append(
            {
                "text_a": f"The {'big ' * chance.randrange(4)}{animal} runs {seed}x{number}.",
                "text_b": f"A {animal} {VERBS[label]}{' now' * (number % 2)}",
                "label": label,
                "votes": votes,
            }
        )
    return Dataset.from_list(rows).cast_column("label", ClassLabel(names=LABELS))


def make_splits(train, dev, task=None, version=VERSION):
    corpus = as_corpus(train, dev=dev, task=task)
    side = task_named(task or corpus.task).training
    return side.splits(corpus["train"], corpus.get("dev"), version)


def make_task(splits, blueprint, config):
    return task_named(splits.task).training.workload(splits, blueprint, config)


@cache
def _toy_splits():
    return make_splits(toy_pairs(), toy_pairs())


def build_model(name, settings=None, *, encoder=None, preset=None, data=None):
    splits = make_splits(data, data) if data else _toy_splits()
    config = build_config(name, preset, {} if preset else TINY, settings or {})
    torch.manual_seed(0)
    blueprint, network, *_ = assemble(name, config, splits, encoder)
    return blueprint, network.eval()


def tensors(text):
    return {name: torch.from_numpy(array) for name, array in text.items()}


def batch_of(blueprint, pairs):
    columns = {
        f"tokens_{side}": pa.array([tokenize(text)[0] for text in texts], pa.list_(pa.string()))
        for side, texts in zip("ab", zip(*pairs, strict=True), strict=True)
    }
    texts = EncodedPairs(pa.table(columns), blueprint.featurizer()).batch(np.arange(len(pairs)))
    return PairBatch(*map(tensors, texts))


def write_jsonl(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def tag_by_length(texts):
    return [[f"L{len(token)}" for token in tokens] for tokens in texts]


def frames_by_length(texts):
    """Make each text's first longest token a predicate."""
    predicates = [[tokens.index(max(tokens, key=len))] if tokens else [] for tokens in texts]
    return [[[span("V", at, at + 1)] for at in own] for own in predicates]


class LengthAnnotator:
    """The entry point "length" of the fixture ``annotators``."""

    def __init__(self, *_):
        pass

    def annotate(self, texts, columns):
        return {
            column: (frames_by_length if column == "srl" else tag_by_length)(texts)
            for column in columns
        }


def with_tags(data, *tags, on_record=True):
    def tagged(row):
        by_side = {side: LengthAnnotator().annotate([row[f"tokens_{side}"]], tags) for side in "ab"}
        return {f"{tag}_{side}": by_side[side][tag][0] for tag in tags for side in "ab"}

    data = as_corpus(data)["train"].map(tagged)
    if on_record:
        labeller = ROOT / "tests/stored/v2/out/srl/model"  # A model that reads roles copies one.
        record = Provenance("length", model_checksum(labeller), str(labeller))
        data.info.description = describe_provenance(dict.fromkeys(tags, record))
    return data


def span(role, start, end):
    return {"role": role, "start": start, "end": end}


def toy_roles(n=64, seed=0):
    """Sentences with none, one or two predicates, the copula among them."""
    chance = random.Random(seed)
    rows = []
    for number in range(n):
        tokens, frames = [], []
        for clause in range(number % 3):
            tokens += ["and"] * clause
            start = len(tokens)
            subject = [
                "the" if clause else chance.choice(["The", "A"]),
                *["big"] * chance.randrange(2),
            ]
            tokens += [*subject, chance.choice(["dog", "cat", "owl", "soup"])]
            verb, at = chance.choice(["is", "sees", "runs", *VERBS]), len(tokens)
            frame = [span("ARG1" if verb == "is" else "ARG0", start, at), span("V", at, at + 1)]
            role, rest = {"is": ("ARG2", ["cold"]), "sees": ("ARG1", ["a", "fox"])}.get(
                verb, ("", [])
            )
            tokens += [verb, *rest]
            frames.append(frame + [span(role, at + 1, len(tokens))] * bool(rest))
        tokens = tokens or [chance.choice(["Two", "The"]), "red", chance.choice(["kites", "fox"])]
        rows.append({"tokens": [*tokens, "."], "srl": frames})
    return Dataset.from_list(rows)


def write_conll_2005(path, data):
    lines = []
    for row in data:
        columns = [row["tokens"], ["-"] * len(row["tokens"])]
        for frame in row["srl"]:
            columns.append(cells := ["*"] * len(row["tokens"]))
            for own in frame:
                cells[own["start"]] = f"({own['role']}*"
                cells[own["end"] - 1] += ")"
                if own["role"] == "V":
                    columns[1][own["start"]] = row["tokens"][own["start"]]
        lines += [*map(" ".join, zip(*columns, strict=True)), ""]
    path.write_text("\n".join(lines))
    return path


def write_pairs(path, data):
    rows = [
        {"premise": r["text_a"], "hypothesis": r["text_b"], "label": LABELS[r["label"]]}
        for r in data
    ]
    return write_jsonl(path, rows)
