"""A sentence that stanza has processed, as our columns."""

import re
from collections.abc import Sequence
from typing import Any

from annotators.syntax import ROOT, Word
from rlnli.data.trees import Parents, tree_from_gaps

# Tags that web treebanks added to the Penn set, in which SNLI's and MNLI's parses are written.
_ORIGINAL_PENN = {"HYPH": ":", "NFP": ":", "ADD": "NN", "GW": "NN", "AFX": "JJ"}
_NO_LEMMA = re.compile(r"^$|<(PAD|UNK|SOS|EOS)>")  # A decoder can emit its control symbols.


def _given(value: str | None) -> str:
    return "" if value in (None, "_") else str(value)


def pos_tags(sentence: Any) -> list[str]:
    tags = []
    for word in sentence.words:
        tag = _given(word.xpos) or _given(word.upos) or "X"
        # The original set gives "to" one tag, even as a preposition.
        is_to = tag == "IN" and word.text.lower() == "to"
        tags.append("TO" if is_to else _ORIGINAL_PENN.get(tag, tag))
    return tags


def lemmas(sentence: Any, tokens: Sequence[str]) -> list[str]:
    """A token that stanza saw only the start of, or gave no lemma, is its own lemma."""
    return [
        token if word.text != token or _NO_LEMMA.search(_given(word.lemma)) else word.lemma
        for word, token in zip(sentence.words, tokens, strict=True)
    ]


def entity_tags(sentence: Any) -> list[str]:
    return [_given(token.ner) or "O" for token in sentence.tokens]


def dependencies(sentence: Any) -> list[dict[str, Any]]:
    return [{"head": int(word.head) - 1, "relation": word.deprel} for word in sentence.words]


def flat_dependencies(n_tokens: int) -> list[dict[str, Any]]:
    return [
        {"head": 0, "relation": "dep"} if index else {"head": ROOT, "relation": "root"}
        for index in range(n_tokens)
    ]


def words(sentence: Any, tokens: Sequence[str]) -> list[Word]:
    rows = zip(tokens, lemmas(sentence, tokens), sentence.words, strict=True)
    return [
        Word(token, lemma, w.upos, w.xpos or "_", _given(w.feats), int(w.head) - 1, w.deprel)
        for token, lemma, w in rows
    ]


def binary_tree(tree: Any) -> Parents:
    gap_depths = []
    lowest = 0  # The least depth met since the last leaf.
    waiting = [(tree, 0)]
    while waiting:
        node, depth = waiting.pop()
        lowest = min(lowest, depth)
        waiting.extend((child, depth + 1) for child in reversed(node.children))
        if not node.children:
            gap_depths.append(lowest)
            lowest = depth
    return tree_from_gaps(gap_depths[1:])
