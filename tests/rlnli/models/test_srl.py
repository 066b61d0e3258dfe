import json

import numpy as np
import pyarrow as pa
import pytest
import torch
from datasets import Dataset

import rlnli
from rlnli.data.roles import frame_fault
from rlnli.features.batches import EncodedTexts
from rlnli.models.config import build_config
from rlnli.training.assembly import assemble
from tests.helpers import TINY_LABELLER, make_splits, make_task, span, tensors, toy_pairs, toy_roles


@pytest.fixture(params=["default", "paper"])
def untrained(request):
    config = build_config("srl", request.param, TINY_LABELLER)
    splits = make_splits(toy_roles(), toy_roles(seed=1))
    torch.manual_seed(0)
    blueprint, network, *_ = assemble("srl", config, splits, None)
    return blueprint, network.eval(), make_task(splits, blueprint, config)


def scores(blueprint, network, texts, predicates):
    encoded = EncodedTexts(pa.table({"tokens": texts}), blueprint.featurizer())
    reading, tags = network(
        tensors(encoded.text(0, np.arange(len(texts)))), torch.tensor(predicates)
    )
    return reading.detection, tags


def test_a_sentence_scores_the_same_alone_and_padded(untrained):
    short, long = ["Owls", "hunt", "."], ["abcdefghijklmnopqrstuvwxyzabcd"] * 60
    alone = scores(*untrained[:2], [short], [(0, 1)])
    together = scores(*untrained[:2], [long, short], [(0, 40), (1, 1)])
    for own, beside in zip(alone, together, strict=True):
        torch.testing.assert_close(own[0], beside[1, :3], atol=1e-5, rtol=1e-5)


def test_moving_the_predicate_changes_every_tokens_scores(untrained):
    _, tags = scores(*untrained[:2], [["The", "dog", "sees", "a", "fox"]], [(0, 1), (0, 2)])
    assert (tags[0] != tags[1]).any(dim=1).all()


def test_every_tensor_gets_a_finite_gradient_even_after_a_verbless_batch(untrained):
    _, network, task = untrained
    for rows in ([0, 3], [0, 1, 2]):
        task.loss(network.train(), np.array(rows)).to_minimise.backward()
    for name, parameter in network.named_parameters():
        gradient = parameter.grad.to_dense()
        assert gradient.isfinite().all() and gradient.any(), name


def test_it_finds_the_copula_and_no_frame_without_a_verb(labeller_run):
    labeller = rlnli.load(labeller_run)
    copula, verbless, empty = labeller.predict(["The soup is cold.", "Two red kites.", " "])
    assert copula == rlnli.Roles(
        ["The", "soup", "is", "cold", "."],
        [[span("ARG1", 0, 2), span("V", 2, 3), span("ARG2", 3, 4)]],
    )
    assert verbless.srl == empty.srl == labeller.predict(["Two red kites."])[0].srl == []
    assert labeller.predict([]) == [] and labeller.predict([""]) == [rlnli.Roles([], [])]
    dev = json.loads((labeller_run / "metrics.json").read_text())["dev"]
    assert dev["f1"] == dev["f1_detected"] == dev["predicate_f1"] == 1


def test_a_long_text_is_read_in_windows(labeller_run):
    model, clause = rlnli.load(labeller_run), "the dog runs and "
    roles, rest = model.predict([clause * 200, clause * 8])  # The fourth window starts at 768.
    assert [frame_fault(frame, 800) for frame in roles.srl] == [None] * len(roles.srl)
    shifted = [[span(s["role"], s["start"] + 768, s["end"] + 768) for s in f] for f in rest.srl]
    assert shifted and roles.srl[-len(shifted) :] == shifted


def test_a_resumed_run_ends_like_an_unbroken_one(tmp_path):
    def train(name, **options):
        rlnli.train(toy_roles(), model="srl", out=tmp_path / name, **options)
        return (tmp_path / name / "model" / "weights.safetensors").read_bytes()

    whole = train("whole", settings=TINY_LABELLER)
    assert train("parts", settings=TINY_LABELLER | {"max_steps": 3}) != whole
    assert train("parts", resume=True) == whole


OVERLAPPING = {"tokens": [["a", "b"]], "srl": [[[span("V", 0, 2), span("ARG0", 1, 2)]]]}


@pytest.mark.parametrize(
    ("data", "model", "settings", "message"),
    [
        (toy_pairs(), "srl", {}, "'srl' a list of frames"),
        (toy_roles(), "esim", {}, "model='srl'"),
        (Dataset.from_dict(OVERLAPPING), "srl", {}, "row 1: .* without overlap"),
        (Dataset.from_dict({"tokens": [["a"]], "srl": [["B-V"]]}), "srl", {}, "lists of frames"),
        (Dataset.from_dict({"tokens": [["a", None]], "srl": [[]]}), "srl", {}, "a token or a role"),
        (toy_roles(2).select([1]), "srl", {}, "One sentence is too few"),
        (toy_roles(), "srl", {"select": "accuracy"}, "srl has f1"),
        (toy_pairs(), "esim", {"select": "f1"}, "the task nli has accuracy"),
        (toy_roles(), "srl", {"objective.reward": "agreement"}, "needs votes"),
        (toy_roles(), "srl", {"embedder.match": True}, "no match flags"),
    ],
)
def test_what_does_not_fit_is_refused(tmp_path, data, model, settings, message):
    with pytest.raises(rlnli.InputError, match=message):
        rlnli.train(data, model=model, out=tmp_path, settings=settings)
