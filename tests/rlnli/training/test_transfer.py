"""--encoder, from every model into every model."""

import json
import shutil
from unittest.mock import patch

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

import rlnli
from rlnli import InputError
from rlnli.data.records import pair_table
from rlnli.layers.transferred import TransferredEncoder
from rlnli.models import MODELS
from rlnli.saved.models import load_model
from rlnli.tasks.inference import batch_for
from rlnli.training.frozen_source import encoding_once
from tests.helpers import TINY, batch_of, build_model, toy_pairs, with_tags

MATCHERS = [name for name in MODELS if name != "marker"]
READ = TransferredEncoder.read
PAIRS = [("The dog runs, florpish.", "A cat moves"), ("The big owl", ""), ("Owls", "Owls hunt")]


def other_words():
    return toy_pairs().map(lambda row: {"text_a": "aardvark ça " + row["text_a"]})


def train(out, model="esim", data=None, encoder=None, resume=False, **settings):
    data, settings = data or toy_pairs(), TINY | {"epochs": 1} | settings
    return rlnli.train(
        data, dev=data, model=model, out=out, encoder=encoder, settings=settings, resume=resume
    )


@pytest.mark.parametrize("name", MATCHERS)
def test_any_matcher_gives_the_states_that_it_had_through_another_vocabulary(name, tmp_path):
    train(tmp_path, name, **{"embedder.characters": True})
    source_blueprint, source = load_model(tmp_path)
    expected = source.states(*source.embedder.pair(batch_of(source_blueprint, PAIRS)))
    settings = {"embedder.tune_encoder": True}
    blueprint, network = build_model("esim", settings, encoder=tmp_path, data=other_words())
    assert blueprint.vocabulary.word_row("dog") != source_blueprint.vocabulary.word_row("dog")
    for text, states in zip(
        network.embedder.pair(batch_of(blueprint, PAIRS)), expected, strict=True
    ):
        assert torch.equal(text.tokens[..., -source.state_width :], states)
        torch.testing.assert_close(text.sentence[0], states[0, text.mask[0]].amax(dim=0))
    network.train()(batch_of(blueprint, PAIRS))[:, 0].sum().backward()
    assert [key for key, own in network.named_parameters() if own.grad is None] == []


@pytest.mark.parametrize("source", ["encoder_run", "esim_run"])
@pytest.mark.parametrize("name", MATCHERS)
def test_token_states_and_sentence_vectors_reach_any_matcher(name, source, request):
    encoder, widths = request.getfixturevalue(source), []
    for tokens in (True, False):
        settings = {"embedder.encoder_tokens": tokens, "embedder.tune_encoder": True}
        blueprint, network = build_model(name, settings, encoder=encoder)
        if network.classify_sentences is not None and not tokens:  # It starts at zero.
            torch.nn.init.normal_(network.classify_sentences.weight)
        network(batch_of(blueprint, PAIRS))[:, 0].sum().backward()
        assert all(own.grad.to_dense().any() for own in network.embedder.transferred.parameters())
        widths.append(network.embedder.width)
    assert widths[0] - widths[1] == network.embedder.transferred.state_width


@pytest.mark.parametrize(
    ("name", "source", "settings", "tokens", "apart"),
    [
        ("dman", "encoder_run", {}, False, False),
        ("dman", "esim_run", {}, True, False),
        ("esim", "esim_run", {}, True, False),
        ("esim", "esim_run", {"embedder.encoder_apart": True}, False, True),
        ("esim", "encoder_run", {}, False, True),
        ("esim", "encoder_run", {"embedder.encoder_apart": False}, True, False),
        ("esim", "encoder_run", {"embedder.encoder_tokens": True}, True, False),
    ],
)
def test_how_a_source_is_read_by_default(name, source, settings, tokens, apart, request):
    _, network = build_model(name, settings, encoder=request.getfixturevalue(source))
    added = network.embedder.width - build_model(name)[1].embedder.width
    assert added == tokens * network.embedder.transferred.state_width
    assert (network.encoder_share is not None) == apart


@pytest.mark.parametrize("tuned", [True, False])
def test_a_frozen_matcher_neither_changes_nor_drops_out(tmp_path, tuned):
    source, settings = tmp_path / "source", {"embedder.tune_encoder": tuned}
    train(source)
    train(tmp_path / "run", "cafe", encoder=source, **settings)
    before, after = (
        load_file(tmp_path / n / "model/weights.safetensors") for n in ("source", "run")
    )
    name = "encode.left_to_right.weight_hh_l0"
    assert torch.equal(before[name], after[f"embedder.transferred.matcher.{name}"]) != tuned
    blueprint, network = build_model("esim", settings, encoder=source)
    one, two = (network.train().embedder.pair(batch_of(blueprint, PAIRS))[0] for _ in range(2))
    assert torch.equal(one.tokens, two.tokens) != tuned


@pytest.mark.parametrize("source", ["encoder_run", "esim_run"])
@pytest.mark.parametrize("tokens", [True, False])
def test_stored_states_give_the_answers_of_the_source_itself(source, tokens, request):
    settings = {"embedder.tune_encoder": False, "embedder.encoder_tokens": tokens}
    blueprint, network = build_model("dman", settings, encoder=request.getfixturevalue(source))
    pairs = [*PAIRS, ("Owls hunt", "Owls"), ("Owls", "owls " * 70), ("Owls", "A cat moves")]
    stored = encoding_once(blueprint, network).reader().encode(pair_table(pairs))
    batch = batch_for(network, stored, np.arange(len(pairs))[::-1])
    assert "encoder_words" not in batch.a
    expected = network.eval()(batch_of(blueprint, pairs[::-1]))
    torch.testing.assert_close(network(batch), expected)


def test_a_frozen_encoder_reads_each_distinct_text_once(tmp_path, encoder_run):
    data = toy_pairs()
    with patch.object(TransferredEncoder, "read", autospec=True) as spy:
        spy.side_effect = READ
        train(
            tmp_path, data=data, encoder=encoder_run, epochs=3, **{"embedder.tune_encoder": False}
        )
    distinct = {text.lower() for side in ("text_a", "text_b") for text in data[side]}
    assert sum(len(call.args[1]["mask"]) for call in spy.call_args_list) <= 2 * len(distinct)


def test_a_chain_of_transfers_is_self_contained_and_annotates_for_its_source(
    tmp_path, encoder_run, annotators
):
    first, second = tmp_path / "first", tmp_path / "second"
    tagged = with_tags(toy_pairs(), "pos")
    train(first, "dman", data=tagged, encoder=encoder_run, max_length=4)
    train(second, "san", encoder=first)
    model = train(tmp_path / "third", "mwan", data=other_words(), encoder=second)
    moved = shutil.move(tmp_path / "third" / "model", tmp_path / "moved")
    for folder in (first, second):
        shutil.rmtree(folder)
    assert rlnli.load(moved).predict(PAIRS) == model.predict(PAIRS)
    vocabularies = json.loads((moved / "vocabulary.json").read_text())
    assert [list(own["tags"]) for own in vocabularies] == [[], [], ["pos"], []]


@pytest.mark.parametrize("source", ["encoder_run", "esim_run"])
def test_a_run_on_an_encoder_resumes_to_the_same_weights(tmp_path, source, request):
    encoder = request.getfixturevalue(source)
    unbroken = train(tmp_path / "unbroken", "drcn", encoder=encoder)
    train(tmp_path / "paused", "drcn", encoder=encoder, max_steps=2)
    assert train(tmp_path / "paused", "drcn", resume=True).predict(PAIRS) == unbroken.predict(PAIRS)


def test_what_a_source_had_frozen_stays_frozen(tmp_path, encoder_run):
    train(tmp_path, "dman", encoder=encoder_run)
    _, network = build_model("esim", {"embedder.tune_encoder": True}, encoder=tmp_path)
    source = network.embedder.transferred.matcher
    assert all(own.requires_grad for own in source.encode.parameters())
    assert not any(own.requires_grad for own in source.embedder.transferred.parameters())


def test_an_ensemble_remembers_its_encoder_for_a_member_that_has_not_started(tmp_path, esim_run):
    train(tmp_path, "him", encoder=esim_run, max_steps=1)
    for folder in ("members", "checkpoints", "tensorboard"):
        shutil.rmtree(tmp_path / folder / "tree-esim")
    train(tmp_path, "him", resume=True)
    assert load_model(tmp_path / "members/tree-esim")[0].encoder.name == "esim"


def test_a_source_without_token_states_is_refused(tmp_path, encoder_run, labeller_run):
    with pytest.raises(InputError, match="holds the model srl"):
        train(tmp_path / "run", encoder=labeller_run)
    train(tmp_path / "only", "dman", encoder=encoder_run, **{"model.encoder_only": True})
    with pytest.raises(InputError, match="no token states"):
        train(tmp_path / "run", encoder=tmp_path / "only")
