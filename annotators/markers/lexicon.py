"""The markers that the miners know by name, and where a text mentions a marker."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _phrases(text: str) -> tuple[str, ...]:
    return tuple(text.split(", "))


DMAN_MARKERS = ("but", "so", "if", "when", "before", "still", "because", "although")
WIDE_MARKERS = _phrases(
    # Contrast
    "but, however, although, though, even though, while, whereas, yet, still, nevertheless, "
    "nonetheless, instead, rather, in contrast, by contrast, on the other hand, conversely, "
    "unfortunately, "
    # Cause and condition
    "because, since, so, so that, therefore, thus, hence, consequently, as a result, accordingly, "
    "because of this, for this reason, in turn, if, unless, otherwise, "
    # Time
    "when, before, after, until, then, later, soon, afterwards, subsequently, eventually, finally, "
    "suddenly, meanwhile, at the same time, previously, initially, today, "
    # Addition and detail
    "also, in addition, additionally, furthermore, moreover, similarly, likewise, for example, "
    "for instance, in fact, indeed, in particular, specifically, in other words, typically"
)
PRESETS = {"wide": WIDE_MARKERS, "paper": DMAN_MARKERS}
# These look back to the sentence before from inside their own too: "She also wrote plays."
BEFORE_THE_VERB = words(
    "also then later soon therefore thus instead subsequently eventually finally previously "
    "initially consequently nevertheless nonetheless likewise"
)
BETWEEN_COMMAS = words("however therefore meanwhile moreover nevertheless") | {
    *_phrases("for example, for instance, in fact, in turn, on the other hand"),
    *_phrases("in contrast, by contrast"),
}
INSIDE_MARKERS = BEFORE_THE_VERB | BETWEEN_COMMAS
SUBORDINATORS = words(
    "because although if when before after though unless until till while whilst whereas since "
    "whenever"
) | {"even though", "so that"}
COORDINATORS = words("and or but nor yet")
# A word in the main clause that answers the marker, and so gives it away.
PARTNERS = {"if": words("then")} | dict.fromkeys(
    ("although", "though", "even though"), words("yet still nevertheless nonetheless")
)

_HYPHENATED = re.compile(r"(?<=\w-)")
_MODIFIED = re.compile(r"\b(?:as|even|only|just) $", re.I)
_LONGEST_MODIFIER = len(" even ")
# With these next words a marker is part of another phrase, whose rest would give the label away.
_NOT_NEXT = {
    marker: re.compile(rf" ({following})\b", re.I)
    for markers, following in [
        (("because", "instead", "as a result"), "of"),
        (("in addition", "in contrast", "by contrast", "similarly"), "to|with"),
        (("rather",), "than"),
        (("so",), "that|far|much"),
    ]
    for marker in markers
}


class Mention(NamedTuple):
    marker: str
    start: int
    end: int


def _as_trie(phrases: Collection[str]) -> str:
    """Return a pattern that prefers the longest phrase, and tries each first letter once."""
    rests = defaultdict(list)
    for phrase in sorted(phrases, key=len, reverse=True):
        rests[phrase[0]].append(re.escape(phrase[1:]))
    return "|".join(f"{re.escape(first)}(?:{'|'.join(rest)})" for first, rest in rests.items())


class Lexicon:
    def __init__(self, markers: Sequence[str]) -> None:
        self.wanted = frozenset(markers)
        # The eight always compete, so that leaving one out does not change the others' pairs.
        rivals = {*markers, *DMAN_MARKERS}
        # ASCII case folding, because only then is a match in lower case sure to be a marker.
        choices = _as_trie(rivals)
        self._pattern = re.compile(rf"\b(?ai:{choices})\b(?!-\w)")

    def mentions(self, text: str) -> Iterator[Mention]:
        """Skip those inside a longer word or phrase: "so-called", "as if", "because of"."""
        for match in self._pattern.finditer(text):
            marker, (start, end) = match[0].lower(), match.span()
            if _HYPHENATED.match(text, start):
                continue
            takes_modifiers = marker in SUBORDINATORS or marker == "so"
            if takes_modifiers and _MODIFIED.search(text, max(start - _LONGEST_MODIFIER, 0), start):
                continue
            if marker not in _NOT_NEXT or not _NOT_NEXT[marker].match(text, end):
                yield Mention(marker, start, end)

    def wanted_in(self, text: str) -> bool:
        return any(mention.marker in self.wanted for mention in self.mentions(text))
