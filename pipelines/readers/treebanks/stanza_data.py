"""What stanza's trainers learn from: dependency trees, bracketed trees and entity tags."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from annotators.syntax import ROOT, Word
from pipelines.readers.treebanks.conll import read_conllu
from rlnli.errors import InputError
from rlnli.support.files import read_lines

CONLLU_SUFFIXES = (".conllu",)
TREE_SUFFIXES = (".ptb", ".mrg", ".tree", ".trees")
ENTITY_SUFFIXES = (".bio", ".bioes", ".iob", ".conll", ".tsv")
MAX_TREE_DEPTH = 100  # stanza walks trees by recursion.
_PART = re.compile(r"[()]|[^()\s]+")
_ENTITY_TAG = re.compile(r"O|[BIES]-\S+")
_COUNTING = (("0", "1"), ("1", "2"))
_FEATURES = re.compile(r"[^=|]+=[^=|]+(\|[^=|]+=[^=|]+)*|")


def read_dependency_trees(path: Path, encoding: str = "utf-8") -> Iterator[list[Word]]:
    for sentence in read_conllu(path, encoding):
        words = sentence.words
        if sum(word.head == ROOT for word in words) > 1:
            raise InputError(f"{sentence.place}: stanza needs a sentence to have one root.")
        for number, word in enumerate(words, start=1):
            fault = f"{sentence.place}: word {number} of this sentence"
            if {word.upos, word.relation} & {"_", ""} or "" in (word.lemma, word.xpos):
                raise InputError(f"{fault} lacks its UPOS tag or relation, or has an empty field.")
            if not _FEATURES.fullmatch(word.features):
                raise InputError(f"{fault} has features that are not like Number=Sing|Person=3.")
        yield words


@dataclass
class _Node:
    label: str = ""
    word: str = ""
    children: list["_Node"] = field(default_factory=list)

    def __str__(self) -> str:
        return f"({self.label} {self.word or ' '.join(map(str, self.children))})"

    def has_words(self) -> bool:
        return self.label != "-NONE-" and (
            bool(self.word) or any(map(_Node.has_words, self.children))
        )


def _under_root(tree: _Node) -> str:
    """stanza wants one phrase under a node called ROOT. X stands in where there is none."""
    tops = tree.children if tree.label in ("", "ROOT", "TOP") and not tree.word else [tree]
    tops = [top for top in tops if top.has_words()]
    phrase = tops[0] if len(tops) == 1 and not tops[0].word else _Node("X", children=tops)
    return f"(ROOT {phrase})"


def read_bracketed_trees(path: Path, encoding: str = "utf-8") -> Iterator[str]:
    """Yield Penn Treebank trees, however they are spread over lines, each as one line."""
    open_nodes: list[_Node] = []
    previous, first_line = "", 0
    for number, line in enumerate(read_lines(path, encoding), start=1):
        place = f"{path}, line {number}"
        for part in _PART.findall(line):
            if part == "(":
                first_line = first_line if open_nodes else number
                open_nodes.append(_Node())
                if len(open_nodes) > MAX_TREE_DEPTH:
                    raise InputError(
                        f"{path}, line {first_line}: this tree is not closed, or is over "
                        f"{MAX_TREE_DEPTH} levels deep."
                    )
            elif not open_nodes:
                raise InputError(f"{place}: expected '(' to start a tree, got '{part:.20}'.")
            elif part == ")":
                node = open_nodes.pop()
                if bool(node.word) == bool(node.children) or (open_nodes and not node.label):
                    raise InputError(f"{place}: expected (TAG word), or a label over such pairs.")
                if open_nodes:
                    open_nodes[-1].children.append(node)
                elif node.has_words():
                    yield _under_root(node)
                else:
                    raise InputError(f"{path}, line {first_line}: this tree has no words.")
            elif previous == "(":
                open_nodes[-1].label = part
            elif open_nodes[-1].word:
                raise InputError(f"{place}: '{part:.20}' needs a tag of its own, as (TAG word).")
            else:
                open_nodes[-1].word = part
            previous = part
    if open_nodes:
        raise InputError(f"{path}, line {first_line}: this tree is not closed.")


def read_entities(path: Path, encoding: str = "utf-8") -> Iterator[list[tuple[str, str]]]:
    """Yield sentences from a file with a word first on each line, and its BIO or BIOES tag last."""
    sentence: list[tuple[str, str]] = []
    for number, line in enumerate(read_lines(path, encoding), start=1):
        fields = [field.strip() for field in line.strip().split("\t")]
        fields = fields if len(fields) > 1 else line.split()
        if len(fields) > 2 and len(sentence) == 1 and (sentence[0][0], fields[0]) in _COUNTING:
            raise InputError(f"{path}, line {number}: expected the word first, not its number.")
        if len(fields) > 1 and _ENTITY_TAG.fullmatch(fields[-1]) and fields[0] != "-DOCSTART-":
            sentence.append((fields[0], fields[-1]))
        elif fields and fields[0] not in ("#", "-DOCSTART-"):
            raise InputError(f"{path}, line {number}: expected a word, then a tag like B-PER or O.")
        elif not fields and sentence:
            yield sentence
            sentence = []
    if sentence:
        yield sentence
