import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.plain_tree_lstm import node_by_node
from rlnli.data.trees import branches, full_binary_tree, tree_from_gaps
from rlnli.layers.tree_lstm import Forest, TreeLstm


def inner_nodes(parents):
    n = (len(parents) + 1) // 2
    return branches(tuple(parents), n, max(n, 1))


def padded(trees):
    lengths = torch.tensor([(len(parents) + 1) // 2 for parents in trees])
    inner = torch.full((len(trees), max(1, lengths.max()), 3), 7)  # Padding must not matter.
    for row, parents in enumerate(trees):
        nodes = torch.tensor(inner_nodes(parents), dtype=torch.int64).view(-1, 3)
        inner[row, : len(nodes)] = nodes
    return inner, torch.arange(inner.shape[1]) < lengths[:, None]


def forest_of(*sides):
    return Forest(*zip(*map(padded, sides), strict=True))


def run(layer, forest, inputs):
    return forest.padded(layer(*forest.flat(inputs).tensor_split([forest.n_leaves]), forest))


def check_against_the_reference(*sides):
    torch.manual_seed(0)
    layer, forest = TreeLstm(input_width=3, hidden=4).double(), forest_of(*sides)
    inputs = [torch.randn(*mask.shape, 3).double().requires_grad_() for mask in forest.masks]
    batched, plain = [], []
    for trees, own, states in zip(sides, inputs, run(layer, forest, inputs), strict=True):
        for parents, x, row in zip(trees, own, states, strict=True):
            assert not row[len(parents) :].any()
            if parents:
                batched.append(row[: len(parents)])
                plain.append(node_by_node(layer, x[: len(parents)].unbind(), inner_nodes(parents)))
    batched, plain = torch.cat(batched), torch.cat(plain)
    torch.testing.assert_close(batched, plain)
    weights, sources = torch.randn_like(plain), [*inputs, *layer.parameters()]
    ours, theirs = (
        torch.autograd.grad(states, sources, weights, materialize_grads=True)
        for states in (batched, plain)
    )
    torch.testing.assert_close(ours, theirs)


trees = st.lists(st.integers(0, 4), max_size=9).map(tree_from_gaps)


@settings(max_examples=30)
@given(
    st.lists(trees, min_size=1, max_size=4), st.lists(trees | st.just([]), min_size=1, max_size=4)
)
def test_outputs_and_gradients_equal_a_node_by_node_loop(first, second):
    check_against_the_reference(first, second)


@pytest.mark.parametrize("depth", [0, 2000])
def test_a_single_leaf_and_a_deep_chain(depth):
    check_against_the_reference([tree_from_gaps(range(depth))])


def test_a_level_of_all_trees_takes_one_product():
    forest, layer = forest_of([full_binary_tree(8)] * 32), TreeLstm(input_width=3, hidden=4)
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        layer(torch.randn(256, 3), torch.randn(1, 3), forest)
    assert forest.level_sizes == [256, 128, 64, 32]
    assert [event.name for event in profile.events()].count("aten::addmm_") == 3


def test_a_node_sees_its_subtree_alone_and_the_bracketing_matters():
    torch.manual_seed(0)
    layer = TreeLstm(input_width=3, hidden=4)
    forest = forest_of([tree_from_gaps([1, 0]), tree_from_gaps([1, 0]), tree_from_gaps([0, 1])])
    words = torch.randn(1, 3, 3).repeat(3, 1, 1)
    words[1, 2] += 1
    (states,) = forest.padded(layer(forest.leaves([words]), torch.randn(1, 3), forest))
    torch.testing.assert_close(states[0, 3], states[1, 3])
    assert not torch.allclose(states[0, 4], states[1, 4])
    assert not torch.allclose(states[0, 4], states[2, 4])
