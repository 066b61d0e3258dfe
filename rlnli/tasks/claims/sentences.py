"""The sentences of a document or an answer as it comes: scraped, wrapped, or in Markdown."""

from collections.abc import Iterable, Iterator
from itertools import accumulate, groupby, pairwise

import regex

from rlnli.data.tokenizer import Span, sentence_spans

# Sizes are in bytes of UTF-8, which follow a model's word pieces in any script.
LONGEST_SENTENCE = 500
_WRAPPED_LINE = range(50, 101)  # In characters.
_LINE = regex.compile(r"[^\n\r\u2028\u2029]+")
_ENDED = regex.compile(r"""[.!?|。！？]["'”’)\]]*\s*$""")
_MARKER = regex.compile(r"\s*(?:[-*+•>]|#{1,6}|\d{1,2}[.)])\s+")
# Where Punkt sees no end: scraped paragraphs that were joined without a space, and Asian stops.
_HIDDEN_END = regex.compile(
    r"""(?<=[\p{Ll}\d)%]{2}["'”’]?[.!?])(?:[”’]?(?=["“]?(?:\p{Lu}\p{Ll}|[AI] )))"""
    "|[。！？।]+[」』”]?"
)
_LOOSE_SPACE = regex.compile(r" (?=[,.;:!?%)](?: |$)|n't\b|'(?:s|re|ve|ll|d|m)\b)|(?<=\() ")
_PUNCTUATED = regex.compile(r"""[.!?:;,。！？।]["'”’)\]」』]*$""")
_WORD = regex.compile(r"\S{1,40}")
_CONTENT = regex.compile(r"[\p{L}\p{N}]")


def size(text: str) -> int:
    return len(text.encode())


def _runs_on(line: str, gap: str, following: str) -> bool:
    """Tell a sentence that was wrapped from a heading, a list's item or a table's row."""
    if gap not in ("\n", "\r\n") or _ENDED.search(line[-20:]) or _MARKER.match(following):
        return False
    if line.isspace() or line.startswith("#"):
        return False
    return following.lstrip()[:1].islower() or len(line) in _WRAPPED_LINE


def _blocks(text: str) -> list[Span]:
    blocks: list[Span] = []
    before = None
    for line in _LINE.finditer(text):
        if before and _runs_on(before[0], text[before.end() : line.start()], line[0]):
            blocks[-1] = (blocks[-1][0], line.end())
        else:
            marker = _MARKER.match(line[0])
            blocks.append((line.start() + (marker.end() if marker else 0), line.end()))
        before = line
    return blocks


def _parts(text: str, start: int, end: int) -> Iterator[Span]:
    """Trim a sentence, and cut one that is too long for a model into even parts."""
    words = [word.span() for word in _WORD.finditer(text, start, end)]
    sizes = [size(text[first:last]) + 1 for first, last in words]
    total = sum(sizes)
    count = -(-total // LONGEST_SENTENCE)
    placed = zip(accumulate(sizes, initial=0), words, strict=False)
    for _, part in groupby(placed, lambda word: word[0] * count // total):
        spans = [span for _, span in part]
        yield spans[0][0], spans[-1][1]


def sentences_of(text: str) -> list[Span]:
    """Return where each sentence lies. Together they hold every word but a list's markers."""
    found: list[Span] = []
    for block in _blocks(text):
        cuts = [end.end() for end in _HIDDEN_END.finditer(text, *block)]
        for start, stop in pairwise([block[0], *cuts, block[1]]):
            for first, last in sentence_spans(text[start:stop]):
                if _CONTENT.search(text, start + first, start + last):
                    found += _parts(text, start + first, start + last)
    return found


def as_prose(sentences: Iterable[str]) -> str:
    """Join sentences into what models learnt from: on one line, untokenised, each with a stop."""
    tidy = (_LOOSE_SPACE.sub("", " ".join(sentence.split())) for sentence in sentences)
    return " ".join(text if _PUNCTUATED.search(text) else f"{text}." for text in tidy)
