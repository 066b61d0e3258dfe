"""Marker pairs from Universal Dependencies v2 trees, after DisSent (Nie et al., ACL 2019)."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from annotators.markers.lexicon import (
    COORDINATORS,
    INSIDE_MARKERS,
    PARTNERS,
    WIDE_MARKERS,
    Lexicon,
    Mention,
    words,
)
from annotators.markers.pairs import TOKEN, MarkerPair, SideFilter
from annotators.syntax import ROOT, Word, dependents, subtree
from rlnli.data.tokenizer import straighten

# None stands for a sentence that has no tree.
Paragraph = Sequence[Sequence[Word] | None]


class _Pattern(NamedTuple):
    to_clause: frozenset[str]  # How the marker hangs on the head of its clause.
    to_other: frozenset[str]  # How that head hangs on the head of the other clause.
    follows: bool  # The marker opens its clause, which comes second or is the next sentence.


_SUBORDINATOR = _Pattern(words("mark"), words("advcl"), follows=False)
_WH_SUBORDINATOR = _Pattern(words("mark advmod"), words("advcl"), follows=False)
_COORDINATOR = _Pattern(words("cc"), words("conj"), follows=True)
_ADVERBIAL = _Pattern(words("advmod obl discourse advcl"), words("parataxis dep conj"), True)
_ANY_MARKER = (_SUBORDINATOR, _COORDINATOR, _ADVERBIAL)
_PATTERNS = {
    **dict.fromkeys(("because", "although", "if", "before"), (_SUBORDINATOR,)),
    # Treebank releases differ on these.
    **dict.fromkeys(("when", "whenever", "where", "wherever"), (_WH_SUBORDINATOR,)),
    "but": (_COORDINATOR,),
    "so": (_Pattern(words("mark advmod cc"), words("advcl parataxis conj"), follows=True),),
    "still": (_Pattern(words("advmod"), words("parataxis dep"), follows=True),),
}
_SUBJECTS = words("nsubj csubj expl")
_FINITE_TAGS = words("VBD VBP VBZ MD")


class _Match(NamedTuple):
    is_inside: bool  # Such a marker is the last resort.
    depth: int
    start: int
    marker: str
    rule: str
    first: str
    second: str


def _spaced(word: Word) -> str:
    return f"{word.text} " if word.space_after else word.text


def sentence_text(sentence: Sequence[Word]) -> str:
    return "".join(_spaced(word) for word in sentence).rstrip()


class _Tree:
    def __init__(self, sentence: Sequence[Word]) -> None:
        self.words = sentence
        self.children = dependents(sentence)
        self.root = next(index for index, word in enumerate(sentence) if word.head == ROOT)

    def relation(self, index: int) -> str:
        """Leave out subtypes, except that a relative clause is no adverbial one."""
        relation = self.words[index].relation.lower()
        return "acl" if relation.endswith(":relcl") else relation.partition(":")[0]

    def below(self, head: int, relations: Collection[str]) -> list[int]:
        return [child for child in self.children[head] if self.relation(child) in relations]

    def is_punctuation(self, index: int) -> bool:
        return not any(map(str.isalnum, self.words[index].text))

    def depth(self, index: int) -> int:
        steps = 0
        while (index := self.words[index].head) != ROOT:
            steps += 1
        return steps

    def is_clause(self, head: int) -> bool:
        """A head need not be a verb: "she is happy" hangs on the adjective."""
        verbs = (self.words[index] for index in (head, *self.below(head, ("aux", "cop"))))
        is_finite = any("VerbForm=Fin" in v.features or v.xpos in _FINITE_TAGS for v in verbs)
        return is_finite and bool(self.below(head, _SUBJECTS))

    def span(self, mention: Mention) -> range:
        """Return the words that a mention covers, or none if it cuts through one."""
        starts, ends, offset = {}, {}, 0
        for index, word in enumerate(self.words):
            starts[offset], ends[offset + len(word.text)] = index, index + 1
            offset += len(word.text) + word.space_after
        return range(starts.get(mention.start, len(self.words)), ends.get(mention.end, 0))

    def opens(self, span: range, head: int) -> bool:
        return all(
            self.is_punctuation(index) or self.words[index].text.lower() in COORDINATORS
            for index in subtree(head, self.children)
            if index < span.start
        )

    def side(self, head: int, without: Collection[int] = ()) -> str:
        """Return a clause's text, less the opening conjunctions that tie it to something else."""
        kept = subtree(head, self.children).difference(without)
        for link in self.below(head, ("cc", "mark")):
            if all(index >= link or self.is_punctuation(index) for index in kept):
                kept -= subtree(link, self.children)
        text, last = "", None
        for index in sorted(kept):
            word = self.words[index]
            if last is not None and index != last + 1:
                # A comma beside the gap would show that something was cut out there.
                if word.text == ",":
                    continue
                text = text.rstrip(", ") + ("" if self.is_punctuation(index) else " ")
            text, last = text + _spaced(word), index
        return straighten(text)

    def partners(self, head: int, marker: str) -> list[int]:
        return [
            index
            for index in self.below(head, ("advmod", "cc"))
            if index < head
            and self.words[index].text.lower() in PARTNERS.get(marker, ())
            and self.words[index - 1].text.lower() not in ("not", "n't")
        ]


def _attachment(tree: _Tree, span: range) -> int | None:
    """Return the word by which a marker hangs on its clause, unless it has dependents."""
    tops = [index for index in span if tree.words[index].head not in span]
    if not tops or tree.words[tops[-1]].head == ROOT:
        return None
    # In "as soon as he came" the clause itself hangs on a word of the marker.
    allowed = (*span, tree.words[tops[-1]].head)
    below = (child for index in span for child in tree.children[index])
    is_bare = all(child in allowed or tree.is_punctuation(child) for child in below)
    return tops[-1] if is_bare else None


def _match(tree: _Tree, mention: Mention, previous: Sequence[Word] | None) -> _Match | None:
    span = tree.span(mention)
    top = _attachment(tree, span)
    if top is None:
        return None
    patterns = _PATTERNS.get(mention.marker, _ANY_MARKER)
    pattern = next((p for p in patterns if tree.relation(top) in p.to_clause), None)
    head = tree.words[top].head
    if not pattern or not tree.is_clause(head):
        return None
    is_inside = pattern.follows and not tree.opens(span, head)
    if is_inside and not (mention.marker in INSIDE_MARKERS and top < head == tree.root):
        return None
    other = tree.words[head].head
    while other in span:
        other = tree.words[other].head
    if other == ROOT:
        # A lone "If ..." is a fragment more often than an answer to the sentence before.
        before = _Tree(previous) if previous and pattern.follows else None
        if before is None or head != tree.root or not before.is_clause(before.root):
            return None
        rule, first = "across", before.side(before.root)
    else:
        is_linked = tree.relation(head) in pattern.to_other and tree.is_clause(other)
        if not is_linked or (pattern.follows and head < other):
            return None
        without = {*span, *subtree(head, tree.children), *tree.partners(other, mention.marker)}
        rule, first = "fronted" if head < other else "trailing", tree.side(other, without)
    second = tree.side(head, span)
    return _Match(is_inside, tree.depth(head), span.start, mention.marker, rule, first, second)


class TreeMiner:
    def __init__(self, markers: Sequence[str] = WIDE_MARKERS, *, min_tokens: int = 5) -> None:
        self._lexicon = Lexicon(markers)
        self._filter = SideFilter(min_tokens)

    def mine(self, document: Sequence[Paragraph]) -> Iterator[MarkerPair]:
        """Yield at most one pair per sentence: the match nearest the root, then the leftmost."""
        for paragraph_number, paragraph in enumerate(document):
            for number, sentence in enumerate(paragraph):
                previous = paragraph[number - 1] if number else None
                for match in sorted(self._matches(sentence or (), previous)):
                    if sides := self._filter.sides(match.first, match.second, match.marker):
                        if match.marker in self._lexicon.wanted:
                            yield MarkerPair(
                                *sides, match.marker, match.rule, paragraph_number, number
                            )
                        break

    def _matches(self, sentence: Sequence[Word], previous: Sequence[Word] | None) -> list[_Match]:
        mentions = list(self._lexicon.mentions(straighten(sentence_text(sentence))))
        if not mentions:
            return []
        tree = _Tree(sentence)
        return [match for mention in mentions if (match := _match(tree, mention, previous))]

    def needed(self, paragraph: Sequence[str]) -> set[int]:
        """Return which of a paragraph's sentences need a tree, judging by their text alone."""
        needed = set()
        for number, text in enumerate(map(straighten, paragraph)):
            mentions = list(self._lexicon.mentions(text))
            opening = [m for m in mentions if _only_coordinators(text[: m.start])]
            looks_back = [m for m in opening if number and _can(m.marker, follow=True)]
            looks_back += [m for m in mentions if number and m.marker in INSIDE_MARKERS]
            is_long = len(TOKEN.findall(text)) > 2 * self._filter.min_tokens
            inside = [m for m in mentions if m not in opening or _can(m.marker, follow=False)]
            if any(m.marker in self._lexicon.wanted for m in looks_back + inside * is_long):
                # A rival that looks back can take the sentence, so it needs its tree as well.
                needed |= {number, number - bool(looks_back)}
        return needed


def _only_coordinators(text: str) -> bool:
    return COORDINATORS.issuperset(re.findall(r"[^\W_]+", text.lower()))


def _can(marker: str, *, follow: bool) -> bool:
    return any(pattern.follows == follow for pattern in _PATTERNS.get(marker, _ANY_MARKER))
