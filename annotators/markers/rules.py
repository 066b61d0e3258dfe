"""Marker pairs from plain prose, without a parser. The rules give up recall for precision."""

import re
from collections.abc import Iterator, Sequence

from annotators.markers.clauses import is_request
from annotators.markers.lexicon import INSIDE_MARKERS, SUBORDINATORS, WIDE_MARKERS, Lexicon
from annotators.markers.pairs import MarkerPair, SideFilter
from annotators.markers.paragraphs import paragraphs
from annotators.markers.sentences import Voice, sentences, voice
from annotators.markers.shapes import (
    Cut,
    Stretch,
    cut_at,
    inside,
    may_join_clauses,
    opens_sentence,
)

_UNSAFE = re.compile(r"[{}<>*]")


def _antecedent(said: Voice, previous: Voice) -> str:
    """Return the sentence before, if both are whole and no quotation mark parts them."""
    if _UNSAFE.search(previous.text):
        return ""
    is_parted = said.opens_quote or previous.closes_quote
    return previous.text if said.is_whole and previous.is_whole and not is_parted else ""


def _are_statements(cut: Cut) -> bool:
    """A request has no subject, and what stands before a colon is often a heading."""
    sides = (cut.first.trimmed().words, cut.second.trimmed().words)
    return not any(":" in side or is_request(side) for side in sides)


class MarkerMiner:
    def __init__(self, markers: Sequence[str] = WIDE_MARKERS, *, min_tokens: int = 5) -> None:
        self._lexicon = Lexicon(markers)
        self._filter = SideFilter(min_tokens)

    def mine(self, document: str) -> Iterator[MarkerPair]:
        """Yield at most one pair per sentence: that of the leftmost marker that joins clauses."""
        for paragraph_number, paragraph in enumerate(paragraphs(document)):
            if not self._lexicon.wanted_in(paragraph):
                continue
            texts = sentences(paragraph)
            for number, text in enumerate(texts):
                for marker, cut in self._cuts(text, texts[number - 1] if number else None):
                    if sides := self._filter.sides(cut.first.text(), cut.second.text(), marker):
                        if marker in self._lexicon.wanted and _are_statements(cut):
                            yield MarkerPair(*sides, marker, cut.rule, paragraph_number, number)
                        break

    def _cuts(self, sentence: str, previous: str | None) -> Iterator[tuple[str, Cut]]:
        if not self._lexicon.wanted_in(sentence) or _UNSAFE.search((said := voice(sentence)).text):
            return
        last_resorts = []
        for marker, start, end in self._lexicon.mentions(said.text):
            before, after = Stretch.of(said.text[:start]), Stretch.of(said.text[end:])
            opens = opens_sentence(before)
            looks_back = opens or marker in INSIDE_MARKERS
            antecedent = Stretch.of(_antecedent(said, voice(previous or "")) if looks_back else "")
            if cut := cut_at(marker, before, after, antecedent):
                yield marker, cut
            elif not opens and (cut := inside(marker, antecedent, before, after)):
                last_resorts.append((marker, cut))
            elif (
                previous
                if opens and marker not in SUBORDINATORS
                else may_join_clauses(marker, before, after)
            ):
                return  # The sentence's pair may well be this marker's, and not a later one's.
        yield from last_resorts
