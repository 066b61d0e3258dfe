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
_MARKER = regex.compile(r"\s*(?:[-*+•]|>(?!\s*\d)|#{1,6}|(?<number>\d{1,2})[.)])\s+")
# Where Punkt sees no end: scraped paragraphs that were joined without a space, and Asian stops.
_HIDDEN_END = regex.compile(
    r"""(?<=[\p{Ll}\d)%]{2}["'”’]?[.!?])(?:[”’]?(?=["“]?(?:\p{Lu}\p{Ll}|[AI] )))"""
    "|[。！？।]+[」』”]?"
)
_LOOSE_SPACE = regex.compile(
    r" (?=[,.;:!?%)](?: |$)|n't\b|'(?:s|re|ve|ll|d|m)\b)|(?<=[(\p{Sc}]) (?=\w)"
)
_LOOSE_QUOTES = regex.compile(r"""(?<!\S)(["']) ([^"]+?) ?\1(?!\w)""")
_PLAIN = {"``": '"', "''": '"', "--": "-"} | dict(zip("“”‘’`–—", "\"\"'''--", strict=True))
_FANCY = regex.compile("|".join(_PLAIN))
_PUNCTUATED = regex.compile(r"""[.!?:;,。！？।]["'”’)\]」』]*$""")
_WORD = regex.compile(r"\S{1,40}")
_LETTER = regex.compile(r"\p{L}")
_OPEN_END = regex.compile(r"\p{Ll}\s*$")
_CONTENT = regex.compile(r"[\p{L}\p{N}]")


def size(text: str) -> int:
    return len(text.encode())


def _marker(line: str, above: str) -> regex.Match[str] | None:
    """A number that ends a wrapped sentence looks like the marker of a list's item."""
    marker = _MARKER.match(line)
    if marker and marker["number"] not in (None, "1"):
        is_open = _OPEN_END.search(above[-20:]) and not _MARKER.match(above)
        return None if is_open else marker
    return marker


def _runs_on(line: str, following: str) -> bool:
    """Tell a sentence that was wrapped from a heading or a table's row."""
    if not line.strip() or line.startswith("#") or _ENDED.search(line[-20:]):
        return False
    goes_on = following.lstrip()[:1].islower() or bool(_MARKER.match(following))
    return goes_on or len(line) in _WRAPPED_LINE


def _blocks(text: str) -> list[Span]:
    blocks: list[Span] = []
    before = None
    for line in _LINE.finditer(text):
        above = before[0] if before and text[before.end() : line.start()] in ("\n", "\r\n") else ""
        marker = _marker(line[0], above)
        if not marker and _runs_on(above, line[0]):
            blocks[-1] = (blocks[-1][0], line.end())
        else:
            blocks.append((line.start() + (marker.end() if marker else 0), line.end()))
        before = line
    return blocks


def _joined(text: str, spans: Iterable[Span]) -> list[Span]:
    """What has no letter, such as the "5." of "No. 5.", is a part of the sentence before it."""
    joined: list[Span] = []
    for start, end in spans:
        if joined and not _LETTER.search(text, start, end):
            joined[-1] = (joined[-1][0], end)
        elif _CONTENT.search(text, start, end):
            joined.append((start, end))
    return joined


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
        spans = (
            (start + first, start + last)
            for start, stop in pairwise([block[0], *cuts, block[1]])
            for first, last in sentence_spans(text[start:stop])
        )
        for span in _joined(text, spans):
            found += _parts(text, *span)
    return found


def _tidied(sentence: str) -> str:
    text = _FANCY.sub(lambda mark: _PLAIN[mark[0]], " ".join(sentence.split()))
    text = _LOOSE_QUOTES.sub(r"\1\2\1", _LOOSE_SPACE.sub("", text))
    return text if _PUNCTUATED.search(text) else f"{text}."


def as_prose(sentences: Iterable[str]) -> str:
    """Join sentences into what models learnt from: on one line, untokenised, each with a stop."""
    return " ".join(map(_tidied, sentences))
