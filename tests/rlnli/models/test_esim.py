import torch

from tests.helpers import batch_of, build_model


def test_the_paper_preset_has_the_papers_size():
    assert build_model("esim", preset="paper")[1].count_parameters() == 4_331_103


def test_swapping_the_texts_swaps_the_halves_of_the_pooled_vector():
    blueprint, network = build_model("esim")
    pooled = []
    network.summarise.register_forward_pre_hook(lambda _, inputs: pooled.append(inputs[0]))
    network(batch_of(blueprint, [("The dog runs", "A cat"), ("A cat", "The dog runs")]))
    straight, swapped = pooled[0]
    torch.testing.assert_close(straight, swapped.roll(len(swapped) // 2))
