"""Each parser of ours, on its own samples after random edits: a result or a message, no crash."""

import json
from collections import Counter
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from annotators.markers.lexicon import DMAN_MARKERS
from annotators.markers.rules import MarkerMiner
from pipelines.readers.tables.pairs import file_table, read_pairs
from pipelines.readers.treebanks import stanza_data as treebanks
from pipelines.readers.treebanks.roles import read_roles
from pipelines.recipes.recipe import load_recipe
from rlnli.data.rows.labels import LabelRules
from rlnli.data.rows.options import ReadOptions
from rlnli.data.rows.parses import UnusableParse, binary_tree, pos_tags
from rlnli.data.rows.questions import questions_in
from rlnli.data.trees import branches
from rlnli.errors import InputError
from rlnli.features.vectors import read_vectors
from rlnli.models.config import build_config
from rlnli.support.yaml_files import read_yaml

PIECES = [*"\t\n\r,;|\"'(){}[]:*#$&_-. 019aé\xa0²", "null", "-1", "1e9", "nan", "[]", "{}", "true"]
QUESTION = {"id": "1", "question": "Who?", "answers": [{"text": "Ann", "answer_start": 0}]}
CONLLU = "# newdoc\n1\tIt\tit\tPRON\tPRP\t_\t2\tnsubj\t_\t_{}\n"
CONLLU += "2\tran\trun\tVERB\tVBD\t_\t0\troot\t_\t_{}\n"


def pairs(path):
    return read_pairs(path, ReadOptions(rules=LabelRules()))


def questions(path):
    return questions_in(file_table(path, ReadOptions()), ReadOptions(), labelled=True)


def roles(path):
    return read_roles(path, "utf-8", Counter())


SAMPLES = {
    "pairs.csv": (pairs, 'id,premise,hypothesis,label\n1,"a, b",c,neutral\n2,d,e,entailment\n'),
    "bare.tsv": (pairs, 'A dog runs\tIt moves on\t1\n"An owl\nhunts"\tIt is late\t0\n'),
    "votes.csv": (pairs, "premise,hypothesis,annotator,label\na,b,ann,yes\n,,bo,no\n"),
    "shares.csv": (pairs, "s1;s2;entailment;neutral;contradiction\na;b;0,5;25%;.25\n"),
    "cells.csv": (pairs, 's1,s2,votes\na,b,"[\'yes\', \'no\']"\nc,d,"{""yes"": 2}"\n'),
    "pairs.jsonl": (pairs, '{"s1": "a", "s2": "b", "label": 1, "votes": {"1": 2}, "id": 7}\n'),
    "squad.json": (
        questions,
        json.dumps({"data": [{"paragraphs": [{"context": "Ann ran", "qas": [QUESTION]}]}]}),
    ),
    "questions.csv": (
        questions,
        "context,question,answers\nAnn ran,Who?,\"{'text': ['Ann'], 'answer_start': [0]}\"\n",
    ),
    "roles.conll": (roles, "The - (ARG0*\ndog - *)\nran run (V*)\n"),
    "roles.conllu": (roles, CONLLU.format("\t_\tARG0", "\trun.01\tV")),
    "trees.conllu": (treebanks.read_dependency_trees, CONLLU.format("", "")),
    "trees.ptb": (treebanks.read_bracketed_trees, "(ROOT (S (NP (PRP It))\n(VP (VBD ran))))\n"),
    "entities.bio": (treebanks.read_entities, "Ann\tB-PER\nran\tO\n\nBo B-PER\n"),
    "vectors.txt": (
        lambda path: read_vectors(path, wanted={"b"}, keep_first=2),
        "3 2\na 0.5 -1\n. . . 1 2\nb 3 4e-1\n",
    ),
    "config.yaml": (
        lambda path: build_config("esim", None, read_yaml(path)),
        "epochs: 2\nmodel: &m\n  hidden: 4\noptimizer: {name: sgd, lr: 0.1}\n",
    ),
    "recipe.yaml": (
        lambda path: load_recipe(str(path), {}),
        "inputs: {a: [b], c: {default: 1, unless: a}}\nsteps:\n  s: {command: mine, prose: $a}\n",
    ),
}


@st.composite
def edits(draw, text):
    for _ in range(draw(st.integers(1, 4))):
        start, cut = draw(st.integers(0, len(text))), draw(st.integers(0, 5))
        text = text[:start] + draw(st.sampled_from(["", *PIECES])) + text[start + cut :]
    return text


@pytest.mark.parametrize("name", SAMPLES)
def test_an_edited_file_is_read_or_refused(name, tmp_path):
    (read, sample), path = SAMPLES[name], tmp_path / name
    path.write_text(sample, "utf-8")
    assert list(read(path))

    @settings(max_examples=3 * settings().max_examples)
    @given(edits(sample))
    def check(text):
        path.write_text(text, "utf-8")
        try:
            list(read(path))
        except InputError as error:
            assert name in str(error) or name == "config.yaml"  # Settings are named by their key.

    check()


@given(edits("(S (NP (DT The) (NN dog)) (VP (VBZ runs)))"), st.booleans())
def test_an_edited_parse_gives_a_tree_over_our_tokens_or_is_reported(parse, labelled):
    tokens = ["The", "dog", "runs"]
    with suppress(UnusableParse):
        assert len(branches(tuple(binary_tree(tokens, parse, labelled=labelled)), 3, 3)) == 2
        assert len(pos_tags(tokens, parse)) == 3


@given(edits('"We left the house early," he said, because it was far too wet. But she stayed in.'))
def test_edited_prose_gives_only_pairs_of_two_texts(text):
    assert all(pair.first and pair.second for pair in MarkerMiner(DMAN_MARKERS).mine(text))
