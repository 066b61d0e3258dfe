"""Telling text whose words no spaces divide, which the word tokeniser cannot read."""

from collections.abc import Sequence

import regex

# The letters of each kind of script, and how many of them a word has at most on average. Text
# that has been cut into words stays under that, and is as readable as English.
_UNSPACED = (
    (regex.compile(r"(?V1)[\p{L}&&[\p{Han}\p{Hiragana}\p{Katakana}ー]]"), 3.5),
    (regex.compile(r"(?V1)[\p{L}&&[\p{Line_Break=Complex_Context}\p{Tibetan}]]"), 6.0),
)
_LETTER = regex.compile(r"\p{L}")


def is_unspaced(tokens: Sequence[str]) -> bool:
    """Say whether most of a text's words are run together, as in Chinese, Japanese or Thai."""
    for script, word_length in _UNSPACED:
        counts = [len(script.findall(token)) for token in tokens]
        if letters := sum(counts):
            runs = sum(map(bool, counts))
            other_words = sum(bool(_LETTER.search(token)) for token in tokens) - runs
            if letters / runs > word_length and letters / word_length > other_words / 2:
                return True
    return False
