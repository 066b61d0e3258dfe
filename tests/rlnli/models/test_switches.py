"""Every key of a matcher's own changes what it computes, and leaves no weight unused."""

from typing import get_args

import pytest
import torch

from rlnli.models import MODELS
from rlnli.models.config import build_config
from rlnli.settings import PairSettings
from tests.helpers import batch_of, build_model

PAIRS = [("The dog runs", "A cat"), ("The big big owl runs now", "A fox hunts now")]


def other_values(field, value):
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, str):
        return [choice for choice in get_args(field.annotation) if choice != value]
    return [value + 1 if isinstance(value, int) else value + 0.5]


SWITCHES = [
    (name, f"model.{key}", other)
    for name in ("cafe", "csran", "csran-highway", "drcn", "mwan", "san")
    for key, value in build_config(name, None).model
    if key not in PairSettings.model_fields
    for other in other_values(MODELS[name].Settings.model_fields[key], value)
]
EMBEDDER = {"character_model": "bilstm", "character_width": 5, "character_limit": 5}
EMBEDDER |= {"match_flags": 1, "dropout": 0.5}


def training_output(name, settings):
    blueprint, network = build_model(name, settings)
    torch.manual_seed(0)
    batch = batch_of(blueprint, [*PAIRS, ("Owls hunting", "owls hunt")])
    log_probabilities, terms, _ = network.train().output(batch)
    (log_probabilities[:, 0].sum() + sum(terms.values())).backward()
    assert [key for key, own in network.named_parameters() if own.grad is None] == []
    return log_probabilities, [own.grad for own in network.classify.parameters()]


def differ(one, other):
    # Weight normalisation starts as the same function, and differs in its gradients.
    return not torch.equal(one[0], other[0]) or len(one[1]) != len(other[1])


@pytest.mark.parametrize(("name", "key", "value"), SWITCHES)
def test_a_models_switch_changes_its_output(name, key, value):
    assert differ(training_output(name, {}), training_output(name, {key: value}))


@pytest.mark.parametrize(("key", "value"), EMBEDDER.items())
def test_an_embedders_switch_changes_the_output(key, value):
    changed = training_output("dman", {f"embedder.{key}": value})
    assert differ(training_output("dman", {}), changed)


@pytest.mark.parametrize("name", MODELS)
def test_a_symmetric_model_answers_with_the_mean_of_both_orders(name):
    both = [PAIRS[0], PAIRS[0][::-1]]
    blueprint, plain = build_model(name)
    _, symmetric = build_model(name, {"model.symmetric": True})
    batch = batch_of(blueprint, both)
    torch.testing.assert_close(symmetric(batch).exp(), plain(batch).exp().mean(dim=0).expand(2, 3))


def test_a_symmetric_model_trains_on_either_order():
    blueprint, network = build_model("esim", {"model.symmetric": True, "model.dropout": 0})
    batch = batch_of(blueprint, PAIRS)
    assert len({network.train()(batch)[0, 0].item() for _ in range(20)}) == 2
