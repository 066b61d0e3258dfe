"""Telling, without a parser, where clauses begin. Words are in lower case."""

from collections.abc import Sequence
from itertools import dropwhile

from annotators.markers.lexicon import COORDINATORS, SUBORDINATORS, words

Words = Sequence[str]

CONJUNCTIONS = COORDINATORS | words("so for")
SUBJECTS = words("i he she we they")
_SUBJECTS_OR_OBJECTS = words("it you there")
_ARTICLES = words("the a an my your his her its our their no every")
_DETERMINERS = _ARTICLES | words(
    "this that these those some each all both many most one none nobody nothing everybody "
    "everyone everything somebody someone something people things"
)
_AUXILIARIES = words(
    "am is are was were has have had do does did will would shall should can cannot could may "
    "might must ought ca wo sha ai 'm 're 've 'll 'd"
)
_IRREGULAR_PAST_TENSES = words(
    "said went came saw took made knew thought felt gave got found told began stood sat kept held "
    "became fell ran rose spoke grew lay left meant met brought drew shook broke sent threw wrote "
    "heard lost led paid won bore caught struck hung slept ate drove wore sang chose understood "
    "put sank sprang shone rang rode bent swept flew crept fought sought woke forgot clung wept "
    "flung shut spent taught bought sold hid tore swore dwelt knelt leant learnt"
)
# Finite only after what may be a subject.
_STEMS = words(
    "act add affect agree allow appear apply argue ask become begin believe belong bring call "
    "carry cause change come consider consist contain continue cost cover create depend describe "
    "develop die differ eat end exist explain fail fall feel find follow get give go grow happen "
    "help hold include increase indicate involve keep know lack lead learn leave lie like live "
    "look lose love make mean move need occur offer pay play prefer produce provide reach receive "
    "refer reflect remain represent require run say see seem serve show speak stand start stay "
    "stop suggest take tell tend think try turn understand use vary want work"
)
_THIRD_PERSONS = {f"{stem}s" for stem in _STEMS} | words(
    "applies carries goes reaches tries varies"
)
_COMMANDS = _STEMS | words("let do thank thanks sorry remember note check")
# Those that are seldom nouns.
_PRESENT_TENSES = words(
    "seems looks makes takes comes goes gets gives means needs wants says knows becomes remains "
    "appears requires depends happens includes provides tends shows allows feels seem"
)
_NOT_VERBS = words("indeed hundred sacred naked wicked speed need")
_RELATIVES = words("who whom whose which that what where why how whether")
_PREPOSITIONS = words(
    "to of in on at by with from for as after about among during without within through under "
    "over upon into like"
)
_ADVERBS = words(
    "then now here thus perhaps maybe also however today soon sometimes often yes well oh ah "
    "indeed therefore again once always never just still already even later meanwhile somehow "
    "besides altogether afterwards"
)
_NO_NOUNS = (
    _AUXILIARIES
    | _IRREGULAR_PAST_TENSES
    | _PRESENT_TENSES
    | _RELATIVES
    | _PREPOSITIONS
    | CONJUNCTIONS
    | SUBORDINATORS
) - {"that"} | words(
    "not only let please thanks thank be go come get make take give tell look see try keep use "
    "think say remember imagine him me us them"
)
_STARTS_A_NOUN_PHRASE = _DETERMINERS | words("me him us them you it")
_LEADS_IN = _PREPOSITIONS | SUBORDINATORS
_OPENS_A_CLAUSE = _RELATIVES | SUBORDINATORS
# A verb after one of these belongs to some other subject.
_ENDS_A_SUBJECT = SUBJECTS | _OPENS_A_CLAUSE | words("you but as , ; : - — (")
_PRECEDES_A_NOUN = _DETERMINERS - words("this that people")
_LONGEST_SUBJECT, _LONGEST_BARE_SUBJECT = 15, 10
_LONGEST_LEAD_IN = 20


def _is_adverb(word: str) -> bool:
    return word in _ADVERBS or word.endswith("ly")


def _is_past(word: str) -> bool:
    is_regular = len(word) > 3 and word.endswith("ed") and word not in _NOT_VERBS
    return is_regular or word in _IRREGULAR_PAST_TENSES


def _is_finite_verb(word: str, previous: str) -> bool:
    if word == "'s":  # After anything else it is mostly a possessive.
        return previous in ("it", "there", "that", "he", "she")
    if word in _AUXILIARIES:
        return previous != "to"
    # As in "the wounded man" and "with raised hands".
    if previous in _ARTICLES or previous in _PREPOSITIONS:
        return False
    if word in _PRESENT_TENSES or _is_past(word):
        return True
    if word in _THIRD_PERSONS:
        return previous.isalpha() and previous not in _PRECEDES_A_NOUN
    return word in _STEMS and (
        previous in ("you", "people") or (previous.endswith("s") and previous not in _NO_NOUNS)
    )


def is_narrative(text: Words) -> bool:
    """Look for a subject and a past tense at the very start."""
    return starts_with_subject(text) and any(map(_is_past, text[1:3]))


def starts_with_pronoun(text: Words) -> bool:
    """The test after words that are also prepositions or adverbs: "before the war", "so good"."""
    if len(text) < 2:
        return False
    return text[0] in SUBJECTS or (
        text[0] in _SUBJECTS_OR_OBJECTS and _is_finite_verb(text[1], text[0])
    )


def starts_with_noun_phrase(text: Words) -> bool:
    """The test after words that are also adjectives: "later versions"."""
    is_marked = bool(text) and text[0] in SUBJECTS | _SUBJECTS_OR_OBJECTS | _DETERMINERS
    return is_marked and starts_with_subject(text)


def awaits_main_verb(text: Words) -> bool:
    """Tell whether the start of a sentence has had no verb yet, and opens no other clause."""
    return (
        0 < len(text) <= _LONGEST_LEAD_IN
        and not (_OPENS_A_CLAUSE | {"but", ";", ":"}).intersection(text[1:])
        and text[0] not in _OPENS_A_CLAUSE
        and not SUBJECTS.intersection(text[:-1])
        and not any(map(_is_finite_verb, text, ["", *text]))
    )


def meets_main_verb(before: Words, after: Words) -> bool:
    """Tell whether an adverb stands at the main verb: "she also wrote", "it was later sold"."""
    if len(before) < 1 or len(after) < 2 or not after[0].isalpha():
        return False
    if before[-1] in _AUXILIARIES:
        return awaits_main_verb(before[:-1]) and after[0] not in _PREPOSITIONS
    if before[-1] in SUBJECTS | _SUBJECTS_OR_OBJECTS:
        return awaits_main_verb(before)
    is_verb = _is_finite_verb(after[0], "") or (
        after[0].endswith("s") and after[0] not in _NO_NOUNS
    )
    ends_subject = before[-1].isalnum() and before[-1] not in _NO_NOUNS | _DETERMINERS
    return is_verb and ends_subject and awaits_main_verb(before)


def starts_with_subject(text: Words) -> bool:
    if len(text) < 2 or not text[0][0].isalnum():
        return False
    first = text[0]
    if first in SUBJECTS or first in _SUBJECTS_OR_OBJECTS:
        return first in SUBJECTS or text[1][-1].isalnum()
    if first in _NO_NOUNS or _is_adverb(first):
        return False
    is_determined = first in _DETERMINERS
    if not is_determined and first.endswith(("ing", "ed")):
        return False
    for position, word in enumerate(
        text[1 : _LONGEST_SUBJECT if is_determined else _LONGEST_BARE_SUBJECT]
    ):
        if _is_finite_verb(word, text[position]):
            return True
        if word in _ENDS_A_SUBJECT or (word in _DETERMINERS and not (position or is_determined)):
            # An aside or a relative clause may part a subject from its verb.
            return _verb_follows_aside(text[position + 1 :])
    return False


def _verb_follows_aside(text: Words) -> bool:
    if text[0] not in (",", "who", "which", "whom") or "," not in text[1:]:
        return False
    end = text.index(",", 1)
    return end + 1 < len(text) and _is_finite_verb(text[end + 1], ",")


def is_clause(text: Words) -> bool:
    """Look for a subject at the start, or after a lead-in such as "in the end" or "as it fell"."""
    start = 0
    while start < len(text) and (
        not text[start][0].isalnum()
        or _is_adverb(text[start])
        or text[start] in COORDINATORS | {"so"}
    ):
        start += 1
    text = text[start:]
    if not text or starts_with_subject(text):
        return bool(text)
    leads_with_clause = text[0] in SUBORDINATORS or text[0] == "as"
    if not (leads_with_clause or text[0] in _PREPOSITIONS or text[0].endswith("ing")):
        return False
    for position, word in enumerate(text[1:_LONGEST_LEAD_IN], start=1):
        if word == ",":
            rest = text[position + 1 : position + _LONGEST_LEAD_IN]
            if rest and rest[0] not in CONJUNCTIONS and is_clause(rest):
                return True
        elif word in (";", ":") or (not leads_with_clause and word in _OPENS_A_CLAUSE - {"that"}):
            return False
        elif not leads_with_clause and starts_with_pronoun(text[position:]):
            return position > 1 and text[position - 1] != "that"
    return False


def is_sentence(text: Words) -> bool:
    """A laxer ``is_clause``, for words that are known to start where a sentence does."""
    if is_clause(text):
        return True
    text = list(dropwhile(lambda word: word in CONJUNCTIONS or _is_adverb(word), text))
    if not text or (text[0] in _NO_NOUNS and text[0] not in _LEADS_IN):
        return False
    if text[0] in _PREPOSITIONS and starts_with_subject(text[1:]):
        return True
    if "," in text[:3] and is_clause(text[text.index(",") :]):
        return True  # After a word of address or assent.
    for position, word in enumerate(text[1:_LONGEST_LEAD_IN], start=1):
        if word in _RELATIVES - {"that"} or word in SUBORDINATORS or word in ("as", ";", ":"):
            return False
        # A subordinate clause at the start must have had its own verb.
        is_free = text[0] not in SUBORDINATORS - _PREPOSITIONS or count_verbs(text[:position])
        if is_free and text[position - 1] != "that" and starts_with_pronoun(text[position:]):
            return True
    return False


def is_request(text: Words) -> bool:
    """Tell a command or thanks, which has no subject, from "Work began in May"."""
    text = list(dropwhile(lambda word: not word[-1].isalnum() or word in CONJUNCTIONS, text))
    if "please" in text:
        return True
    if len(text) < 2 or text[0] not in _COMMANDS:
        return False
    return not (text[1] == "of" or _is_finite_verb(text[1], text[0]))


def count_verbs(text: Words) -> int:
    """Count the groups of finite verbs, and the subjects that must have one."""
    count, in_group, previous = 0, False, ""
    for word in text:
        if word in SUBJECTS or (word == "you" and not previous):
            count, in_group = count + 1, True
        elif _is_finite_verb(word, previous):
            count, in_group = count + (not in_group), True
        elif not (_is_adverb(word) or word in ("not", "n't", "be", "been", "being")):
            in_group = False
        previous = word
    return count


def has_main_clause(sentence: Words) -> bool:
    """The laxest test, for a whole sentence."""
    return count_verbs(sentence) > has_fronted_clause(sentence) or is_sentence(sentence)


def has_one_verb(text: Words) -> bool:
    """Tell whether a clause that follows has only one verb to hang on."""
    for previous, word, following in zip(text, text[1:], [*text[2:], ""], strict=False):
        is_infinitive = word == "to" and following not in _STARTS_A_NOUN_PHRASE
        is_gerund = word.endswith("ing") and not (
            previous in _AUXILIARIES or previous in _ARTICLES or word.endswith("thing")
        )
        if is_infinitive or is_gerund or word in _OPENS_A_CLAUSE:
            return False
    return count_verbs(text) <= 1


def has_fronted_clause(text: Words) -> bool:
    """Look for a subordinate clause that stands where a main one would begin."""
    return any(
        (word in SUBORDINATORS or word == "as") and (previous in CONJUNCTIONS | {",", "that"})
        for previous, word in zip([",", *text], text, strict=False)
    )


def added_clauses(text: Words, joints: frozenset[str]) -> list[int]:
    """Return the places of the ``joints`` at which a clause is added to an earlier one."""
    return [
        position
        for position, word in enumerate(text)
        if word in joints
        and is_clause(text[position + 1 + (text[position + 1 : position + 2] == ["for"]) :])
        and count_verbs(text[:position])
    ]
