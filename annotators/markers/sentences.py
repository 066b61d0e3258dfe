"""The sentences of a paragraph, and the part of each that is in one voice."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from annotators.markers.pairs import QUOTE
from rlnli.data.tokenizer import sentence_spans

_QUOTES = re.compile(QUOTE)
# Quoted words that run on with the sentence, unlike speech, which punctuation sets off.
_SCARE_QUOTES = re.compile(r"(?<=\w )([\"'])(\w[\w -]{0,40}\w)\1(?!\w)")
# As in: "Go!" she said. Or in: Ft. Worth.
_NO_END = re.compile(r"(?:[.!?][\"']+ [a-z]|\b[A-Z][b-df-hj-np-tv-x]\. [A-Z])$")
# Punkt is slow, and always ends a sentence after a word this long that is no abbreviation.
_SURE_END = re.compile(
    r" (?=[A-Z])(?<=[a-z]{4}\. )(?<!(?:mlle|prof|capt|corp|dept|sept|ssrs|prox)\. )"
)
_MAY_END = re.compile(r"[.?!].")
_MAX_CHARACTERS = 2000


class Voice(NamedTuple):
    text: str  # Empty if the sentence has no such part.
    is_whole: bool  # There is no "she said" beside it.
    opens_quote: bool
    closes_quote: bool


def _pieces(paragraph: str) -> Iterator[str]:
    for part in _SURE_END.split(paragraph):
        if _MAY_END.search(part):
            yield from (part[start:end] for start, end in sentence_spans(part))
        elif part:
            yield part


def sentences(paragraph: str) -> list[str]:
    found: list[str] = []
    for piece in _pieces(paragraph):
        if found and _NO_END.search(f"{found[-1][-8:]} {piece[0]}"):
            found[-1] += f" {piece}"
        else:
            found.append(piece)
    return found


def voice(sentence: str) -> Voice:
    """Return a sentence with straight quotes whole, or the speech beside a "she said"."""
    if len(sentence) > _MAX_CHARACTERS:
        return Voice("", False, False, False)
    stretches = _QUOTES.split(_SCARE_QUOTES.sub(r"\2", sentence))
    parts = [part.strip() for part in stretches if any(map(str.isalnum, part))]
    opens, closes = (not any(map(str.isalnum, stretches[end])) for end in (0, -1))
    text = ""
    if len(parts) == 1:
        text = parts[0]
    elif len(parts) == 2 and parts[0][-1] in ",:!" and opens != closes:
        text = parts[closes]
    return Voice(text, len(parts) == 1, opens, closes)
