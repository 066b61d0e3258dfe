"""Exact match and F1 of answers, as SQuAD 1.1 defines them."""

import re
import string
from collections import Counter
from collections.abc import Sequence

_WITHOUT_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLES = re.compile(r"\b(?:a|an|the)\b")


def _words(text: str) -> list[str]:
    return _ARTICLES.sub(" ", text.lower().translate(_WITHOUT_PUNCTUATION)).split()


def _f1(answer: list[str], gold: list[str]) -> float:
    shared = (Counter(answer) & Counter(gold)).total()
    return 2 * shared / (len(answer) + len(gold)) if shared else 0.0


def answer_scores(answer: str, golds: Sequence[str]) -> dict[str, float]:
    """Take each metric's best over the gold answers."""
    words, others = _words(answer), list(map(_words, golds))
    return {"exact_match": float(words in others), "f1": max(_f1(words, gold) for gold in others)}
