import pytest
import torch
from torch import nn

from rlnli.objectives.pair import Loss
from rlnli.settings import OptimizerSettings
from rlnli.training.updater import Updater, clip_gradients, learning_rate
from tests.helpers import batch_of, build_model


@pytest.mark.parametrize("max_norm", [0.5, 1000])
def test_clipping_sparse_gradients_equals_torchs_clipping_of_dense_ones(max_norm):
    def network(sparse):
        torch.manual_seed(0)
        layers = nn.Sequential(nn.Embedding(5, 3, sparse=sparse), nn.Linear(3, 2))
        layers(torch.tensor([1, 1, 4])).square().sum().backward()
        return layers

    sparse, dense = network(True), network(False)
    expected_norm = nn.utils.clip_grad_norm_(dense.parameters(), max_norm).item()
    assert clip_gradients(sparse, max_norm) == pytest.approx(expected_norm)
    for ours, theirs in zip(sparse.parameters(), dense.parameters(), strict=True):
        torch.testing.assert_close(ours.grad.to_dense(), theirs.grad)


@pytest.mark.parametrize(("share", "rate"), [(0.05, 1), (0.1, 2), (0.55, 1), (1, 0)])
def test_one_cycle_warms_up_and_cools_to_zero(share, rate):
    actual = learning_rate(OptimizerSettings(lr=2), share_done=share, dev_scores=[0.9, 0.8])
    assert actual == pytest.approx(rate)


@pytest.mark.parametrize(
    ("schedule", "rate"), [("constant", 1), ("halve", 0.5), ("plateau", 0.1**3), ("step", 0.1**2)]
)
def test_the_schedules_follow_the_dev_scores_or_the_epochs(schedule, rate):
    settings = OptimizerSettings(lr=1, schedule=schedule, decay=0.1, decay_every=2)
    scores = [0.5, 0.7, 0.6, 0.65, 0.7]
    assert learning_rate(settings, share_done=0.5, dev_scores=scores) == pytest.approx(rate)


@pytest.mark.parametrize("name", ["adam", "adamw", "adamax", "adadelta", "rmsprop", "sgd"])
def test_weight_decay_spares_embedding_tables(name):
    blueprint, network = build_model("dman")
    before = {key: own.clone() for key, own in network.named_parameters()}
    updater = Updater(network, OptimizerSettings(name=name, weight_decay=0.1), torch.float32)

    def no_loss(network):
        loss = 0 * network(batch_of(blueprint, [("A dog", "A cat")])).sum()
        return Loss(loss, {"loss": loss})

    updater.update([(no_loss, 1.0)], lr=0.1)
    same = [key for key, own in network.named_parameters() if torch.equal(own, before[key])]
    assert same == ["embedder.words.table", "embedder.characters.embed.weight"]
