"""Choosing the sentences of a document that bear on a claim, by their words and with no model."""

import math
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import regex

from rlnli.tasks.claims.sentences import sentences_of, size

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Line_Break=Complex_Context}"
# A number, one character of a script without spaces, or a word.
_TERM = regex.compile(
    rf"(?V1)\d+(?:[.,]\d+)*|[{_UNSPACED}]|[[\p{{L}}\p{{M}}]--[{_UNSPACED}]]+",
)
_ENDING = regex.compile(r"(?<=...)(?:i?e[ds]|ing|ly|[ey]|(?<!s)s)$")
_STEM_LETTERS = 6
_ONCE_COVERED = 0.2  # What is left of a word's weight when a chosen sentence has it.
_FUNCTION_WORDS = frozenset(
    """a about after also an and are as at be been before being but by can could did do does for
    from had has have he her him his i if in into is it its may more of on or our s she so such t
    than that the their them then there these they this those to up was we were what when where
    which while who will with would you your""".split()  # noqa: SIM905
)


@lru_cache(maxsize=100_000)
def _stem(word: str) -> str:
    if word[0].isdigit():
        return word.replace(",", "")
    bare = "".join(c for c in unicodedata.normalize("NFKD", word) if not unicodedata.combining(c))
    return _ENDING.sub("", bare)[:_STEM_LETTERS]


def terms_of(text: str) -> list[str]:
    return [_stem(word) for word in _TERM.findall(text.casefold()) if word not in _FUNCTION_WORDS]


@dataclass(frozen=True)
class Evidence:
    start: int  # In characters of its passage.
    end: int
    text: str
    passage: int | None = None  # Its position, if the document is a list of passages.


class Document:
    """The sentences of a text or of several passages, with an index of their words."""

    def __init__(self, given: str | Sequence[str]) -> None:
        passages = [(None, given)] if isinstance(given, str) else list(enumerate(given))
        self.sentences = [
            Evidence(start, end, text[start:end], number)
            for number, text in passages
            for start, end in sentences_of(text)
        ]
        self._sizes = np.array([size(sentence.text) for sentence in self.sentences])
        self._holders: dict[str, list[int]] = defaultdict(list)
        seen = set()
        for at, sentence in enumerate(self.sentences):
            if sentence.text not in seen:  # Pages repeat their titles and captions.
                seen.add(sentence.text)
                for term in set(terms_of(sentence.text)):
                    self._holders[term].append(at)

    def holds(self, term: str) -> bool:
        return term in self._holders

    def choose(self, claim: str, room: int) -> list[int]:
        """Take sentences that cover the claim's rarest words, best first, while there is room."""
        count = len(self.sentences)
        terms = [term for term in dict.fromkeys(terms_of(claim)) if self.holds(term)]
        weights = {t: math.log(1 + count / len(self._holders[t])) for t in terms}
        chosen: list[int] = []
        is_free = np.ones(count, bool)
        while is_free.any():
            gains = np.zeros(count)
            for term, weight in weights.items():
                gains[self._holders[term]] += weight
            gains *= is_free / (self._sizes + 200) ** 0.3  # A long sentence has words by chance.
            best = int(gains.argmax())
            if chosen and not gains[best]:
                break
            chosen.append(best)
            room -= self._sizes[best] + 1
            is_free &= self._sizes <= room
            is_free[best] = False
            for term in weights.keys() & set(terms_of(self.sentences[best].text)):
                weights[term] *= _ONCE_COVERED
        return chosen
