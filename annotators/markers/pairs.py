"""A marker pair, and what both miners do to its sides so that they do not give the marker away."""

import re
from typing import NamedTuple

from annotators.markers.lexicon import COORDINATORS

# Rough, and far quicker than the corpus tokeniser, which only the kept clauses need.
TOKEN = re.compile(r"\w+(?=n't)|n't|(?<=\w)'\w+|\w+(?:-\w+)*|\S")
# A single quote counts only where it cannot be an apostrophe.
QUOTE = r"\"|``|''|(?<=[,.!?;:-])'|(?<!\S)'(?!(?:s|m|d|t|re|ve|ll|em|tis|twas)\b)"
_QUOTES = re.compile(QUOTE)
# "For" and "so" are not conjunctions in "for a year" and "so many".
_LEADING = re.compile(
    rf"(?:[\W_]|(?:{'|'.join(sorted(COORDINATORS))}|then|still|so(?! (?:far|much|many|long)\b)"
    r"|for(?= (?:i|he|she|we|they|there)\b))(?![\w'-]))*+"
)
_TO_LAST_WORD = re.compile(r".*[^\W_]", re.S)
_MAX_LENGTH_RATIO = 5


class MarkerPair(NamedTuple):
    first: str
    second: str  # The clause that the marker introduces, wherever it stood.
    marker: str
    rule: str  # "across", "fronted" or "trailing". Metadata, never input.
    paragraph: int
    sentence: int


def normalised(side: str) -> str:
    """Drop quotes, outer punctuation and leading conjunctions, and put the rest in lower case.

    A capital would show which clause came first.
    """
    side = " ".join(_QUOTES.sub("", side.lower()).split())
    kept = _TO_LAST_WORD.match(_LEADING.sub("", side, count=1))
    side = kept[0] if kept else ""
    for brackets in ("()", "[]"):
        if side.count(brackets[0]) != side.count(brackets[1]):
            side = " ".join(re.sub(f"[{re.escape(brackets)}]", " ", side).split())
    return side


class SideFilter(NamedTuple):
    min_tokens: int = 5
    max_tokens: int = 50

    def sides(self, first: str, second: str, marker: str) -> tuple[str, str] | None:
        """Return both normalised, or None if their lengths do not fit or one repeats the marker."""
        first, second = normalised(first), normalised(second)
        shorter, longer = sorted(len(TOKEN.findall(side)) for side in (first, second))
        fits = (
            max(self.min_tokens, 1) <= shorter
            and longer <= min(self.max_tokens, _MAX_LENGTH_RATIO * shorter)
            and not re.search(rf"\b{re.escape(marker)}\b", f"{first} . {second}")
        )
        return (first, second) if fits else None
