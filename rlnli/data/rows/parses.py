"""Trees and POS tags from supplied bracket parses, carried over to our own tokens.

A model must meet the same tokens in a corpus as in raw text, so the parser's never replace ours.
A binary tree is fixed by how deep each gap between neighbouring tokens lies, and those depths can
be carried from one tokenisation to another.
"""

import math
import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import pairwise
from typing import NamedTuple

from rlnli.data.trees import tree_from_gaps

# Only ASCII spaces separate leaves: MNLI has non-breaking ones inside them.
_PART = re.compile(r"[()]|[^() \t\n]+")
ESCAPES = {
    **{"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"},
    **{"``": '"', "''": '"', "`": "'"},
}
MAX_PARSE_DEPTH = 10_000
_LEAST_SIMILARITY = 0.6
_LONGEST_FUZZY_MATCH = 5000


class UnusableParse(ValueError):
    pass


class _Brackets(NamedTuple):
    leaves: list[str]
    tags: list[str]
    gap_depths: list[int]  # Between each leaf and the next.


def _read(parse: str, *, labelled: bool) -> _Brackets:
    brackets = _Brackets([], [], [])
    depth = lowest = 0
    previous = label = ""
    for part in _PART.findall(parse):
        if part in ("(", ")"):
            depth += 1 if part == "(" else -1
            lowest = min(lowest, depth)
            if depth > MAX_PARSE_DEPTH:
                raise UnusableParse(f"it is over {MAX_PARSE_DEPTH:,} levels deep")
            if depth < 0:
                break
        elif labelled and previous == "(":
            label = part
        else:
            if brackets.leaves:
                brackets.gap_depths.append(lowest)
            brackets.leaves.append(part)
            brackets.tags.append(label)
            lowest = depth
        previous = part
    if depth or not brackets.leaves:
        raise UnusableParse("its brackets do not balance around any words")
    return brackets


def _leaf_of_each(tokens: Sequence[str], leaves: Sequence[str]) -> list[int]:
    """Return the leaf that holds the first character of each token."""
    ours, theirs = ([ESCAPES.get(word, word) for word in words] for words in (tokens, leaves))
    if ours == theirs:
        return list(range(len(ours)))
    our_text, their_text = "".join(ours), "".join(theirs)
    blocks = [(0, 0, len(our_text))]
    if our_text != their_text:
        matcher = SequenceMatcher(None, our_text, their_text, autojunk=False)
        too_long = max(len(our_text), len(their_text)) > _LONGEST_FUZZY_MATCH
        if too_long or matcher.ratio() < _LEAST_SIMILARITY:
            raise UnusableParse("its words are not the text's")
        blocks = list(matcher.get_matching_blocks())
    their_leaf = [leaf for leaf, word in enumerate(theirs) for _ in word]
    our_leaf = {a + n: their_leaf[b + n] for a, b, size in blocks for n in range(size)}
    found, leaf, start = [], 0, 0
    for word in ours:
        leaf = next((our_leaf[n] for n in range(start, start + len(word)) if n in our_leaf), leaf)
        found.append(leaf)
        start += len(word)
    return found


def pos_tags(tokens: Sequence[str], parse: str) -> list[str]:
    brackets = _read(parse, labelled=True)
    return [brackets.tags[leaf] for leaf in _leaf_of_each(tokens, brackets.leaves)]


def binary_tree(tokens: Sequence[str], parse: str, *, labelled: bool) -> list[int]:
    """Return the parent of each of the ``2 * len(tokens) - 1`` nodes."""
    brackets = _read(parse, labelled=labelled)
    leaves = _leaf_of_each(tokens, brackets.leaves)
    return tree_from_gaps(
        [min(brackets.gap_depths[left:right], default=math.inf) for left, right in pairwise(leaves)]
    )
