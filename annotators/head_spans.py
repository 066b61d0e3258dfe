"""Spans for roles that are marked on head words, as Universal Propositions marks them."""

from collections.abc import Mapping, Sequence

from annotators.syntax import ROOT, Word, dependents, subtree
from rlnli.data.roles import PREDICATE, Frame, Span

# Dependents that belong to a clause, not to the phrase of the word that heads it.
_OF_THE_CLAUSE = frozenset(
    "nsubj csubj expl cop aux mark advcl parataxis discourse vocative dislocated".split()  # noqa: SIM905
)
_ONE_WORD_ROLES = frozenset([PREDICATE, "C-V", "ARGM-LVB", "ARGM-MOD", "ARGM-PRR"])
_BRACKETS = {"(": ")", "[": "]", '"': '"'}


def _relation(word: Word) -> str:
    return word.relation.partition(":")[0]


def _ancestors(index: int, words: Sequence[Word]) -> list[int]:
    path = [index]
    while words[path[-1]].head != ROOT:
        path.append(words[path[-1]].head)
    return path


def _phrase(head: int, predicate: int, words: Sequence[Word], below: list[list[int]]) -> set[int]:
    """Return the words that an argument's head stands for."""
    path = _ancestors(predicate, words)
    if head not in path:
        return subtree(head, below)
    # The head governs the predicate, as a noun does its relative clause and an adjective its
    # copula. Only its own phrase is the argument.
    branch = path[path.index(head) - 1]
    is_copula = _relation(words[branch]) in ("cop", "aux")
    has_copula = any(_relation(words[child]) == "cop" for child in below[head])
    left_out = {"cc", *(_OF_THE_CLAUSE if has_copula else ()), *(() if is_copula else ("case",))}
    phrase = {head}
    for child in below[head]:
        is_clause = any(_relation(words[index]) in _OF_THE_CLAUSE for index in below[child])
        relation = _relation(words[child])
        joins_another = relation == "conj" and (is_clause or words[child].upos == "VERB")
        if child != branch and relation not in left_out and not joins_another:
            phrase |= subtree(child, below)
    return phrase


def _trimmed(start: int, end: int, head: int, words: Sequence[Word]) -> tuple[int, int]:
    """Drop punctuation and a conjunction from the ends, but for a bracket that pairs up inside."""
    while start < head and words[start].relation in ("punct", "cc"):
        if _BRACKETS.get(words[start].text) in [word.text for word in words[start + 1 : end - 1]]:
            break
        start += 1
    while end - 1 > head and _relation(words[end - 1]) == "punct":
        if words[end - 1].text in [_BRACKETS.get(word.text) for word in words[start : end - 1]]:
            break
        end -= 1
    return start, end


def expand_heads(words: Sequence[Word], roles: Mapping[int, str]) -> Frame:
    """Grow each head word into the unbroken stretch of its phrase that no other argument holds.

    Args:
        roles: by the position of their head word. Exactly one is V.
    """
    predicate = next(index for index, role in roles.items() if role == PREDICATE)
    below = dependents(words)
    taken = set(roles)
    spans: Frame = []
    # Lower arguments first: what they take is cut out of the phrases above them.
    for head in sorted(roles, key=lambda index: -len(_ancestors(index, words))):
        start, end = head, head + 1
        if roles[head] not in _ONE_WORD_ROLES:
            free = _phrase(head, predicate, words, below) - taken
            while start - 1 in free:
                start -= 1
            while end in free:
                end += 1
            start, end = _trimmed(start, end, head, words)
        taken.update(range(start, end))
        spans.append(Span(role=roles[head], start=start, end=end))
    return _joined(sorted(spans, key=lambda span: span["start"]))


def _joined(spans: Frame) -> Frame:
    """A numbered role with two heads, as in "let [me] [know]", is one span where they meet."""
    joined: Frame = []
    for span in spans:
        meets = joined and (joined[-1]["role"], joined[-1]["end"]) == (span["role"], span["start"])
        if meets and span["role"][-1].isdigit():
            joined[-1]["end"] = span["end"]
        else:
            joined.append(span)
    return joined
