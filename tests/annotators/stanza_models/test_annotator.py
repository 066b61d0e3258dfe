import random
import socket
import subprocess
import sys

import pytest
import torch
from stanza.models.constituency.parse_transitions import Shift
from stanza.models.constituency.tree_reader import read_trees

from annotators.stanza_models import columns
from annotators.stanza_models.annotator import MAX_PARSED_TOKENS, PROCESSORS, StanzaAnnotator
from annotators.syntax import ROOT, dependents, subtree
from rlnli.data.rows.parses import binary_tree
from rlnli.data.tokenizer import tokenize
from rlnli.data.trees import branches, full_binary_tree
from rlnli.errors import InputError
from tests.helpers import ROOT as REPOSITORY

SHORT = ["The", "dog", "sees", "Ann", "."]
AWKWARD = [
    *(
        tokenize(text)[0]
        for text in (
            "It rained. We left.",
            "It rained.\n\nWe left.",
            "Mum's cat won't eat",
            "Try f(x) :)",
            "Two red kites.",
            "",
            "Go",
        )
    ),
    ["_", "#", "a|b=c", "-LRB-", "<PAD>", "<UNK>", "1\xa0000", "猫", "🙂", "\u200b", "", "?!?"],
    ["A", "x" * 50_000, "runs"],
]


@pytest.fixture(scope="module")
def annotator(stanza_folder):
    return StanzaAnnotator(stanza_folder)


def test_the_models_learnt_the_toy_grammar(annotator):
    found = {name: values[0] for name, values in annotator.annotate([SHORT], PROCESSORS).items()}
    assert found["pos"] == ["DT", "NN", "VBZ", "NNP", "."]
    assert found["lemma"] == ["the", "dog", "see", "Ann", "."]
    assert found["ner"] == ["O", "O", "O", "S-PER", "O"]
    assert [arc["head"] for arc in found["dep"]] == [1, 2, ROOT, 2, 2]
    assert [arc["relation"] for arc in found["dep"]] == ["det", "nsubj", "root", "obj", "punct"]
    assert found["tree"][0] == found["tree"][1]


def test_each_text_gets_one_analysis_of_exactly_its_tokens(annotator):
    found = annotator.annotate(AWKWARD, PROCESSORS)
    for number, (tokens, words) in enumerate(zip(AWKWARD, annotator.parse(AWKWARD), strict=True)):
        assert [word.text for word in words] == list(tokens)
        for column in ("pos", "lemma", "ner", "dep"):
            assert len(found[column][number]) == len(tokens)
        assert all(isinstance(lemma, str) for lemma in found["lemma"][number])
        assert [word.head for word in words] == [arc["head"] for arc in found["dep"][number]]
        branches(tuple(found["tree"][number]), len(tokens), len(tokens))  # Raises on a bad tree.
        if tokens:
            (root,) = (index for index, word in enumerate(words) if word.head == ROOT)
            assert len(subtree(root, dependents(words))) == len(tokens)
    assert found["lemma"][-1][1] == "x" * 50_000


def test_a_result_depends_on_neither_neighbours_nor_other_columns(annotator, stanza_folder):
    together = annotator.annotate(AWKWARD, PROCESSORS)
    fresh = StanzaAnnotator(stanza_folder)  # The lemmatiser remembers its answers.
    for column, values in together.items():
        assert [fresh.annotate([text], [column])[column][0] for text in AWKWARD] == values


def test_a_long_text_gets_fallbacks_and_spares_its_neighbours(annotator):
    long = ["the", "dog", "sees", "Ann"] * 250
    found = annotator.annotate([SHORT, long, SHORT], PROCESSORS)
    for column, (alone,) in annotator.annotate([SHORT], PROCESSORS).items():
        assert found[column][0] == found[column][2] == alone
    assert found["tree"][1] == full_binary_tree(1000)
    assert found["dep"][1][0] == {"head": ROOT, "relation": "root"}
    assert found["dep"][1][1:] == [{"head": 0, "relation": "dep"}] * 999
    assert found["lemma"][1] == ["the", "dog", "see", "Ann"] * 250
    assert len(found["pos"][1]) == len(found["ner"][1]) == 1000
    at_limit, over = annotator.parse([long[:MAX_PARSED_TOKENS], long[: MAX_PARSED_TOKENS + 1]])
    assert len(at_limit) == MAX_PARSED_TOKENS and over is None


def test_a_parser_that_never_finishes_gives_the_fallback(stanza_folder, caplog):
    annotator = StanzaAnnotator(stanza_folder)
    annotator.annotate([SHORT], ["tree"])
    model = annotator.processors.pipeline("constituency").processors["constituency"]._model
    model.unary_limit = 10_000
    model.output_layers[-1].bias.data[model.transitions.index(Shift())] = -1e6
    texts = [SHORT, SHORT[:3]]
    assert annotator.annotate(texts, ["tree"])["tree"] == [full_binary_tree(n) for n in (5, 3)]
    assert "no tree for 'The dog" in caplog.text


def test_it_is_offline_and_silent_and_leaves_random_state_alone(stanza_folder, monkeypatch, capfd):
    def refuse(*_):
        pytest.fail("went online")

    monkeypatch.setattr(socket.socket, "connect", refuse)
    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    torch_state, python_state = torch.get_rng_state(), random.getstate()
    StanzaAnnotator(stanza_folder).annotate([SHORT], PROCESSORS)
    assert torch.equal(torch.get_rng_state(), torch_state) and random.getstate() == python_state
    assert capfd.readouterr() == ("", "")


def test_a_cache_key_needs_neither_stanza_nor_torch(stanza_folder):
    code = (
        "import sys; from annotators.stanza_models.annotator import StanzaAnnotator;"
        "StanzaAnnotator(); StanzaAnnotator(sys.argv[1]).version('tree');"
        "assert not {'stanza', 'torch'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, stanza_folder], check=True, cwd=REPOSITORY)


def test_an_unknown_column_is_named(annotator):
    with pytest.raises(InputError, match="Did you mean 'tree'"):
        annotator.annotate([SHORT], ["trees"])


def test_tags_are_those_of_snli(annotator):
    ((_, sentence),) = annotator.sentences([["Bob", "runs", "to", "Paris", "."]], ["pos"])
    assert sentence.words[2].xpos == "IN"
    sentence.words[0].xpos, sentence.words[4].xpos = None, "HYPH"
    assert columns.pos_tags(sentence) == ["PROPN", "VBZ", "TO", "NNP", ":"]


@pytest.mark.parametrize(
    "parse",
    [
        "(ROOT (X (UH a)))",
        "(ROOT (S (NP (DT a) (JJ b) (NN c)) (VP (VB d) (NP (NP (NN e)))) (. f)))",
        "(ROOT (S (S (NP (NP (NN a) (NN b)) (NN c))) (CC d) (S (VB e) (PP (IN f) (NN g)))))",
    ],
)
def test_trees_are_binarised_as_supplied_parses_are(parse):
    (tree,) = read_trees(parse)
    assert columns.binary_tree(tree) == binary_tree(tree.leaf_labels(), parse, labelled=True)
