"""Parser-free rules that cut a sentence at its discourse marker.

``second`` is always the clause that the marker introduces, wherever it stands. The rules give up
recall for precision, and strip whatever would let a model read the marker off the formatting.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from annotators.markers.clauses import starts_clause, words
from annotators.markers.paragraphs import paragraphs
from rlnli.data.tokenizer import sentence_spans, straighten, tokenize

DMAN_MARKERS = ("but", "so", "if", "when", "before", "still", "because", "although")

_SUBORDINATORS = words(
    "because although if when before after though unless until while whereas since"
)
_WITHOUT_COMMA = _SUBORDINATORS - words("although though whereas")  # A MARKER B.
_NOT_AFTER_COMMA = words("if when before still")  # All others take "A, MARKER B."
_OPEN_WITHOUT_COMMA = words("but so")  # Others need one in "A. MARKER, B."
_ALSO_NOT_CONJUNCTIONS = words("before so after until since")

_CONJUNCTIONS = words("and or nor for yet then")
_PARTNERS = {"although": words("still")}  # "then" and "yet" go with the conjunctions.
_MODIFIERS = words("as even only just")
_NOT_NEXT = {"because": words("of"), "so": words("that far much")}
_TAKES_A_QUESTION = words(
    "ask asks asked asking know knows knew known knowing wonder wonders wondered wondering "
    "see sees saw seen seeing tell tells told telling check checks checked checking "
    "remember remembers remembered remembering decide decides decided deciding "
    "day days time times moment moments year years"
)

# Dashes and ellipses hide clause boundaries just as semicolons do.
_UNSAFE = re.compile(r"[\"()\[\]{}:;?*—–]|--|\s-\s|\.\s?\.|(?<!\w)'(?!(?:s|m|d|t|re|ve|ll)\b)|,'")
_MAX_SENTENCE_CHARACTERS = 1000
_MAX_LENGTH_RATIO = 5


class MarkerPair(NamedTuple):
    first: str
    second: str
    marker: str
    sentence: int  # Its index among the document's sentences.
    rule: str


class _Token(NamedTuple):
    text: str
    word: str  # In lower case.
    start: int
    end: int


class _Stretch(NamedTuple):
    sentence: str
    tokens: list[_Token]

    def cut(self, start: int, stop: int | None = None) -> "_Stretch":
        return _Stretch(self.sentence, self.tokens[start:stop])

    @property
    def words(self) -> list[str]:
        return [token.word for token in self.tokens]

    def trimmed(self, leading: frozenset[str] = _CONJUNCTIONS) -> "_Stretch":
        """Drop punctuation from both ends, and ``leading`` words from the start."""
        kept = [n for n, word in enumerate(self.words) if any(map(str.isalnum, word))]
        while kept and self.tokens[kept[0]].word in leading:
            kept.pop(0)
        return self.cut(kept[0], kept[-1] + 1) if kept else self.cut(0, 0)

    def text(self) -> str:
        # Case would show which clause came first; a final "etc." would leave punctuation.
        raw = self.sentence[self.tokens[0].start : self.tokens[-1].end]
        return re.sub(r"^\W+|\W+$", "", raw.lower())


def _read(sentence: str) -> _Stretch | None:
    """Tokenise a sentence that is plain enough to cut. Quotes around all of it are no obstacle."""
    if len(sentence) > _MAX_SENTENCE_CHARACTERS:
        return None
    sentence = sentence.replace("_", "").strip("\"' ")
    if _UNSAFE.search(sentence):
        return None
    texts, spans = tokenize(sentence)
    tokens = [_Token(text, text.lower(), *span) for text, span in zip(texts, spans, strict=True)]
    return _Stretch(sentence, tokens)


class MarkerMiner:
    def __init__(
        self, markers: Sequence[str] = DMAN_MARKERS, *, min_tokens: int = 5, max_tokens: int = 50
    ) -> None:
        self._markers = frozenset(markers)
        self._min_tokens, self._max_tokens = min_tokens, max_tokens
        # The eight always count as rivals, so leaving one out does not change the others' pairs.
        rivals = sorted({*markers, *DMAN_MARKERS}, key=len, reverse=True)
        self._any_marker = re.compile(rf"\b(?:{'|'.join(map(re.escape, rivals))})\b", re.IGNORECASE)

    def mine(self, document: str) -> Iterator[MarkerPair]:
        index = 0
        for paragraph in paragraphs(straighten(document)):
            previous = ""
            for start, end in sentence_spans(paragraph):
                sentence = paragraph[start:end]
                if found := self._pair(sentence, previous):
                    yield MarkerPair(*found[:3], index, found[3])
                previous, index = sentence, index + 1

    def _pair(self, sentence: str, previous: str) -> tuple[str, str, str, str] | None:
        mentions = [mention.lower() for mention in self._any_marker.findall(sentence)]
        # "Although it rained, still we left" has one marker and its partner.
        marker = "although" if mentions == ["although", "still"] else "|".join(mentions)
        if marker not in self._markers or (whole := _read(sentence)) is None:
            return None
        shape = self._shape(whole.trimmed(_CONJUNCTIONS - {marker}), marker, previous)
        if shape is None:
            return None
        first, second, rule = shape
        first = first.trimmed(_CONJUNCTIONS | _PARTNERS.get(marker, frozenset()))
        second = second.trimmed()
        if not self._is_clause(first, strict=False):
            return None
        if not self._is_clause(second, strict=marker in _ALSO_NOT_CONJUNCTIONS):
            return None
        shorter, longer = sorted([len(first.tokens), len(second.tokens)])
        if longer > _MAX_LENGTH_RATIO * shorter:
            return None
        return first.text(), second.text(), marker, rule

    def _is_clause(self, side: _Stretch, *, strict: bool) -> bool:
        return (
            self._min_tokens <= len(side.tokens) <= self._max_tokens
            and "," not in side.words
            and starts_clause([token.text for token in side.tokens], strict=strict)
            and not self._any_marker.search(side.text())
        )

    def _shape(
        self, whole: _Stretch, marker: str, previous: str
    ) -> tuple[_Stretch, _Stretch, str] | None:
        tokens, parts = whole.words, marker.split()
        starts = (n for n in range(len(tokens)) if tokens[n : n + len(parts)] == parts)
        at = next(starts, len(tokens))  # Absent if it is only part of a word, as in "so-called".
        after = at + len(parts)
        if after >= len(tokens) or tokens[after] in _NOT_NEXT.get(marker, ()):
            return None

        if at == 0 and marker in _SUBORDINATORS:
            if "," not in tokens:
                return None
            comma = tokens.index(",")
            return whole.cut(comma + 1), whole.cut(after, comma), "fronted"

        if at == 0:
            one_voice = '"' not in previous[-2:] and not previous.endswith("'")
            if not one_voice or not (marker in _OPEN_WITHOUT_COMMA or tokens[after] == ","):
                return None
            first = _read(previous)
            return (first, whole.cut(after), "across") if first else None

        before = tokens[at - 1]
        if before in _MODIFIERS or before in _CONJUNCTIONS:
            return None
        if marker == "but" and "not only" in " ".join(tokens[:at]):
            return None
        if marker in ("if", "when") and _TAKES_A_QUESTION.intersection(tokens[max(0, at - 2) : at]):
            return None
        if marker in _NOT_AFTER_COMMA if before == "," else marker not in _WITHOUT_COMMA:
            return None
        return whole.cut(0, at), whole.cut(after), "trailing"
