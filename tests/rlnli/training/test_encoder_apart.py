"""A marker encoder learns beside a matcher, and dev weighs their answers."""

import json

import numpy as np
import pytest
import torch

import rlnli
from rlnli import InputError
from rlnli.data.records import pair_table
from rlnli.saved.models import load_model
from rlnli.tasks.inference import predict_probabilities
from rlnli.tasks.pairs.encoder_share import SHARES
from rlnli.tasks.pairs.training import PairClassification
from tests.helpers import TINY, batch_of, build_model, toy_pairs

PAIRS = [("The dog runs, florpish.", "A cat moves"), ("Owls", "Owls hunt")]


def train(out, encoder, **settings):
    data, dev = toy_pairs(), toy_pairs(seed=1)
    return rlnli.train(
        data, dev=dev, model="esim", out=out, encoder=encoder, settings=TINY | settings
    )


def test_neither_part_learns_from_the_other_and_a_share_of_nothing_is_the_matcher(encoder_run):
    blueprint, network = build_model("esim", {"model.dropout": 0}, encoder=encoder_run)
    torch.nn.init.normal_(network.classify_sentences.weight)
    output = network.train().output(batch := batch_of(blueprint, PAIRS))
    names, weights = zip(*network.named_parameters(), strict=True)
    of_encoder = [name.startswith(("embedder.transferred", "classify_sent")) for name in names]
    for answer, is_encoder in ((output.log_probabilities, False), (output.of_encoder, True)):
        found = torch.autograd.grad(answer[0, 0], weights, allow_unused=True, retain_graph=True)
        assert [own is not None for own in found] == [own == is_encoder for own in of_encoder]

    plain_blueprint, plain = build_model("esim")
    plain.load_state_dict({key: network.state_dict()[key] for key in plain.state_dict()})
    network.eval().encoder_share.fill_(0)
    torch.testing.assert_close(network(batch), plain(batch_of(plain_blueprint, PAIRS)))
    network.encoder_share.fill_(1)
    torch.testing.assert_close(network(batch), output.of_encoder)


def test_the_saved_share_is_the_best_on_dev_and_an_export_has_it(cli, tmp_path, encoder_run):
    model = train(tmp_path / "run", encoder_run, select="kl", calibrate="none")
    blueprint, network = load_model(tmp_path / "run")
    dev, saved = toy_pairs(seed=1), network.encoder_share.item()
    pairs = list(zip(dev["text_a"], dev["text_b"], strict=True))
    read, votes, losses = blueprint.reader().encode(pair_table(pairs)), np.array(dev["votes"]), {}
    for share in SHARES:
        network.encoder_share.fill_(share)
        losses[share] = -(votes * np.log(predict_probabilities(network, read, n_labels=3))).sum()
    assert saved == min(losses, key=losses.get)
    recorded = json.loads((tmp_path / "run" / "metrics.json").read_text())["dev"]
    assert recorded["encoder_share"] == saved
    assert rlnli.evaluate(model, dev)["kl"] == pytest.approx(recorded["kl"], abs=1e-5)
    cli("export", tmp_path / "run", "--out", tmp_path / "export")
    assert rlnli.evaluate(tmp_path / "export", dev)["kl"] == pytest.approx(recorded["kl"], abs=1e-4)


def test_the_share_is_that_of_the_epoch_that_is_kept(tmp_path, encoder_run, monkeypatch):
    evaluate, epochs = PairClassification.evaluate, iter([(0.75, 1.0), (0.25, 0.0)])

    def worsening(self, network):
        report, (share, accuracy) = evaluate(self, network), next(epochs)
        network.encoder_share.fill_(share)
        report.metrics["accuracy"] = accuracy
        return report

    monkeypatch.setattr(PairClassification, "evaluate", worsening)
    train(tmp_path, encoder_run, select="accuracy")
    assert load_model(tmp_path)[1].encoder_share == 0.75


def test_both_parts_learn_from_a_reward_and_from_two_passes(tmp_path, encoder_run):
    settings = {"objective.consistency_weight": 1, "objective.reward": "agreement", "epochs": 1}
    train(tmp_path, encoder_run, **settings)
    assert load_model(tmp_path)[1].classify_sentences.weight.any()


def test_as_a_source_it_gives_its_matcher_and_no_idle_weight(tmp_path, encoder_run):
    train(tmp_path, encoder_run, epochs=1)
    blueprint, network = build_model("esim", encoder=tmp_path)
    network(batch_of(blueprint, PAIRS))[:, 0].sum().backward()
    assert [key for key, own in network.named_parameters() if own.grad is None] == []
    train(tmp_path / "next", tmp_path, epochs=1)
    assert len(rlnli.load(tmp_path / "next").predict(PAIRS)) == 2


def test_a_model_with_its_own_use_for_the_encoder_refuses(encoder_run):
    with pytest.raises(InputError, match="dman has its own use"):
        build_model("dman", {"embedder.encoder_apart": True}, encoder=encoder_run)
