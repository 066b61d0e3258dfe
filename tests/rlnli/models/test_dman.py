import pytest
import torch
from safetensors.torch import load_file

import rlnli
from rlnli.models.dman import Similarity
from rlnli.saved.models import load_model
from tests.helpers import TINY, batch_of, build_model, toy_pairs, with_tags

PAIRS = [("The big dog runs.", "A dog moves"), ("An owl", "The big big cat sleeps now")]


def test_the_split_similarity_equals_the_concatenated_one():
    torch.manual_seed(0)
    similarity = Similarity(width=3, sentence_width=2, sharpness=1)
    similarity.weight.requires_grad_(False).normal_()
    p, u, sentences = torch.randn(1, 4, 3), torch.randn(1, 2, 3), torch.randn(1, 4)
    expected = [
        [similarity.weight @ torch.cat([x, y, x * y, sentences[0]]) for y in u[0]] for x in p[0]
    ]
    torch.testing.assert_close(similarity(p, u, sentences)[0], torch.tensor(expected))


@pytest.mark.parametrize(("attention", "moves"), [("raw", True), ("softmax", False)])
def test_only_raw_attention_sees_the_sentence_vectors(encoder_run, attention, moves):
    blueprint, network = build_model("dman", {"model.attention": attention}, encoder=encoder_run)
    before = network(batch_of(blueprint, PAIRS))
    with torch.no_grad():
        network.similarity.weight.split(network.similarity.sizes)[-1].add_(0.5)
    assert torch.allclose(network(batch_of(blueprint, PAIRS)), before, atol=1e-5) != moves


def test_the_encoder_gives_the_same_vectors_after_transfer(encoder_run):
    source_blueprint, source = load_model(encoder_run)
    text = source.embedder(batch_of(source_blueprint, PAIRS).a)
    other_words = toy_pairs().map(lambda row: {"text_a": "aardvark " + row["text_a"]})
    blueprint, network = build_model("dman", encoder=encoder_run, data=other_words)
    assert blueprint.vocabulary.word_row("dog") != source_blueprint.vocabulary.word_row("dog")
    transferred = network.embedder.pair(batch_of(blueprint, PAIRS))[0].sentence
    assert torch.equal(transferred, source.encoder(text.tokens, text.mask))


@pytest.mark.parametrize("tuned", [True, False])
def test_the_encoder_changes_only_when_tuned(encoder_run, tmp_path, tuned):
    settings = TINY | {"embedder.tune_encoder": tuned}
    rlnli.train(toy_pairs(), model="dman", out=tmp_path, encoder=encoder_run, settings=settings)
    name = "encoder.lstm.left_to_right.weight_hh_l0"
    before = load_file(encoder_run / "model" / "weights.safetensors")[name]
    after = load_file(tmp_path / "model" / "weights.safetensors")[f"embedder.transferred.{name}"]
    assert torch.equal(before, after) != tuned


@pytest.mark.parametrize(
    ("feature", "width"), {"characters": 4, "pos": 30, "ner": 10, "match": 3}.items()
)
def test_each_feature_reaches_the_output_and_has_its_switch(annotators, feature, width):
    data = with_tags(toy_pairs(), "pos", "ner")
    blueprint, network = build_model("dman", data=data)
    batch = batch_of(blueprint, PAIRS)
    before = network(batch)
    batch.a["spellings" if feature == "characters" else feature].fill_(1)
    assert not torch.allclose(network(batch), before, atol=1e-7, rtol=0)
    _, without = build_model("dman", {f"embedder.{feature}": False}, data=data)
    assert network.embedder.width - without.embedder.width == width


def test_tags_need_every_row(annotators):
    data = with_tags(toy_pairs(), "pos").map(
        lambda row, n: {"pos_b": row["pos_b"] if n != 5 else None}, with_indices=True
    )
    assert build_model("dman", data=data)[0].vocabulary.tags == {}
    with pytest.raises(rlnli.InputError, match="not every train and dev row"):
        build_model("dman", {"embedder.pos": True}, data=data)


def test_tags_need_an_annotator():
    data = with_tags(toy_pairs(), "pos", on_record=False)
    assert build_model("dman", data=data)[0].vocabulary.tags == {}
    with pytest.raises(rlnli.InputError, match="no annotator"):
        build_model("dman", {"embedder.pos": True}, data=data)


@pytest.mark.parametrize(("step", "keep"), [(4999, 0.9), (10_000, 0.9 * 0.97**2), (10**6, 0.5)])
def test_the_papers_dropout_grows_to_its_floor(step, keep):
    _, network = build_model("dman", {"model.hidden": 4}, preset="paper")
    network.at_step(step)
    assert network.dropout.rate == pytest.approx(1 - keep)


def test_the_second_clause_baseline_cannot_see_the_first():
    blueprint, network = build_model("marker", {"model.second_only": True})
    scores = network(batch_of(blueprint, [("dog", "owl"), ("cat runs", "owl"), ("dog", "cat")]))
    torch.testing.assert_close(scores[0], scores[1])
    assert not torch.allclose(scores[0], scores[2])
