"""The markers that the miners know by name, and where a text mentions a marker."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


DMAN_MARKERS = ("but", "so", "if", "when", "before", "still", "because", "although")
SUBORDINATORS = words(
    "because although if when before after though unless until till while whilst whereas since "
    "whenever"
)
COORDINATORS = words("and or but nor yet")
# A word in the main clause that answers the marker, and so gives it away.
PARTNERS = {"if": words("then")} | dict.fromkeys(
    ("although", "though", "even though"), words("yet still nevertheless nonetheless")
)

_HYPHENATED = re.compile(r"(?<=\w-)")
_MODIFIED = re.compile(r"\b(?:as|even|only|just) $", re.I)
_LONGEST_MODIFIER = len(" even ")
_NOT_NEXT = {"because": re.compile(r" of\b", re.I), "so": re.compile(r" (that|far|much)\b", re.I)}


class Mention(NamedTuple):
    marker: str
    start: int
    end: int


class Lexicon:
    def __init__(self, markers: Sequence[str]) -> None:
        self.wanted = frozenset(markers)
        # The eight always compete, so that leaving one out does not change the others' pairs.
        rivals = sorted({*markers, *DMAN_MARKERS}, key=lambda marker: (-len(marker), marker))
        # ASCII case folding, because only then is a match in lower case sure to be a marker.
        choices = "|".join(map(re.escape, rivals))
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
