"""The shapes of sentence that can be cut at a marker without a parser.

Each aims at the sides that a dependency tree would give, so it takes only sentences whose words
leave little doubt about where each clause ends.
"""

import re
from itertools import takewhile
from typing import NamedTuple

from annotators.markers.clauses import (
    CONJUNCTIONS,
    added_clauses,
    awaits_main_verb,
    count_verbs,
    has_fronted_clause,
    has_main_clause,
    has_one_verb,
    is_clause,
    is_narrative,
    is_sentence,
    meets_main_verb,
    starts_with_noun_phrase,
    starts_with_pronoun,
    starts_with_subject,
)
from annotators.markers.lexicon import (
    BEFORE_THE_VERB,
    BETWEEN_COMMAS,
    COORDINATORS,
    PARTNERS,
    SUBORDINATORS,
    words,
)
from annotators.markers.pairs import TOKEN

_COMMA = words(",")
_BREAKS = words("; : - — – . (")
_OPEN_WITHOUT_COMMA = COORDINATORS | words("so still")
_ALSO_PREPOSITIONS = words("before after until till since")
_TAKES_A_QUESTION = words(
    "ask asks asked asking know knows knew known knowing wonder wonders wondered wondering "
    "see sees saw seen seeing tell tells told telling check checks checked checking doubt "
    "remember remembers remembered remembering decide decides decided deciding inquired "
    "day days time times moment moments year years sure care"
)
# Before a subordinator, these go with it: "mainly because", "and when", "back when".
_MODIFIES_MARKER = CONJUNCTIONS | words(
    "not all that is was back long soon perhaps mainly mostly partly largely chiefly purely simply "
    "merely solely precisely exactly especially particularly probably possibly shortly immediately "
    "ever"
)
_CONTINUES_A_CLAUSE = (CONJUNCTIONS | SUBORDINATORS | words("as that")) - {"yet"}


class Stretch(NamedTuple):
    """A run of the tokens of one text."""

    tokens: list[re.Match[str]]
    words: list[str]  # In lower case.

    @classmethod
    def of(cls, text: str) -> "Stretch":
        tokens = list(TOKEN.finditer(text))
        return cls(tokens, [token[0].lower() for token in tokens])

    def cut(self, start: int, stop: int | None = None) -> "Stretch":
        return Stretch(self.tokens[start:stop], self.words[start:stop])

    def trimmed(self) -> "Stretch":
        kept = [index for index, word in enumerate(self.words) if word[-1].isalnum()]
        return self.cut(kept[0], kept[-1] + 1) if kept else self.cut(0, 0)

    def text(self) -> str:
        return self.tokens[0].string[self.tokens[0].start() : self.tokens[-1].end()]


class Cut(NamedTuple):
    first: Stretch
    second: Stretch
    rule: str


def _last_clause(text: Stretch, joints: frozenset[str]) -> Stretch:
    added = added_clauses(text.words, joints)
    return text.cut(added[-1] + 1).trimmed() if added else text


def _is_spliced(text: Stretch) -> bool:
    """Tell whether a bare comma joins two clauses, either of which may be the main one."""
    start = 0
    for comma in added_clauses(text.words, _COMMA):
        ends_lead_in = has_fronted_clause(text.words[start:comma])
        opens_lead_in = text.words[comma + 1] in CONJUNCTIONS | SUBORDINATORS | {"as"}
        if not ends_lead_in and not opens_lead_in:
            return True
        start = comma + 1
    return False


def _can_follow(marker: str, clause: Stretch) -> bool:
    starts = starts_with_pronoun if marker in _ALSO_PREPOSITIONS else starts_with_subject
    return starts(clause.words)


def across(marker: str, previous: Stretch, after: Stretch) -> Cut | None:
    """``A. MARKER B.``"""
    is_set_off = after.words[:1] == [","] or starts_with_noun_phrase(after.words)
    if marker not in _OPEN_WITHOUT_COMMA and not is_set_off:
        return None
    # Outside narrative, an opening "So" mostly turns to a new topic and gives no result.
    if marker == "so" and (not is_narrative(after.words) or CONJUNCTIONS & {*previous.words[:1]}):
        return None
    is_pair = has_main_clause(previous.words) and has_main_clause(after.words)
    return Cut(previous, after, "across") if is_pair else None


def inside(marker: str, previous: Stretch, before: Stretch, after: Stretch) -> Cut | None:
    """``A. B1 MARKER B2.``, as in "She also wrote plays" and "Her plays, however, failed"."""
    if before.words[-1:] == after.words[:1] == [","]:
        before, after = before.cut(0, -1), after.cut(1)
        is_sure = marker in BETWEEN_COMMAS and awaits_main_verb(before.words)
    else:
        is_sure = marker in BEFORE_THE_VERB and meets_main_verb(before.words, after.words)
    if not is_sure or not after.words or not has_main_clause(previous.words):
        return None
    return Cut(previous, Stretch.of(f"{before.text()} {after.text()}"), "across")


def coordinated(marker: str, before: Stretch, after: Stretch) -> Cut | None:
    """``A, MARKER B.``"""
    joint, first, second = before.words[-1], before.trimmed(), after.trimmed()
    if marker != "but" and joint not in _BREAKS and (joint != "," or marker == "still"):
        return None
    is_whole = is_sentence if (joint, marker) == (",", "but") else is_clause
    if not is_whole(second.words) or "not only" in " ".join(first.words):
        return None
    if added_clauses(second.words, _BREAKS | {"so"}) or _is_spliced(second) or "." in second.words:
        return None
    if added_clauses(first.words, _BREAKS):
        if joint != ",":
            return None  # In "A; B; but C" either of the two may be answered.
        first = _last_clause(first, _BREAKS)
    is_sure = is_sentence(first.words) and not _is_spliced(first)
    return Cut(first, second, "trailing") if is_sure else None


def _main_clause_start(text: list[str]) -> int | None:
    """Find where a subordinate clause that opens ``text`` gives way to the main one."""
    for position, word in enumerate(text[2:-1], start=2):
        rest = text[position + 1 :]
        if word in _BREAKS and word != "(":
            break
        if word == "," and rest[0] not in _CONTINUES_A_CLAUSE and is_clause(rest):
            # In "if B, on Monday, A" the middle part could go either way.
            is_clear = rest[0] in ("then", "yet", "still") or starts_with_subject(rest)
            return position if is_clear or "," not in rest else None
        is_start = starts_with_pronoun(rest) or (word == "then" and is_clause(rest))
        if "," not in text and is_start and word not in _CONTINUES_A_CLAUSE:
            is_clear = count_verbs(text[: position + 1]) == 1
            return position + (word != "then") if is_clear else None
    return None


def fronted(marker: str, after: Stretch) -> Cut | None:
    """``MARKER B, A.``"""
    after = after.trimmed()
    has_verb = count_verbs(list(takewhile(lambda word: word != ",", after.words)))
    is_finite = _can_follow(marker, after) or (
        has_verb and marker not in _ALSO_PREPOSITIONS and not after.words[0].endswith(("ed", "ing"))
    )
    start = _main_clause_start(after.words) if is_finite else None
    if start is None:
        return None
    first = after.cut(start).trimmed()
    if PARTNERS.get(marker, frozenset()).intersection(first.words[1:]):
        return None
    return Cut(first, after.cut(0, start), "fronted")


def trailing(marker: str, before: Stretch, after: Stretch) -> Cut | None:
    """``A MARKER B.``"""
    joint, second = before.words[-1], after.trimmed()
    if not _can_follow(marker, second) or (_BREAKS | _COMMA).intersection(second.words):
        return None
    if joint in _BREAKS or (marker, joint) == ("when", ","):
        return None  # "In May, when" starts a relative clause.
    first = _last_clause(before.trimmed(), _BREAKS | COORDINATORS)
    if marker in ("if", "when") and _TAKES_A_QUESTION.intersection(first.words[-3:]):
        return None
    is_sure = (
        is_clause(first.words)
        and has_one_verb(first.words)
        and first.words[-1] not in _MODIFIES_MARKER
        and not PARTNERS.get(marker, frozenset()).intersection(first.words[1:])
        and not added_clauses(second.words, CONJUNCTIONS | {"then"})
    )
    return Cut(first, second, "trailing") if is_sure else None


def cut_at(marker: str, before: Stretch, after: Stretch, previous: Stretch) -> Cut | None:
    """Try the one shape that the marker's kind and place allow."""
    if before.words.count("(") != before.words.count(")"):
        return None
    if opens_sentence(before):
        # "Though, it was late" is no subordinate clause.
        if marker in SUBORDINATORS and (marker, after.words[:1]) != ("though", [","]):
            return fronted(marker, after)
        return across(marker, previous, after)
    if marker not in SUBORDINATORS:
        return coordinated(marker, before, after)
    opens_clause = before.words[-1] in (";", ":") or before.words[-2:] in (
        [",", "and"],
        [";", "and"],
    )
    return fronted(marker, after) if opens_clause else trailing(marker, before, after)


def opens_sentence(before: Stretch) -> bool:
    return all(word in COORDINATORS or not word[-1].isalnum() for word in before.words)


def may_join_clauses(marker: str, before: Stretch, after: Stretch) -> bool:
    """Tell whether a marker that fits no shape might still give a pair in a tree."""
    if marker in SUBORDINATORS:
        return starts_with_subject(after.words) and "," not in after.words[:5]
    is_set_off = marker == "but" or before.words[-1] in (",", ";", "and")
    return is_set_off and is_clause(after.words)
