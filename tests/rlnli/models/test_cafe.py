from itertools import combinations

import pytest
import torch

from rlnli.layers.comparison import CafeBlock, ComparisonSettings, FactorisationMachine
from rlnli.layers.highway import Highway


def texts(*lengths, width=5):
    masks = [torch.arange(4) < torch.tensor([[length]]) for length in lengths]
    return [(torch.randn(1, 4, width), mask) for mask in masks]


def test_the_fast_factorisation_machine_equals_the_double_sum():
    torch.manual_seed(0)
    machine, inputs = FactorisationMachine(6, 3), torch.randn(4, 6)
    for x, actual in zip(inputs, machine(inputs), strict=True):
        pairs = combinations(range(6), 2)
        pairwise = sum(machine.factors[i] @ machine.factors[j] * x[i] * x[j] for i, j in pairs)
        torch.testing.assert_close(actual, machine.linear(x) + pairwise)
    with torch.no_grad():
        machine.factors.zero_()
    torch.testing.assert_close(machine(inputs), machine.linear(inputs))


def test_a_factorisation_machine_stays_in_float32():
    machine, inputs = FactorisationMachine(6, 3), torch.randn(4, 6)
    with torch.autocast("cpu", torch.bfloat16):
        mixed = machine(inputs)
    assert torch.equal(mixed, machine(inputs))


@pytest.mark.parametrize("standardise", [True, False])
def test_a_block_keeps_its_input_and_its_intra_features_ignore_the_other_text(standardise):
    torch.manual_seed(0)
    block = CafeBlock(5, ComparisonSettings(standardise=standardise))
    (a, mask), *others = texts(3, 4, 2)
    one, two = (block(a, b, mask_a=mask, mask_b=mask_b)[0][0] for b, mask_b in others)
    assert one.shape == (4, 5 + 6) and torch.equal(one[:3, :5], a[0, :3]) and not one[3].any()
    assert torch.equal(one[:, 5:8], two[:, 5:8])
    assert (one[:3, 8:] != two[:3, 8:]).all()


def test_the_published_block_equals_a_loop_over_tokens():
    torch.manual_seed(0)
    block = CafeBlock(5, ComparisonSettings(standardise=False))
    (a, mask_a), (b, mask_b) = texts(3, 2)
    actual = block(a, b, mask_a=mask_a, mask_b=mask_b)[0][0]
    for position, token in enumerate(a[0, :3]):
        expected = [token]
        for part, others in ((block.intra, a[0, :3]), (block.inter, b[0, :2])):
            aligned = (part.key(others) @ part.key(token)).softmax(dim=0) @ others
            compared = (torch.cat([token, aligned]), token - aligned, token * aligned)
            expected += [fm(x) for fm, x in zip(part.compress.values(), compared, strict=True)]
        torch.testing.assert_close(actual[position], torch.cat(expected))


@pytest.mark.parametrize("width", [4, 3])
def test_a_highway_layers_gate_chooses_between_carrying_and_transforming(width):
    layer, inputs = Highway(4, width), torch.randn(2, 4)
    torch.nn.init.constant_(layer.gate.bias, -100)
    torch.testing.assert_close(layer(inputs), inputs if width == 4 else layer.carry(inputs))
    torch.nn.init.constant_(layer.gate.bias, 100)
    torch.testing.assert_close(layer(inputs), layer.transform(inputs).relu())
