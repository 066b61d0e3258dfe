import pytest
import torch
from torch import nn

from rlnli.layers.attention import AttentivePooling, align
from rlnli.layers.dropout import Dropout
from rlnli.layers.masking import masked_max, masked_mean, masked_softmax
from rlnli.layers.recurrent import BiLstm
from rlnli.layers.sentence_encoder import SentenceEncoder


def padded(lengths, width):
    mask = torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]
    values = torch.randn(*mask.shape, width)
    values[~mask] = 100.0  # Loud padding makes any leak visible.
    return values, mask


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_pooling_ignores_padding_and_gives_zero_for_an_empty_text():
    values = torch.tensor([[[-4.0], [-2.0], [9.0]]] * 2)
    mask = torch.tensor([[True, True, False], [False] * 3])
    assert masked_max(values, mask).tolist() == [[-2], [0]]
    assert masked_mean(values, mask).tolist() == [[-3], [0]]


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32])
def test_softmax_masks_in_any_precision(dtype):
    scores = torch.tensor([[1, 1, 60000]] * 2, dtype=dtype, requires_grad=True)
    weights = masked_softmax(scores, torch.tensor([[True, True, False], [False] * 3]))
    assert weights.tolist() == [[0.5, 0.5, 0], [0, 0, 0]]
    (weights * torch.arange(3)).sum().backward()
    assert scores.grad.isfinite().all()


def test_the_dense_bilstm_equals_torchs_own_on_each_unpadded_row():
    ours = BiLstm(input_width=3, hidden=4)
    oracle = nn.LSTM(3, 4, bidirectional=True)
    reverse = {f"{name}_reverse": w for name, w in ours.right_to_left.state_dict().items()}
    oracle.load_state_dict(ours.left_to_right.state_dict() | reverse)
    lengths = [2, 5, 1, 3]
    inputs, mask = padded(lengths, 3)
    inputs.requires_grad_()

    actual = ours(inputs, mask)[mask]
    expected = torch.cat([oracle(inputs[row, :n])[0] for row, n in enumerate(lengths)])

    torch.testing.assert_close(actual, expected)
    torch.testing.assert_close(
        torch.autograd.grad(actual.square().sum(), [inputs, ours.right_to_left.weight_hh_l0]),
        torch.autograd.grad(expected.square().sum(), [inputs, oracle.weight_hh_l0_reverse]),
    )


def test_the_sentence_vector_uses_the_last_real_token():
    encoder = SentenceEncoder(input_width=3, hidden=2)
    inputs, mask = padded([2, 5], 3)
    states = encoder.lstm(inputs[:1, :2], mask[:1, :2])[0]
    expected = torch.cat([states.max(dim=0).values, states[-1, :2], states[0, 2:]])
    torch.testing.assert_close(encoder(inputs, mask)[0], expected)


def test_alignment_and_attentive_pooling_equal_loops_over_real_words():
    (a, mask_a), (b, mask_b) = padded([4, 2, 3], 3), padded([1, 5, 2], 3)
    pool = AttentivePooling(width=3)
    seen_by_a, seen_by_b = align(a @ b.mT, a, b, mask_a=mask_a, mask_b=mask_b)
    for row in range(3):
        x, y = a[row, mask_a[row]], b[row, mask_b[row]]
        torch.testing.assert_close(seen_by_a[row, : len(x)], (x @ y.T).softmax(1) @ y)
        torch.testing.assert_close(seen_by_b[row, : len(y)], (y @ x.T).softmax(1) @ x)
        torch.testing.assert_close(pool(a, mask_a)[row], pool.score(x)[:, 0].softmax(0) @ x)


@pytest.mark.parametrize("rate", [0.1, 0.5, 0.9])
def test_dropout_drops_at_its_rate_in_every_lane_and_keeps_the_mean(rate):
    dropout, ones = Dropout(rate), torch.ones(50_001, 4)
    dropped = dropout(ones)
    torch.testing.assert_close(
        (dropped == 0).float().mean(dim=0), torch.full((4,), rate), atol=0.01, rtol=0
    )
    assert dropped.max().item() == pytest.approx(1 / (1 - rate), rel=1e-3)
    assert torch.equal(dropout.eval()(ones), ones)
