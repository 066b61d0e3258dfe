"""A toy treebank from a toy grammar, and real stanza models trained on it."""

import random
from typing import NamedTuple

import pytest

from pipelines.commands.train_stanza import TrainStanza

NOUNS = ["dog", "cat", "owl", "fox", "man", "woman", "soup", "kite", "ball", "park"]
NAMES = ["Ann", "Bob", "Mum", "Paris"]
ADJECTIVES = ["big", "red", "cold", "small"]
INTRANSITIVE = ["run", "sleep", "move", "hunt", "rain"]
TRANSITIVE = ["see", "eat", "like", "hold"]
FINITE = "Mood=Ind|Tense=Pres|VerbForm=Fin"


class Leaf(NamedTuple):
    text: str
    lemma: str
    upos: str
    xpos: str
    features: str = "_"


class Phrase(NamedTuple):
    label: str
    parts: list  # Pairs of a relation and a leaf or phrase. The head's relation is None.


def noun_phrase(chance):
    if chance.random() < 0.25:
        name = chance.choice(NAMES)
        return Phrase("NP", [(None, Leaf(name, name, "PROPN", "NNP", "Number=Sing"))])
    article, adjective, noun = map(chance.choice, (["the", "a"], ADJECTIVES, NOUNS))
    parts = [("det", Leaf(article, article, "DET", "DT"))]
    parts += [("amod", Leaf(adjective, adjective, "ADJ", "JJ"))] * chance.randrange(2)
    return Phrase("NP", [*parts, (None, Leaf(noun, noun, "NOUN", "NN", "Number=Sing"))])


def verb_phrase(chance):
    kind = chance.randrange(4)
    if kind == 0:
        adjective = chance.choice(ADJECTIVES)
        predicate = Phrase("ADJP", [(None, Leaf(adjective, adjective, "ADJ", "JJ"))])
        return Phrase("VP", [("cop", Leaf("is", "be", "AUX", "VBZ", FINITE)), (None, predicate)])
    verb = chance.choice(TRANSITIVE if kind == 1 else INTRANSITIVE)
    parts = [(None, Leaf(f"{verb}s", verb, "VERB", "VBZ", FINITE))]
    if kind == 1:
        parts.append(("obj", noun_phrase(chance)))
    if kind == 2:
        word = chance.choice(["in", "to"])
        case = ("case", Leaf(word, word, "ADP", "IN"))
        parts.append(("obl", Phrase("PP", [case, (None, noun_phrase(chance))])))
    return Phrase("VP", parts)


def clause(chance):
    return Phrase("S", [("nsubj", noun_phrase(chance)), (None, verb_phrase(chance))])


def sentence(chance):
    whole = clause(chance)
    if chance.random() < 0.2:
        because = ("mark", Leaf("because", "because", "SCONJ", "IN"))
        whole.parts.append(("advcl", Phrase("SBAR", [because, (None, clause(chance))])))
    elif chance.random() < 0.2:
        comma, but = Leaf(",", ",", "PUNCT", ","), Leaf("but", "but", "CCONJ", "CC")
        second = Phrase("S", [("punct", comma), ("cc", but), (None, clause(chance))])
        whole.parts.append(("conj", second))
    whole.parts.append(("punct", Leaf(".", ".", "PUNCT", ".")))
    return whole


def spell_out(node, rows):
    """Add a node's words to ``rows`` as [leaf, head, relation]; return its head and brackets."""
    if isinstance(node, Leaf):
        leaf = node if rows else node._replace(text=node.text.capitalize())
        rows.append([leaf, 0, "root"])
        return len(rows), f"({leaf.xpos} {leaf.text})"
    parts = [(relation, *spell_out(part, rows)) for relation, part in node.parts]
    head = next(number for relation, number, _ in parts if relation is None)
    for relation, number, _ in parts:
        if relation:
            rows[number - 1][1:] = head, relation
    return head, f"({node.label} {' '.join(brackets for _, _, brackets in parts)})"


def write_treebank(folder):
    """Write train, dev and test, each as SPLIT.conllu, SPLIT.ptb and SPLIT.bio."""
    folder.mkdir(exist_ok=True)
    chance = random.Random(0)
    for split, size in {"train": 120, "dev": 15, "test": 20}.items():
        conllu = trees = entities = ""
        for _ in range(size):
            rows = []
            trees += f"(ROOT {spell_out(sentence(chance), rows)[1]})\n"
            for number, (leaf, head, relation) in enumerate(rows, start=1):
                conllu += "\t".join(map(str, [number, *leaf, head, relation, "_", "_\n"]))
                kind = "B-LOC" if leaf.text == "Paris" else "B-PER"
                entities += f"{leaf.text}\t{kind if leaf.upos == 'PROPN' else 'O'}\n"
            conllu, entities = conllu + "\n", entities + "\n"
        for suffix, text in {"conllu": conllu, "ptb": trees, "bio": entities}.items():
            (folder / f"{split}.{suffix}").write_text(text)
    return folder


@pytest.fixture(scope="session")
def stanza_folder(tmp_path_factory):
    """All five models. Copy the folder before you change it."""
    treebank = write_treebank(tmp_path_factory.mktemp("treebank"))
    files = {
        kind + split: [treebank / f"{split}.{suffix}"]
        for kind, suffix in (("", "conllu"), ("trees_", "ptb"), ("entities_", "bio"))
        for split in ("train", "dev", "test")
    }
    step = TrainStanza(out=tmp_path_factory.mktemp("stanza"), size="tiny", **files)
    step.check()
    list(step.run())
    return step.out
