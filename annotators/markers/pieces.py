"""The pieces of a paragraph: its stretches between sentence ends, quotes, semicolons and dashes."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from rlnli.data.tokenizer import sentence_spans

# A single quote counts only where it cannot be an apostrophe.
_QUOTE = r"\"|(?<=[,.!?;:-])'|(?<!\S)'(?=[A-Z])|(?<=[,;:] )'"
_BREAK = re.compile(rf"((?:{_QUOTE})|[;:—–]|--+|\s-\s|\s?\.\s?\.[. ]*)")
_UNSAFE = re.compile(r"[()\[\]{}<>?*]|(?<!\w)'(?!(?:s|m|d|t|re|ve|ll)\b)")
# Rough, and far quicker than the corpus tokeniser, which only the kept clauses need.
_TOKEN = re.compile(r"\w+(?=n't)|n't|'\w+|\w+(?:-\w+)*|\S")
_MAX_CHARACTERS = 2000


class Piece(NamedTuple):
    text: str  # Empty if it is a question, or holds brackets or stray quotes.
    follows_on: bool  # No quotation mark parts it from the piece before.


class Stretch(NamedTuple):
    """A run of the tokens of one piece."""

    tokens: list[re.Match[str]]
    words: list[str]  # In lower case.

    @classmethod
    def of(cls, text: str) -> "Stretch":
        tokens = list(_TOKEN.finditer(text))
        return cls(tokens, [token[0].lower() for token in tokens])

    def cut(self, start: int, stop: int | None = None) -> "Stretch":
        return Stretch(self.tokens[start:stop], self.words[start:stop])

    def trimmed(self, leading: frozenset[str]) -> "Stretch":
        """Drop punctuation from both ends, and ``leading`` words from the start."""
        start, stop = 0, len(self.words)
        while start < stop and (self.words[start] in leading or not self.words[start][0].isalnum()):
            start += 1
        while start < stop and not self.words[stop - 1][-1].isalnum():
            stop -= 1
        return self.cut(start, stop)

    def after_commas(self) -> list[int]:
        return [n for n, word in enumerate(self.words, start=1) if word == ","]

    def text(self) -> str:
        """Return it in lower case: a capital would show which clause came first."""
        first, last = self.tokens[0], self.tokens[-1]
        return first.string[first.start() : last.end()].lower()


def pieces(paragraph: str) -> Iterator[Piece]:
    """Split a paragraph that has straight quotes."""
    paragraph = paragraph.replace("_", "")  # Plain-text italics.
    follows_on = False
    for start, end in sentence_spans(paragraph):
        for number, part in enumerate(_BREAK.split(paragraph[start:end])):
            if number % 2:
                follows_on = follows_on and part not in "\"'"
            elif any(map(str.isalnum, part)):
                is_safe = len(part) <= _MAX_CHARACTERS and not _UNSAFE.search(part)
                yield Piece(part if is_safe else "", follows_on)
                follows_on = True
