"""Tiny data, tiny models and a way to call the command line."""

import json
import random
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
import torch
from datasets import ClassLabel, Dataset

from rlnli.config import build_config
from rlnli.data.batches import EncodedPairs
from rlnli.data.tokenizer import tokenize
from rlnli.training.assembly import assemble
from rlnli.training.splits import make_splits

ROOT = Path(__file__).parents[1]
LABELS = ["entailment", "neutral", "contradiction"]
VERBS = ["moves", "hunts", "sleeps"]
TINY = {"model.hidden": 8, "embedder.width": 8, "embedder.character_filters": 4, "batch_size": 8}
TINY |= {"precision": "fp32", "epochs": 2}
FITTING = {"epochs": 16, "optimizer.lr": 0.01, "model.dropout": 0, "model.hidden": 16}


def shared_data(name):
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"needs the real corpus {name}, which is not part of the project")
    return path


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


def build_model(name, settings=None, *, encoder=None, preset=None, data=None):
    data = data or toy_pairs()
    config = build_config(name, preset, {} if preset else TINY, settings or {})
    torch.manual_seed(0)
    blueprint, network = assemble(name, config, make_splits(data, data), encoder)
    return blueprint, network.eval()


def batch_of(blueprint, pairs):
    columns = {
        f"tokens_{side}": pa.array([tokenize(text)[0] for text in texts], pa.list_(pa.string()))
        for side, texts in zip("ab", zip(*pairs, strict=True), strict=True)
    }
    return EncodedPairs(pa.table(columns), blueprint.featurizer()).batch(np.arange(len(pairs)))


def write_jsonl(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def tag_by_length(texts):
    return [[f"L{len(token)}" for token in tokens] for tokens in texts]


def load_length_tagger():
    return tag_by_length


def with_tags(data, *tags):
    return data.map(
        lambda row: {
            f"{tag}_{side}": tag_by_length([tokenize(row[f"text_{side}"])[0]])[0]
            for tag in tags
            for side in "ab"
        }
    )
