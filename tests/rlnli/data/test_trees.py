import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rlnli.data.trees import branches, full_binary_tree, tree_from_gaps
from rlnli.errors import InputError
from rlnli.features.columns import TreeColumns


def nested(inner, n_tokens):
    nodes = list(range(n_tokens))
    for left, right, _ in inner:
        nodes.append((nodes[left], nodes[right]))
    return nodes[-1]


def pruned(tree, n_tokens):
    if isinstance(tree, int):
        return tree if tree < n_tokens else None
    left, right = (pruned(child, n_tokens) for child in tree)
    return left if right is None else (left, right)


@pytest.mark.parametrize("n", range(1, 20))
def test_the_full_binary_tree_merges_neighbours_pairwise(n):
    level = list(range(32))
    while len(level) > 1:
        level = list(zip(level[::2], level[1::2], strict=True))
    assert nested(branches(tuple(full_binary_tree(n)), n, n), n) == pruned(level[0], n)


@given(st.lists(st.integers(0, 5), max_size=12), st.integers(1, 14))
def test_a_cut_tree_is_the_whole_one_without_its_last_words(gaps, max_length):
    n, parents = len(gaps) + 1, tuple(tree_from_gaps(gaps))
    cut = nested(branches(parents, n, max_length), min(n, max_length))
    assert cut == pruned(nested(branches(parents, n, n), n), max_length)


@pytest.mark.parametrize(
    "parents", [[3, 3, -1], [3, 4, 3, 4, -1], [3, 3, 3, 4, -1], [1, 3, 4, 4, -1], [9, 3, 4, 4, -1]]
)
def test_a_tree_that_does_not_fit_its_tokens_names_its_row(parents):
    tokens, good = [["a", "b", "c"]] * 2, [3, 3, 4, 4, -1]
    table = pa.table({"tokens_a": tokens, "tokens_b": tokens, "tree_b": [good, parents]})
    with pytest.raises(InputError, match="Row 2, tree_b"):
        TreeColumns(table, 10)


def test_texts_without_a_parse_are_counted():
    tokens = [["a", "b"], ["c", "d"], []]
    table = pa.table({"tokens_a": tokens, "tokens_b": tokens, "tree_a": [[2, 2, -1], None, None]})
    assert TreeColumns(table, 10).fallbacks == 3
