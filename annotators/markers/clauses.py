"""Telling, without a parser, whether some words look like a clause."""

from collections.abc import Sequence
from itertools import takewhile


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_SUBJECTS = words("i he she we they")
_SUBJECTS_OR_OBJECTS = words("it you there")
_DETERMINERS = words(
    "the a an this that these those my your his her its our their some no every each all both "
    "many most one nobody nothing everybody everyone everything somebody someone something"
)
_AUXILIARIES = words(
    "am is are was were has have had do does did will would shall should can could may might "
    "must ought ca wo sha ai 'm 're 've 'll 'd"
)
_IRREGULAR_PAST_TENSES = words(
    "said went came saw took made knew thought felt gave got found told began stood sat kept held "
    "became fell ran rose spoke grew lay left meant met brought drew shook broke sent threw wrote"
)
# A verb after one of these belongs to some other subject.
_ENDS_A_SUBJECT = _SUBJECTS | words(", who which that whom where")
# Capitalised at the start of a sentence, these are still no names.
_NOT_NAMES = words(
    "and or nor for yet then now here thus to of in on at by with from as after what why how who "
    "which where not never perhaps oh ah yes well even only just once let "
    "if when because although though before while"
)


def _is_finite_verb(word: str, previous: str) -> bool:
    if word == "'s":  # After anything else it is mostly a possessive.
        return previous in ("it", "there", "that")
    is_past = word in _IRREGULAR_PAST_TENSES or (len(word) > 4 and word.endswith("ed"))
    # After a determiner it is an adjective, as in "the wounded man".
    return word in _AUXILIARIES or (is_past and previous not in _DETERMINERS)


def starts_clause(tokens: Sequence[str], *, strict: bool = False) -> bool:
    """Look for a subject at the start.

    ``strict`` is for markers that are also prepositions or adverbs: "before the war", "so good".
    """
    if len(tokens) < 2:
        return False
    first, *rest = (token.lower() for token in tokens[:6])
    if first in _SUBJECTS:
        return True
    if rest[0] == ",":
        return False
    if first in _SUBJECTS_OR_OBJECTS:
        return not strict or _is_finite_verb(rest[0], first)
    is_name = tokens[0][0].isupper() and first not in _NOT_NAMES and first not in _AUXILIARIES
    if strict or not (first in _DETERMINERS or is_name):
        return False
    subject = list(takewhile(lambda word: word not in _ENDS_A_SUBJECT, rest))
    return any(map(_is_finite_verb, subject, [first, *subject]))
