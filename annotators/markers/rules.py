"""Parser-free rules that cut prose at a discourse marker.

``second`` is always the clause that the marker introduces, wherever it stands. The rules give up
recall for precision, and strip whatever would let a model read the marker off the formatting.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from annotators.markers.clauses import starts_clause, words
from annotators.markers.paragraphs import paragraphs
from annotators.markers.pieces import Stretch, pieces
from rlnli.data.tokenizer import straighten

DMAN_MARKERS = ("but", "so", "if", "when", "before", "still", "because", "although")

_SUBORDINATORS = words(
    "because although if when before after though unless until while whereas since"
)
_WITHOUT_COMMA = _SUBORDINATORS | words("but")  # These take "A MARKER B".
_NOT_AFTER_COMMA = words("if when before still")  # All others take "A, MARKER B".
_OPEN_WITHOUT_COMMA = words("but so still")  # Others need one in "A. MARKER, B".
_ALSO_NOT_CONJUNCTIONS = words("before so still after until since")

_COORDINATORS = words("and or but for")
# Stripped from the start of a side. They include the "then" of "if" and the "yet" of "although".
_CONJUNCTIONS = _COORDINATORS | words("nor yet then so still")
_MODIFIERS = words("as even only just")
_NOT_NEXT = {"because": words("of"), "so": words("that far much")}
_TAKES_A_QUESTION = words(
    "ask asks asked asking know knows knew known knowing wonder wonders wondered wondering "
    "see sees saw seen seeing tell tells told telling check checks checked checking doubt "
    "remember remembers remembered remembering decide decides decided deciding inquired "
    "day days time times moment moments year years"
)
_MAX_LENGTH_RATIO = 5


class MarkerPair(NamedTuple):
    first: str
    second: str
    marker: str
    rule: str  # "across", "fronted" or "trailing". Metadata, never input.
    paragraph: int
    piece: int


class _Cut(NamedTuple):
    first: Stretch
    second: Stretch
    rule: str


def _is_clause(side: Stretch, *, strict: bool = False) -> bool:
    tokens = side.trimmed(_CONJUNCTIONS).tokens[:6]
    return starts_clause([token[0] for token in tokens], strict=strict)


def _first_clause(side: Stretch) -> Stretch:
    """Stop where a comma and a conjunction or subordinator begin another clause."""
    for start in side.after_commas():
        rest = side.cut(start)
        if rest.words and rest.words[0] in _CONJUNCTIONS | _SUBORDINATORS:
            return side.cut(0, start)
    return side


def _last_clause(side: Stretch) -> Stretch:
    """Start at the last subject that opens the stretch or follows a comma."""
    starts = reversed(side.after_commas())
    return next((side.cut(start) for start in starts if _is_clause(side.cut(start))), side)


def _fronted(rest: Stretch) -> _Cut | None:
    """``MARKER B, A``, where ``rest`` is all that follows the marker."""
    for start in rest.after_commas():
        main = rest.cut(start)
        if not _COORDINATORS.intersection(main.words[:1]) and _is_clause(main):
            return _Cut(_first_clause(main), rest.cut(0, start), "fronted")
    return None


def _cut(marker: str, before: Stretch, rest: Stretch, previous: Stretch) -> _Cut | None:
    last = before.words[-1] if before.words else ""
    if not rest.words or last in _MODIFIERS or rest.words[0] in _NOT_NEXT.get(marker, ()):
        return None
    opens_piece = not before.trimmed(_CONJUNCTIONS).words
    last_word = before.trimmed(frozenset()).words[-1:]
    if marker in _SUBORDINATORS and (opens_piece or _COORDINATORS.intersection(last_word)):
        return _fronted(rest)
    if opens_piece:
        if last not in ("", "and") or not (marker in _OPEN_WITHOUT_COMMA or rest.words[0] == ","):
            return None
        return _Cut(_last_clause(previous), _first_clause(rest.trimmed(frozenset())), "across")
    if marker in _NOT_AFTER_COMMA if last == "," else marker not in _WITHOUT_COMMA:
        return None
    if marker == "but" and "not only" in " ".join(before.words):
        return None
    if marker in ("if", "when") and _TAKES_A_QUESTION.intersection(before.words[-2:]):
        return None
    if marker in _SUBORDINATORS and (last_word == ["that"] or _fronted(rest)):
        return None  # In "he said that if B, C" the marker ties B to C.
    return _Cut(_last_clause(before), _first_clause(rest), "trailing")


class MarkerMiner:
    def __init__(
        self, markers: Sequence[str] = DMAN_MARKERS, *, min_tokens: int = 5, max_tokens: int = 50
    ) -> None:
        self._markers = frozenset(markers)
        self._min_tokens, self._max_tokens = min_tokens, max_tokens
        # The eight always compete, so that leaving one out does not change the others' pairs.
        self._rivals = sorted({*markers, *DMAN_MARKERS}, key=lambda marker: (-len(marker), marker))
        self._mention = re.compile(rf"\b(?:{'|'.join(map(re.escape, self._rivals))})\b", re.I)

    def mine(self, document: str) -> Iterator[MarkerPair]:
        """Yield at most one pair per piece: that of the leftmost marker whose rule fits."""
        for paragraph_number, paragraph in enumerate(paragraphs(straighten(document))):
            if not self._mention.search(paragraph):
                continue
            previous = ""
            for number, piece in enumerate(pieces(paragraph)):
                cuts = self._cuts(piece.text, previous if piece.follows_on else "")
                marker, cut = next(cuts, ("", None))
                if cut and marker in self._markers:
                    first, second = cut.first.text(), cut.second.text()
                    yield MarkerPair(first, second, marker, cut.rule, paragraph_number, number)
                previous = piece.text

    def _cuts(self, text: str, previous: str) -> Iterator[tuple[str, _Cut]]:
        for mention in self._mention.finditer(text):
            marker, start, end = mention[0].lower(), mention.start(), mention.end()
            if "-" in (text[start - 1 : start], text[end : end + 1]):
                continue  # Part of a word, as in "so-called".
            before, rest = Stretch.of(text[:start]), Stretch.of(text[end:])
            cut = _cut(marker, before, rest, Stretch.of(previous))
            if cut is None:
                continue
            first, second = cut.first.trimmed(_CONJUNCTIONS), cut.second.trimmed(_CONJUNCTIONS)
            strict = marker in _ALSO_NOT_CONJUNCTIONS and rest.words[0] != ","
            if strict and rest.words[0] in _CONJUNCTIONS:
                continue  # As in "as he had done before and he said so".
            if self._fits(first, second, marker) and _is_clause(second, strict=strict):
                yield marker, _Cut(first, second, cut.rule)

    def _fits(self, first: Stretch, second: Stretch, marker: str) -> bool:
        shorter, longer = sorted([len(first.words), len(second.words)])
        return (
            max(self._min_tokens, 1) <= shorter
            and longer <= min(self._max_tokens, _MAX_LENGTH_RATIO * shorter)
            and _is_clause(first)
            and not re.search(rf"\b{re.escape(marker)}\b", f"{first.text()} . {second.text()}")
        )
