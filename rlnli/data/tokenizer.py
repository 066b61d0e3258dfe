"""English tokens as spans of the original text, with no nltk data files."""

import re
from functools import lru_cache

from nltk.tokenize import NLTKWordTokenizer
from nltk.tokenize.punkt import PunktParameters, PunktSentenceTokenizer

Span = tuple[int, int]

MAX_TEXT_CHARACTERS = 1_000_000

_ABBREVIATIONS = (
    "mr mrs ms messrs mme mlle dr prof st rev capt col gen lt sgt sen gov hon jr sr esq mt "
    "vs etc e.g i.e a.m p.m u.s u.k u.n d.c inc ltd corp co dept ave fig vol approx "
    "jan feb aug sept oct nov dec"
)
# One character for one, so that spans still index the original.
_STRAIGHT = str.maketrans("‘’“”", "''\"\"")
# Words, spaces, commas and one full stop, without the words that nltk cuts in two, as "can not".
# On such text nltk's thirty substitutions come to one pattern.
_WORD = r"[A-Za-z]++(?:-[A-Za-z]++)*+"
_PLAIN = re.compile(
    rf"(?!.*(?i:cannot|gimme|gonna|gotta|lemme|wanna)){_WORD}(?: ?,? {_WORD})*+ ?\.?"
)
_PLAIN_TOKEN = re.compile(rf"{_WORD}|[,.]")
_QUOTE = re.compile("``|''|\"")

_parameters = PunktParameters()
_parameters.abbrev_types = set(_ABBREVIATIONS.split())
_sentences = PunktSentenceTokenizer(_parameters)
_words = NLTKWordTokenizer()


def straighten(text: str) -> str:
    return text.translate(_STRAIGHT)


def sentence_spans(text: str) -> list[Span]:
    return list(_sentences.span_tokenize(straighten(text)))


def _word_spans(sentence: str) -> list[Span]:
    spans = []
    end = 0
    for word in _words.tokenize(sentence):
        # nltk rewrites double quotes, and its own span_tokenize raises on some mixes of them.
        quote = _QUOTE.search(sentence, end) if word in ("``", "''") else None
        start = quote.start() if quote else sentence.find(word, end)
        if start < 0:
            return [match.span() for match in re.finditer(r"\w+|\S", sentence)]
        end = quote.end() if quote else start + len(word)
        spans.append((start, end))
    return spans


def nltk_spans(text: str) -> tuple[Span, ...]:
    return tuple(
        (offset + start, offset + end)
        for offset, stop in sentence_spans(text)
        for start, end in _word_spans(text[offset:stop])
    )


@lru_cache(maxsize=4096)  # A premise usually comes with several hypotheses.
def tokenize(text: str) -> tuple[tuple[str, ...], tuple[Span, ...]]:
    """Return the tokens, with straight quotes, and where each lies in ``text``."""
    text = straighten(text)
    if _PLAIN.fullmatch(text):
        spans = tuple(token.span() for token in _PLAIN_TOKEN.finditer(text))
    else:
        spans = nltk_spans(text)
    return tuple(text[start:end] for start, end in spans), spans
