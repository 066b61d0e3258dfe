"""A sentence's dependency tree, whether from a treebank or from a parser."""

from collections.abc import Sequence
from typing import NamedTuple

ROOT = -1


class Word(NamedTuple):
    text: str
    lemma: str
    upos: str
    xpos: str
    features: str  # As in CoNLL-U: "Mood=Ind|VerbForm=Fin". Empty for none.
    head: int  # An index into the sentence, from 0, or ROOT.
    relation: str
    space_after: bool = True


def dependents(words: Sequence[Word]) -> list[list[int]]:
    """Return each word's dependents, in order."""
    found: list[list[int]] = [[] for _ in words]
    for index, word in enumerate(words):
        if word.head != ROOT:
            found[word.head].append(index)
    return found


def subtree(head: int, children: Sequence[Sequence[int]]) -> set[int]:
    """Return a word and all below it; ``children`` comes from ``dependents``."""
    reached = [head]
    for index in reached:
        reached.extend(children[index])
    return set(reached)
