"""The suite that every model passes. Each registered model joins it, with its defaults."""

import json
import re
import shutil

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from transformers import BertConfig, BertModel

import rlnli
from rlnli.models import MODELS, NETWORKS, has_backbone
from rlnli.models.config import build_config
from rlnli.support.precision import cpu_has_bfloat16
from rlnli.training.assembly import assemble
from tests.helpers import (
    FITTING,
    LABELS,
    TINY,
    TINY_LABELLER,
    batch_of,
    build_model,
    make_splits,
    make_task,
    toy_pairs,
    toy_roles,
    with_tags,
)
from tests.span_helpers import toy_questions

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


PASSAGE = "It is late. " * 8 + "The owl hunts in a barn."


def toy_texts():
    rows = [{"text": row["text_b"], "label": LABELS[row["label"]]} for row in toy_pairs()]
    return rlnli.prepare(rows, text="text")["train"]


# By task: its toy data, tiny sizes, and inputs of unlike lengths.
TASKS = {
    "nli": (toy_pairs, TINY, [SHORT, LONG, *AWKWARD]),
    "classification": (toy_texts, TINY, [SHORT[0], LONG[1], "florpish", " "]),
    "span": (
        toy_questions,
        TINY,
        [("Owls hunt.", "Who hunts?"), (PASSAGE, "Where does the florpish owl hunt?")],
    ),
    "srl": (
        toy_roles,
        TINY_LABELLER,
        ["The dog runs.", PASSAGE, "florpish"],
    ),
}


class Variant:
    def __init__(self, title, encoder, backbone):
        self.name, self.settings = VARIANTS.get(title, (title, {}))
        self.encoder = encoder if "encoder" in title else None
        self.task = NETWORKS[self.name].tasks[0]
        make_data, self.sizes, self.inputs = TASKS[self.task]
        self.data = make_data()
        if "all features" in title:
            self.data = with_tags(self.data, "pos", "ner", "lemma", "srl")
        if has_backbone(self.name):
            self.sizes = {"model.backbone": str(backbone), "model.tune_words": True}
            self.sizes |= {"batch_size": 8, "precision": "fp32", "max_length": 32}

    def build(self):
        data = None if self.data is toy_pairs() else self.data
        return build_model(self.name, self.settings, encoder=self.encoder, data=data)

    def train(self, out, **settings):
        return rlnli.train(
            self.data,
            dev=self.data,
            model=self.name,
            out=out,
            encoder=self.encoder,
            settings=self.sizes | self.settings | settings,
        )


@pytest.fixture(params=VARIANTS)
def variant(request, encoder_run, annotators):
    """A matcher around the embedder."""
    return Variant(request.param, encoder_run, None)


@pytest.fixture(params=VARIANTS | NETWORKS)
def any_model(request, encoder_run, annotators, tiny_bert):
    return Variant(request.param, encoder_run, tiny_bert)


@pytest.fixture(params=[name for name in NETWORKS if name not in MODELS])
def other_model(request, tiny_bert):
    """One that does not take a matcher's batches, and so is tested through its task."""
    return Variant(request.param, None, tiny_bert)


def weights_of(run):
    (file,) = (path for path in run.glob("model/*.safetensors") if path.stem != "head")
    return file.read_bytes()


def numbers_apart(answer):
    """Return a prediction as text without its decimals, and those."""
    pattern = r"\d+\.\d+(?:e-\d+)?"
    text = re.sub(r"id='\d+'", "", repr(answer))  # An id is the place in the call.
    return re.sub(pattern, "", text), list(map(float, re.findall(pattern, text)))


def test_it_answers_the_same_alone_in_a_batch_and_from_a_moved_folder(other_model, tmp_path):
    model, inputs = other_model.train(tmp_path / "run", max_steps=20), other_model.inputs
    text, numbers = numbers_apart(model.predict(inputs))
    alone = numbers_apart([model.predict([one])[0] for one in inputs])
    assert alone == (text, pytest.approx(numbers, abs=1e-5))
    moved = shutil.move(tmp_path / "run" / "model", tmp_path / "moved")
    shutil.rmtree(tmp_path / "run")
    assert rlnli.load(moved).predict(inputs) == model.predict(inputs)


def test_its_tasks_loss_gives_every_trained_tensor_a_finite_gradient(other_model):
    splits = make_splits(other_model.data, other_model.data, other_model.task)
    config = build_config(other_model.name, None, other_model.sizes)
    torch.manual_seed(0)
    blueprint, network, config, _ = assemble(other_model.name, config, splits)
    make_task(splits, blueprint, config).loss(network.train(), np.arange(9)).to_minimise.backward()
    for name, parameter in network.named_parameters():
        if parameter.requires_grad:
            gradient = parameter.grad.to_dense()
            assert gradient.isfinite().all() and gradient.any(), name


def test_it_fits_its_tasks_tiny_data_set(other_model, tmp_path, request):
    if fixture := {"span": "dcn_run", "srl": "labeller_run"}.get(other_model.task):
        run, metric = request.getfixturevalue(fixture), "f1"
    elif not has_backbone(other_model.name):
        run, metric = tmp_path / "run", "accuracy"
        other_model.train(run, **FITTING)
    else:  # The tiny backbone knows few words.
        other_model.data = other_model.data.map(
            lambda row: {"text_a": "the", "text_b": ["dog ", "cat ", "runs "][row["label"]] * 8}
        )
        # It is too narrow to part three labels from every start, so this one is wider.
        backbone = shutil.copytree(other_model.sizes["model.backbone"], tmp_path / "backbone")
        config = BertConfig.from_pretrained(backbone, initializer_range=0.02, hidden_size=32)
        torch.manual_seed(0)
        BertModel(config).save_pretrained(backbone)
        run, metric = tmp_path / "run", "accuracy"
        other_model.train(run, epochs=12, **{"optimizer.lr": 0.003, "model.backbone": backbone})
    assert json.loads((run / "metrics.json").read_text())["dev"][metric] == 1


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
    if getattr(network, "encoder_share", None) is not None:  # Its head starts at zero.
        torch.nn.init.normal_(network.classify_sentences.weight)
    output = network.train().output(batch_of(blueprint, [SHORT, *AWKWARD]))
    answers = [own for own in (output.log_probabilities, output.of_encoder) if own is not None]
    (sum(own[:, 0].sum() for own in answers) + sum(output.terms.values())).backward()
    for name, parameter in network.named_parameters():
        if parameter.requires_grad:
            gradient = parameter.grad.to_dense()
            assert gradient.isfinite().all() and gradient.any(), name


def test_it_fits_a_tiny_data_set(variant, tmp_path):
    model = variant.train(tmp_path / "run", **FITTING)
    predictions = model.predict(zip(variant.data["text_a"], variant.data["text_b"], strict=True))
    assert [model.labels.index(p.label) for p in predictions] == list(variant.data["label"])


def test_the_seed_decides_the_weights(any_model, tmp_path):
    weights = []
    for number, seed in enumerate([0, 0, 1]):
        any_model.train(tmp_path / str(number), seed=seed, max_steps=3)
        weights.append(weights_of(tmp_path / str(number)))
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


@pytest.mark.parametrize("name", NETWORKS)
def test_the_paper_preset_trains(name, tmp_path, tiny_bert):
    model = Variant(name, None, tiny_bert)
    sizes = model.sizes if has_backbone(name) else {"model.hidden": 8, "embedder.width": 8}
    settings = sizes | {"precision": "fp32", "max_steps": 3}
    rlnli.train(model.data, model=name, out=tmp_path, preset="paper", settings=settings)
    assert json.loads((tmp_path / "metrics.json").read_text())["steps"] == 3
