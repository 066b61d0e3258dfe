import pytest
from hypothesis import given
from hypothesis import strategies as st

from rlnli.data.rows.parses import UnusableParse, binary_tree, pos_tags
from rlnli.data.tokenizer import tokenize
from rlnli.features.vocabulary import FIRST_WORD_ROW, Vocabulary


def nested(tokens, parents):
    def subtree(node):
        children = [subtree(child) for child, parent in enumerate(parents) if parent == node]
        return min(children)[0] if children else node, tuple(
            c for _, c in sorted(children)
        ) or tokens[node]

    return subtree(parents.index(-1))[1]


def brackets(tree):
    return tree if isinstance(tree, str) else f"( {brackets(tree[0])} {brackets(tree[1])} )"


@given(st.recursive(st.sampled_from("abc"), lambda tree: st.tuples(tree, tree), max_leaves=12))
def test_any_binary_tree_survives_being_written_and_read(tree):
    parse = brackets(tree)
    tokens = [part for part in parse.split() if part not in "()"]
    assert nested(tokens, binary_tree(tokens, parse, labelled=False)) == tree


def test_a_full_parse_gives_tags_and_a_binarised_tree_over_real_brackets():
    tokens = tokenize("Try f(x) :)")[0]
    parse = "(ROOT (S (VB Try) (NP (NN f) (-LRB- -LRB-) (NN x) (-RRB- -RRB-)) (SYM :-RRB-)))"
    assert pos_tags(tokens, parse) == ["VB", "NN", "-LRB-", "NN", "-RRB-", "SYM", "SYM"]
    assert Vocabulary(["-LRB-", "("]).word_row(tokens[2]) == FIRST_WORD_ROW + 1
    expected = ("Try", (("f", ("(", ("x", ")"))), (":", ")")))
    assert nested(tokens, binary_tree(tokens, parse, labelled=True)) == expected


def test_a_parsers_other_tokens_and_spellings_are_carried_over():
    tokens = ["The", "colour", "1", "1/2", "a/b"]
    parse = "(S (NP (DT The) (NN color)) (NP (CD 1\u00a01/2) (X (A a) (B /) (C b))))"
    assert pos_tags(tokens, parse) == ["DT", "NN", "CD", "CD", "A"]
    tree = binary_tree(tokens, parse, labelled=True)
    assert nested(tokens, tree) == (("The", "colour"), (("1", "1/2"), "a/b"))


def test_a_very_deep_tree_needs_no_recursion():
    parents = binary_tree(["a"] * 2001, "( a " * 2000 + "a" + " )" * 2000, labelled=False)
    assert len(parents) == 4001 and parents[0] == 4000


@pytest.mark.parametrize("parse", ["( a b", "a b )", "( )", "( completely different )"])
def test_a_parse_that_does_not_fit_is_reported(parse):
    with pytest.raises(UnusableParse):
        binary_tree(["a", "b"], parse, labelled=False)
