"""The suite that every model passes. Each registered model joins it, with its defaults."""

import json
import shutil

import pytest
import torch
from safetensors.torch import load_file

import rlnli
from rlnli.models import MODELS
from rlnli.support.precision import cpu_has_bfloat16
from tests.helpers import FITTING, TINY, batch_of, build_model, toy_pairs, with_tags

ALL_FEATURES = {f"embedder.{name}": True for name in ("characters", "match", "pos", "ner", "srl")}
PAPER_SHAPE = {"model.attention": "raw", "model.head": "linear", "embedder.tune_encoder": True}
VARIANTS = {name: (name, {}) for name in MODELS} | {
    "esim, all features": ("esim", ALL_FEATURES),
    "tree-esim, all features": ("tree-esim", ALL_FEATURES),
    "dman, as published, all features, encoder": ("dman", ALL_FEATURES | PAPER_SHAPE),
    "dman, softmax, sampled, encoder": (
        "dman",
        {"model.attention": "softmax", "objective.estimator": "sampled"},
    ),
    "cafe, all features, encoder": ("cafe", ALL_FEATURES | {"model.standardise": False}),
    "csran, as published, all features": (
        "csran",
        ALL_FEATURES
        | {"model.project": False, "model.pool": "sum", "model.aggregation_depth": 2}
        | {"model.standardise": False, "embedder.character_model": "bilstm"},
    ),
    "drcn, as published": ("drcn", {"model.layers": 5, "model.sharpness": 1}),
    "san, as published": (
        "san",
        {"model.lexicon": "separate", "model.project": False, "model.weight_norm": True}
        | {"model.maxout": True, "model.keys": True, "model.start": "attention"}
        | {"model.head": "linear", "model.sequence_dropout": True}
        | {"embedder.characters": True, "embedder.character_model": "three-cnn"},
    ),
    "mwan, as published, unshared": (
        "mwan",
        {"model.matching": "concat", "model.share_inside": False},
    ),
    "dman, nothing but the encoder": (
        "dman",
        {"model.encoder_only": True, "embedder.tune_encoder": True},
    ),
}
SHORT = ("Owls hunt.", "Birds eat.")
LONG = (" ".join(["abcdefghijklmnopqrstuvwxyzabcd"] * 60), "The big dog runs " * 15)
AWKWARD = [("Owls", "florpish"), ("A kettle boils.", ""), ("  ", "Hi"), ("", "")]


class Variant:
    def __init__(self, title, encoder):
        self.name, self.settings = VARIANTS[title]
        self.encoder = encoder if "encoder" in title else None
        self.data = toy_pairs()
        if "all features" in title:
            self.data = with_tags(self.data, "pos", "ner", "lemma", "srl")

    def build(self):
        return build_model(self.name, self.settings, encoder=self.encoder, data=self.data)

    def train(self, out, **settings):
        return rlnli.train(
            self.data,
            dev=self.data,
            model=self.name,
            out=out,
            encoder=self.encoder,
            settings=TINY | self.settings | settings,
        )


@pytest.fixture(params=VARIANTS)
def variant(request, encoder_run, annotators):
    return Variant(request.param, encoder_run)


def test_a_pair_scores_the_same_alone_and_in_any_batch(variant):
    blueprint, network = variant.build()
    pairs = [SHORT, LONG, *AWKWARD]
    together = network(batch_of(blueprint, pairs))
    alone = torch.cat([network(batch_of(blueprint, [pair])) for pair in pairs])
    torch.testing.assert_close(together, alone, atol=1e-5, rtol=1e-5)
    torch.testing.assert_close(together.exp().sum(dim=1), torch.ones(len(pairs)))


def test_a_batch_of_long_texts_may_be_wider_than_its_longest(variant):
    blueprint, network = variant.build()
    pairs = [("dog " * 65, "A cat"), SHORT]
    batch = batch_of(blueprint, pairs)
    assert batch.a["mask"].shape == (2, 72)
    alone = network(batch_of(blueprint, pairs[:1]))
    torch.testing.assert_close(network(batch)[:1], alone, atol=1e-4, rtol=1e-4)


def test_what_lies_in_the_padding_does_not_matter(variant):
    blueprint, network = variant.build()
    batch = batch_of(blueprint, [SHORT, LONG])
    before = network(batch)
    for text in batch:
        for name in text:
            if not name.endswith(("mask", "spellings")):
                text[name][~text["mask"]] = 1
    torch.testing.assert_close(network(batch), before)


def test_every_trained_tensor_gets_a_finite_gradient(variant):
    blueprint, network = variant.build()
    log_probabilities, terms = network.train().output(batch_of(blueprint, [SHORT, *AWKWARD]))
    (log_probabilities[:, 0].sum() + sum(terms.values())).backward()
    for name, parameter in network.named_parameters():
        if parameter.requires_grad:
            gradient = parameter.grad.to_dense()
            assert gradient.isfinite().all() and gradient.any(), name


def test_it_fits_a_tiny_data_set(variant, tmp_path):
    model = variant.train(tmp_path / "run", **FITTING)
    predictions = model.predict(zip(variant.data["text_a"], variant.data["text_b"], strict=True))
    assert [model.labels.index(p.label) for p in predictions] == list(variant.data["label"])


def test_the_seed_decides_the_weights(variant, tmp_path):
    weights = []
    for number, seed in enumerate([0, 0, 1]):
        variant.train(tmp_path / str(number), seed=seed, max_steps=3)
        weights.append((tmp_path / str(number) / "model" / "weights.safetensors").read_bytes())
    assert weights[0] == weights[1] != weights[2]


def test_a_saved_model_needs_nothing_but_its_folder(variant, tmp_path):
    vectors = tmp_path / "vectors.txt"
    vectors.write_text("dog 1 0 0.5\nruns 0 1 0\nunseen 1 1 1\n")
    if variant.encoder:
        variant.encoder = shutil.copytree(variant.encoder, tmp_path / "encoder")
    model = variant.train(tmp_path / "run", vectors=vectors, epochs=1)
    moved = shutil.move(tmp_path / "run" / "model", tmp_path / "moved")
    vectors.unlink()
    for folder in ("run", "encoder"):
        shutil.rmtree(tmp_path / folder, ignore_errors=True)

    pairs = [SHORT, *AWKWARD]
    assert rlnli.load(moved).predict(pairs) == model.predict(pairs)
    assert json.loads((moved / "vocabulary.json").read_text())[0]["words"][-1] == "unseen"
    fixed = load_file(moved / "weights.safetensors")["embedder.words.table"]
    assert fixed[-3:].tolist() == [[1, 0, 0.5], [0, 1, 0], [1, 1, 1]]


@pytest.mark.parametrize("precision", ["bf16", "fp16"])
def test_it_trains_in_half_precision(variant, tmp_path, precision):
    if not (torch.cuda.is_available() or (precision == "bf16" and cpu_has_bfloat16())):
        pytest.skip(f"this machine has no {precision}")
    half = variant.train(tmp_path / "half", precision=precision, max_steps=3).predict([SHORT])[0]
    full = variant.train(tmp_path / "full", max_steps=3).predict([SHORT])[0]
    assert half.probabilities != full.probabilities
    assert half.probabilities == pytest.approx(full.probabilities, abs=0.05)


@pytest.mark.parametrize("name", MODELS)
def test_the_paper_preset_trains(name, tmp_path):
    settings = {"model.hidden": 8, "embedder.width": 8, "precision": "fp32", "max_steps": 3}
    rlnli.train(toy_pairs(), model=name, out=tmp_path, preset="paper", settings=settings)
    assert json.loads((tmp_path / "metrics.json").read_text())["steps"] == 3
