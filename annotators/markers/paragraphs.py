"""Paragraphs of prose, whether it is hard-wrapped or has a paragraph a line."""

import re
from collections.abc import Iterator

from rlnli.data.tokenizer import straighten

_WIDEST_WRAP = 120
_SENTENCE_END = re.compile(r"[.!?:][\"'’”)\]_]*$")


def _wrap_width(lines: list[str]) -> int | None:
    """Return the width that lines were wrapped at, or None if they were not."""
    filled = [line for line in lines if line]
    width = sorted(map(len, filled))[int(0.9 * len(filled))]
    finished = sum(bool(_SENTENCE_END.search(line)) for line in filled)
    return width if width <= _WIDEST_WRAP and finished < 0.8 * len(filled) else None


def _continues(line: str, following: str, *, after_blank: bool, width: int | None) -> bool:
    if following[0].islower() and not _SENTENCE_END.search(line):
        return True
    if after_blank or width is None:
        return False
    # The next word would not have fitted, give or take a ragged margin.
    return len(line) + 1 + len(following.split(" ", 1)[0]) > 0.85 * width


def paragraphs(text: str) -> Iterator[str]:
    """Yield each paragraph as one line, with single spaces and straight quotes."""
    text = straighten(text).replace("_", "")  # Plain-text italics.
    lines = [" ".join(line.split()) for line in text.splitlines()]
    if not any(lines):
        return
    width = _wrap_width(lines)
    paragraph: list[str] = []
    for previous, line in zip(["", *lines], lines, strict=False):
        if not line:
            continue
        if paragraph and not _continues(paragraph[-1], line, after_blank=not previous, width=width):
            yield " ".join(paragraph)
            paragraph = []
        paragraph.append(line)
    yield " ".join(paragraph)
