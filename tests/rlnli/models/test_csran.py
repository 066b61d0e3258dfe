from itertools import product

import pytest
import torch

from rlnli.models.csran import affinity
from tests.helpers import batch_of, build_model, toy_pairs, with_tags


@pytest.mark.parametrize("layers", [1, 3])
def test_affinity_is_the_best_dot_product_over_all_pairs_of_layers(layers):
    torch.manual_seed(0)
    a, b = torch.randn(2, 4, layers, 5), torch.randn(2, 3, layers, 5)
    each = [a[:, :, i] @ b[:, :, j].mT for i, j in product(range(layers), repeat=2)]
    torch.testing.assert_close(affinity(a, b), torch.stack(each).amax(dim=0))


@pytest.mark.parametrize(("name", "blind"), [("csran-highway", True), ("csran", False)])
def test_only_the_highway_stack_is_blind_to_word_order(name, blind):
    blueprint, network = build_model(name)
    batch = batch_of(blueprint, [("dog runs big", "A cat"), ("big dog runs", "A cat")])
    states, _ = network.layer_states(*network.embedder.pair(batch))
    assert torch.allclose(states[0].roll(1, dims=0), states[1], atol=1e-5) == blind


@pytest.mark.parametrize("name", ["csran", "csran-highway"])
def test_without_an_input_layer_the_stack_reads_the_embeddings(name):
    blueprint, network = build_model(name, {"model.input_depth": 0})
    a, b = network.embedder.pair(batch_of(blueprint, [("The big dog runs", "A cat moves")]))
    read = []
    network.refine[0].register_forward_pre_hook(lambda _, inputs: read.extend(inputs))
    network.score(a, b)
    torch.testing.assert_close(read, [a.tokens, b.tokens])


def test_the_paper_preset_has_the_specified_widths(annotators):
    _, network = build_model("csran", preset="paper", data=with_tags(toy_pairs(), "pos"))
    assert network.embedder.width == 438
    inputs = [lstm.left_to_right.input_size for lstm in (*network.stack, *network.aggregate)]
    assert inputs == [206, 406, 406, 4800, 400]
    assert network.count_parameters() == pytest.approx(14.4e6, rel=0.01)


@pytest.mark.parametrize("co_stack", [True, False])
def test_the_paper_preset_follows_the_papers_equations(co_stack):
    settings = {"model.hidden": 4, "model.co_stack": co_stack}
    blueprint, network = build_model("csran", settings, preset="paper")
    a, b = network.embedder.pair(batch_of(blueprint, [("The big dog runs", "A cat moves")]))
    p, h, of_a, of_b = network.encode(a.tokens), network.encode(b.tokens), [], []
    for block, lstm in zip(network.refine, network.stack, strict=True):
        p, h = block(p, h, mask_a=a.mask, mask_b=b.mask)
        of_a.append(p := lstm(p, a.mask))
        of_b.append(h := lstm(h, b.mask))
    layer_pairs = product(of_a, of_b) if co_stack else [(p, h)]
    scores = torch.stack([x @ y.mT for x, y in layer_pairs]).amax(dim=0)
    p, h, pooled = torch.cat(of_a, -1), torch.cat(of_b, -1), []
    for x, seen, mask in (
        (p, scores.softmax(2) @ h, a.mask),
        (h, scores.mT.softmax(2) @ p, b.mask),
    ):
        x = network.aggregate[0](torch.cat([x, seen, x - seen, x * seen], -1), mask)
        pooled.append(network.aggregate[1](x, mask).sum(dim=1))
    za, zb = pooled
    expected = network.classify(network.summarise(torch.cat([za, zb, za - zb, za * zb], -1)))
    torch.testing.assert_close(network.score(a, b), expected)
