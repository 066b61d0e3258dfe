import pytest
import torch
from allennlp_light.modules.stacked_alternating_lstm import StackedAlternatingLstm
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from rlnli.layers.highway_lstm import AlternatingHighwayLstm, HighwayLstm


def blocks(tensor, order):
    return torch.cat([tensor.chunk(5)[block] for block in order])


@pytest.mark.parametrize("layers", [1, 2, 3])
@torch.no_grad()
def test_the_stack_equals_allennlps(layers):
    torch.manual_seed(0)
    ours = AlternatingHighwayLstm(input_width=3, hidden=4, layers=layers, dropout=0.5).eval()
    theirs = StackedAlternatingLstm(3, 4, layers, use_input_projection_bias=False)
    order = [0, 1, 4, 2, 3]  # Theirs: input, forget, candidate, output, highway.
    for own, other in zip(ours.layers, theirs.lstm_layers, strict=True):
        from_input = torch.cat([blocks(own.from_input.weight, order), own.carry.weight])
        other.cell.input_linearity.weight.copy_(from_input)
        other.cell.state_linearity.weight.copy_(blocks(own.from_state.weight, order))
        assert torch.equal(other.cell.state_linearity.bias, blocks(own.from_input.bias, order))
    inputs, lengths = torch.randn(3, 5, 3), torch.tensor([5, 3, 1])
    mask = torch.arange(5) < lengths[:, None]
    packed, _ = theirs(pack_padded_sequence(inputs, lengths, batch_first=True))
    expected, _ = pad_packed_sequence(packed, batch_first=True)
    torch.testing.assert_close(ours(inputs, mask)[mask], expected[mask])


@torch.no_grad()
def test_an_open_highway_gate_gives_an_lstm_and_a_shut_one_the_input():
    torch.manual_seed(0)
    layer, inputs = HighwayLstm(input_width=3, hidden=4, dropout=0), torch.randn(2, 5, 3)
    plain, order = torch.nn.LSTM(3, 4, batch_first=True), [0, 1, 4, 2]
    plain.weight_ih_l0.copy_(blocks(layer.from_input.weight, order))
    plain.weight_hh_l0.copy_(blocks(layer.from_state.weight, order))
    plain.bias_ih_l0.copy_(blocks(layer.from_input.bias, order))
    plain.bias_hh_l0.zero_()
    layer.from_input.bias[12:16] = 100
    torch.testing.assert_close(layer(inputs), plain(inputs)[0])
    layer.from_input.bias[12:16] = -100
    torch.testing.assert_close(layer(inputs), layer.carry(inputs))


def test_a_sequence_keeps_one_dropout_mask():
    torch.manual_seed(0)
    dropped = HighwayLstm(input_width=3, hidden=8, dropout=0.5)(torch.randn(4, 6, 3)) == 0
    assert torch.equal(dropped.all(dim=1), dropped.any(dim=1))
    assert len(dropped[:, 0].unique(dim=0)) > 1


def test_the_gradients_equal_finite_differences():
    layer = HighwayLstm(input_width=2, hidden=3, dropout=0.3).double()
    names = [name for name, _ in layer.named_parameters()]

    def run(inputs, *weights):
        torch.manual_seed(1)  # The same dropout mask each time.
        return torch.func.functional_call(layer, dict(zip(names, weights, strict=True)), inputs)

    inputs = torch.randn(2, 4, 2, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(run, (inputs, *layer.parameters()))
