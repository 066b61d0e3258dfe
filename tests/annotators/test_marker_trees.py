import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from annotators.markers.lexicon import DMAN_MARKERS
from annotators.markers.rules import MarkerMiner
from annotators.markers.trees import TreeMiner, sentence_text
from annotators.syntax import ROOT, Word
from tests.marker_trees import BECAUSE, BUT, tree

WE_LEFT = "We/2/nsubj left/0/root/VBD"


def mine(*lines, markers=DMAN_MARKERS):
    return [pair[:3] for pair in TreeMiner(markers, min_tokens=1).mine([list(map(tree, lines))])]


def trailing(marker, to_clause, to_other):
    return (
        f"{WE_LEFT} ,/6/punct {marker}/6/{to_clause} it/6/nsubj rained/2/{to_other}/VBD ./2/punct"
    )


def fronted(marker, to_clause="mark"):
    return (
        f"{marker.title()}/3/{to_clause} it/3/nsubj rained/6/advcl/VBD ,/3/punct we/6/nsubj "
        "left/0/root/VBD ./6/punct"
    )


def opening(marker, to_clause):
    return f"{marker.title()}/4/{to_clause} ,/1/punct it/4/nsubj rained/0/root/VBD ./4/punct"


@pytest.mark.parametrize("marker", ["because", "although", "if", "before", "when", "unless"])
def test_fronted_and_trailing_clauses_give_one_pair(marker):
    expected = [("we left", "it rained", marker)]
    assert mine(fronted(marker), markers=[marker]) == expected
    assert mine(trailing(marker, "mark", "advcl"), markers=[marker]) == expected


@pytest.mark.parametrize(
    "row",
    [
        "when advmod advcl",
        "but cc conj",
        "so mark advcl",
        "so advmod parataxis",
        "so cc conj",
        "still advmod parataxis",
        "or cc conj",
        "however advmod parataxis",
    ],
)
def test_the_clause_of_the_marker_comes_second(row):
    marker = row.split()[0]
    assert mine(trailing(*row.split()), markers=[marker]) == [("we left", "it rained", marker)]


@pytest.mark.parametrize("row", ["but cc", "so advmod", "still advmod", "luckily advmod"])
def test_an_opening_marker_looks_back_within_its_paragraph(row):
    marker, second = row.split()[0], opening(*row.split())
    assert mine(WE_LEFT, second, markers=[marker]) == [("we left", "it rained", marker)]
    miner = TreeMiner([marker], min_tokens=1)
    assert not list(miner.mine([[tree(WE_LEFT)], [tree(second)]]))
    assert not list(miner.mine([[tree(WE_LEFT), None, tree(second)]]))
    assert not mine("Rain/0/root", second, markers=[marker])


@pytest.mark.parametrize(
    ("marker", "line"),
    [
        ("as a result", "As/3/case a/3/det result/5/obl it/5/nsubj rained/0/root/VBD"),
        ("even though", f"{WE_LEFT} even/6/advmod though/6/mark it/6/nsubj rained/2/advcl/VBD"),
        ("so that", f"{WE_LEFT} so/6/mark that/3/fixed it/6/nsubj rained/2/advcl/VBD"),
        (
            "as soon as",
            f"{WE_LEFT} as/4/advmod soon/2/advmod as/7/mark it/7/nsubj rained/4/advcl/VBD",
        ),
    ],
)
def test_phrases(marker, line):
    assert mine(WE_LEFT, line, markers=[marker]) == [("we left", "it rained", marker)]


def test_an_adverb_before_the_main_verb_looks_back_as_a_last_resort():
    also = "It/3/nsubj also/3/advmod rained/0/root/VBD"
    markers = ["also", "when"]
    assert mine(WE_LEFT, also, markers=markers) == [("we left", "it rained", "also")]
    with_clause = f"{also} when/6/advmod he/6/nsubj came/3/advcl/VBD"
    assert mine(WE_LEFT, with_clause, markers=markers) == [("it also rained", "he came", "when")]


def test_a_copular_clause_counts_and_finiteness_may_come_from_features():
    expected = [("we left the old house", "it was far too wet", "because")]
    assert mine(BECAUSE) == expected
    untagged = [
        w._replace(xpos="_", features="VerbForm=Fin" * (w.xpos == "VBD")) for w in tree(BECAUSE)
    ]
    assert [pair[:3] for pair in TreeMiner().mine([[untagged]])] == expected


@pytest.mark.parametrize(
    "line",
    [
        f"{WE_LEFT} because/6/case of/3/fixed the/6/det rain/2/obl",
        "She/2/nsubj asked/0/root/VBD if/5/mark he/5/nsubj left/2/ccomp/VBD",
        "He/4/nsubj is/4/cop/VBZ still/4/advmod asleep/0/root",
        "I/4/nsubj was/4/cop/VBD so/4/advmod tired/0/root that/7/mark I/7/nsubj slept/4/ccomp/VBD",
        f"{WE_LEFT} before/5/case the/5/det war/2/obl",
        f"{WE_LEFT} as/6/mark if/6/mark it/6/nsubj rained/2/advcl/VBD",
        f"{WE_LEFT} even/6/advmod when/6/advmod it/6/nsubj rained/2/advcl/VBD",
        f"{WE_LEFT} right/4/advmod before/6/mark it/6/nsubj rained/2/advcl/VBD",
        f"{WE_LEFT} before/4/mark eating/2/advcl/VBG",
        f"{WE_LEFT} but/4/cc returned/2/conj/VBD",
        f"{WE_LEFT} ;/2/punct it/6/nsubj still/6/advmod rained/2/parataxis/VBD",
        trailing("when", "advmod", "advcl:relcl"),
        "Leave/0/root/VB if/4/mark it/4/nsubj rains/1/advcl/VBZ",
        opening("if", "mark"),
    ],
)
def test_what_joins_no_two_finite_clauses_gives_no_pair(line):
    assert mine(WE_LEFT, line) == []


@pytest.mark.parametrize(
    ("marker", "rest"),
    [
        ("if", "then/7/advmod we/7/nsubj"),
        ("if", "we/7/nsubj then/7/advmod"),
        ("although", "yet/7/cc we/7/nsubj"),
        ("although", "we/7/nsubj still/7/advmod"),
    ],
)
def test_partners_are_stripped(marker, rest):
    line = f"{marker}/3/mark it/3/nsubj rained/7/advcl/VBD ,/3/punct {rest} left/0/root/VBD"
    assert mine(line) == [("we left", "it rained", marker)]


def test_a_clause_cut_from_the_middle_leaves_no_commas():
    line = (
        f"{WE_LEFT} ,/2/punct because/6/mark it/6/nsubj rained/2/advcl/VBD ,/9/punct and/9/cc "
        "hid/2/conj/VBD"
    )
    assert mine(line) == [("we left and hid", "it rained", "because")]


def test_the_match_nearest_the_root_wins_even_if_its_marker_is_not_wanted():
    line = (
        "If/3/mark he/3/nsubj wept/8/advcl/VBD when/6/mark it/6/nsubj rained/3/advcl/VBD "
        "we/8/nsubj left/0/root/VBD"
    )
    assert mine(line) == [("we left", "he wept when it rained", "if")]
    assert mine(line, markers=["when"]) == []


def test_both_miners_give_the_same_record():
    paragraph = [tree(BECAUSE), tree(BUT)]
    pairs = list(TreeMiner().mine([paragraph]))
    assert [pair.rule for pair in pairs] == ["trailing", "across"]
    assert list(MarkerMiner().mine(" ".join(map(sentence_text, paragraph)))) == pairs


def test_only_sentences_that_can_give_a_pair_need_a_tree():
    paragraph = [
        "But that opens the paragraph, and has nothing at all to answer.",
        "We left the old house because of the rain that fell all day.",
        "We left because it rained.",
        "We left the old house because it was far too wet.",
        "We left the old house.",
        "But she did not move away.",
    ]
    assert TreeMiner().needed(paragraph) == {3, 4, 5}
    assert TreeMiner(["if", "because"]).needed(paragraph) == {3}


@st.composite
def sentences(draw):
    """Clauses hung on each other at random, whose own words are all different."""
    words, heads = [], []
    for _ in range(draw(st.integers(1, 4))):
        opener = draw(st.lists(st.sampled_from([*DMAN_MARKERS, ",", '"', "and"]), max_size=2))
        head = len(words) + len(opener) + 1
        for text in opener:
            relation = {"but": "cc", "and": "cc", "still": "advmod"}.get(text, "mark")
            words.append(Word(text, "", "", "", "", head, relation if text.isalpha() else "punct"))
        above = draw(st.sampled_from(heads)) if heads else ROOT
        relation = draw(st.sampled_from(["advcl", "conj", "parataxis"])) if heads else "root"
        words.append(Word("Noun", "", "", "", "", head, "nsubj"))
        words.append(Word("verb", "", "", "VBD", "", above, relation))
        heads.append(head)
    return words


@given(st.lists(sentences(), min_size=1, max_size=3))
def test_no_pair_gives_its_marker_away_and_unneeded_trees_change_nothing(drawn):
    paragraph = [tree(BECAUSE)] + [
        [
            w._replace(text=f"{w.text}{n}x{i}") if w.text in ("Noun", "verb") else w
            for i, w in enumerate(words)
        ]
        for n, words in enumerate(drawn)
    ]
    miner = TreeMiner(min_tokens=2)
    pairs = list(miner.mine([paragraph]))
    assert len({pair.sentence for pair in pairs}) == len(pairs) > 0
    for first, second, marker, *_ in pairs:
        assert not set(re.findall(r"\dx\d+", first)) & set(re.findall(r"\dx\d+", second))
        for side in (first, second):
            assert side[0].isalnum() and side[-1].isalnum() and side == side.lower()
            assert marker not in side.split() and '"' not in side
            assert side.split()[0] not in ("and", "but", "so")
    needed = miner.needed(list(map(sentence_text, paragraph)))
    sparse = [words if number in needed else None for number, words in enumerate(paragraph)]
    assert list(miner.mine([sparse])) == pairs
