"""Choosing the sentences of a document that bear on a claim, by their words and with no model."""

import math
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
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
# A number, or a capitalised word that does not begin the sentence.
_NAME = regex.compile(r"\d+(?:[.,]\d+)*|(?<=[\w,][^\w.!?:]+)\p{Lu}[\p{L}\p{M}]+")
_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve"
_MONTHS = "january february march april june july august september october november december"
_SAME_AS = {word: str(value) for value, word in enumerate(_NUMBERS.split())}
_SAME_AS |= {month: month[:3] for month in _MONTHS.split()} | {"sept": "sep"}
# How a sentence begins that may take back the one before it.
_REPLY = regex.compile(r"(?i)(?:this|that|but|however|yet|in fact|actually|no|not|false|wrong)\b")
_LONGEST_REPLY = 150
_NEIGHBOURS = 2  # On each side.
_ONCE_COVERED = 0.2  # What is left of a word's weight when a chosen sentence has it.
_FUNCTION_WORDS = frozenset(
    """a about after also an and are as at be been before being but by can could did do does for
    from had has have he her him his i if in into is it its may more of on or our s she so such t
    than that the their them then there these they this those to up was we were what when where
    which while who will with would you your""".split()  # noqa: SIM905
)


@lru_cache(maxsize=16_384)  # Bounded, since a server never ends.
def _stem(word: str) -> str:
    if word in _SAME_AS:
        return _SAME_AS[word]
    if word[0].isdigit():
        return word.replace(",", "")
    bare = "".join(c for c in unicodedata.normalize("NFKD", word) if not unicodedata.combining(c))
    return _ENDING.sub("", bare)[:_STEM_LETTERS]


def terms_of(text: str) -> list[str]:
    return [_stem(word) for word in _TERM.findall(text.casefold()) if word not in _FUNCTION_WORDS]


def with_capitals(claim: str, sources: Iterable[str]) -> str:
    """Spell a claim that has no capitals as its sources do. To a model, "vettel" is no "Vettel"."""
    if not claim.islower():
        return claim
    forms: dict[str, str] = {}
    for source in sources:
        for word in _TERM.findall(source):
            if word.lower() not in _FUNCTION_WORDS:
                forms.setdefault(word.lower(), word)
    spelt = _TERM.sub(lambda word: forms.get(word[0], word[0]), claim)
    return spelt[0].upper() + spelt[1:]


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

    def lacks(self, claim: str) -> list[str]:
        """Return the claim's names and numbers that occur nowhere in the document."""
        names = dict.fromkeys(_NAME.findall(claim))
        return [name for name in names if any(t not in self._holders for t in terms_of(name))]

    def with_reply(self, at: int, room: int) -> list[int]:
        """Return a sentence, and the next one if that may be such as "This is false."."""
        pair = self.sentences[at : at + 2]
        if len(pair) == 1 or pair[0].passage != pair[1].passage or not _REPLY.match(pair[1].text):
            return [at]
        fits = self._sizes[at + 1] <= min(_LONGEST_REPLY, room - self._sizes[at])
        return [at, at + 1] if fits else [at]

    def with_context(self, chosen: list[int], room: int) -> list[int]:
        """Add what stands near the best sentence, which may say the same in other words."""
        if self._sizes.sum() + len(self.sentences) <= room:
            return list(range(len(self.sentences)))
        best, taken = chosen[0], set(chosen)
        room -= self._sizes[chosen].sum() + len(chosen)
        near = range(max(best - _NEIGHBOURS, 0), min(best + _NEIGHBOURS + 1, len(self.sentences)))
        for at in sorted(near, key=lambda at: abs(at - best)):
            is_beside = self.sentences[at].passage == self.sentences[best].passage
            if at not in taken and is_beside and self._sizes[at] <= room:
                taken.add(at)
                room -= self._sizes[at] + 1
        return sorted(taken)

    def choose(self, claim: str, room: int) -> list[int]:
        """Take sentences that cover the claim's rarest words, best first, while there is room."""
        count = len(self.sentences)
        terms = [term for term in dict.fromkeys(terms_of(claim)) if term in self._holders]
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
