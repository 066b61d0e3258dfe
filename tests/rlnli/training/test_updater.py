import pytest
import torch
from torch import nn

from rlnli.settings import OptimizerSettings
from rlnli.training.updater import clip_gradients, learning_rate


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
    actual = learning_rate(OptimizerSettings(lr=2), share_done=share, dev_falls=3)
    assert actual == pytest.approx(rate)
