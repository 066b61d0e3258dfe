import pytest
import torch

from rlnli.ops import linear as module
from rlnli.ops.linear import linear, usual_rows


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="torch has no oneDNN here")
@pytest.mark.parametrize("shape", [(64, 12), (61, 12), (3, 7, 12), (1, 12)])
@pytest.mark.parametrize("has_bias", [True, False])
def test_onednn_gives_torchs_outputs_and_gradients(monkeypatch, shape, has_bias):
    monkeypatch.setattr(module, "_onednn_is_faster", lambda: True)
    monkeypatch.setattr(module, "_FEWEST_PRODUCTS", 0)
    torch.manual_seed(0)
    shapes = [shape, (5, 12), (5,)] if has_bias else [shape, (5, 12)]
    tensors = [torch.randn(size, requires_grad=True) for size in shapes]
    ours, plain = linear(*tensors), torch.nn.functional.linear(*tensors)
    assert type(ours.grad_fn.next_functions[0][0]).__name__.startswith(("OneDnn", "Slice"))
    torch.testing.assert_close(ours, plain)
    upstream = torch.randn_like(plain)
    torch.testing.assert_close(
        torch.autograd.grad(ours, tensors, upstream), torch.autograd.grad(plain, tensors, upstream)
    )


def test_rounding_leaves_few_shapes_and_adds_little_work():
    assert len({usual_rows(rows) for rows in range(1, 4097)}) <= 100
    assert all(rows <= usual_rows(rows) <= rows + max(7, rows / 16) for rows in range(1, 4097))
