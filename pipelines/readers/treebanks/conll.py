"""Files with a word a line and a blank line after each sentence, CoNLL-U among them."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from annotators.syntax import ROOT, Word, dependents, subtree
from rlnli.errors import InputError
from rlnli.support.files import Source, read_lines

CONLLU_FIELDS = 10
MAX_SENTENCE_WORDS = 10_000
FIRST_CONLLU_WORD = re.compile(r"^1(?:\t[^\t\n]+){5}\t(?:[0-9]+|_)(?:\t[^\t\n]+){3}", re.M)
_RANGE = re.compile(r"([0-9]{1,9})-([0-9]{1,9})")
_EMPTY_NODE = re.compile(r"[0-9]+\.[0-9]+")
_NUMBER = re.compile(r"[0-9]{1,9}")


class Block(NamedTuple):
    source: Source
    comments: list[str]  # Without their "#".
    lines: list[tuple[int, str]]  # With their numbers.

    def place(self, row: int = 0) -> str:
        return f"{self.source}, line {self.lines[row][0]}"


class Sentence(NamedTuple):
    place: str
    comments: dict[str, str]  # "# newdoc id = x" is {"newdoc id": "x"}; "# newpar" has "".
    words: list[Word]
    further_fields: list[list[str]]  # Of each word, past CoNLL-U's ten.


def _is_word_line(line: str) -> bool:
    """A word may start with "#". Its line then ends in a role cell or a dash."""
    is_field = re.match(r"# ?[\w :-]+ = ", line)
    return not is_field and bool(re.fullmatch(r"#\S*(\s.*\*\)*|(\s.*)?\s-)", line))


def read_blocks(source: Source, encoding: str, *, words_first: bool) -> Iterator[Block]:
    """``words_first`` says that a line may begin with its word, as in CoNLL-2005."""
    block = Block(source, [], [])
    for number, line in enumerate(chain(read_lines(source, encoding), [""]), start=1):
        line = line.strip(" \t\n")
        if not line and block.lines:
            yield block
            block = Block(source, [], [])
        elif line.startswith("#") and not (words_first and _is_word_line(line)):
            block.comments.append(line[1:].strip())
        elif line:
            block.lines.append((number, line))
            if len(block.lines) > MAX_SENTENCE_WORDS:
                raise InputError(
                    f"{block.place()}: a sentence of over {MAX_SENTENCE_WORDS:,} lines. "
                    "A blank line must follow each sentence."
                )


def conllu_sentence(block: Block) -> Sentence:
    """Read the basic tree. Range lines (3-4) and empty nodes (5.1) are not words."""
    words: list[Word] = []
    further_fields = []
    token_end, space_after_token = 0, True  # Of the last multi-word token.
    for row, (_, line) in enumerate(block.lines):
        fields = line.split("\t") if "\t" in line else line.split()
        if len(fields) < CONLLU_FIELDS:
            raise InputError(
                f"{block.place(row)}: CoNLL-U has {CONLLU_FIELDS} fields with tabs between them, "
                f"and this line has {len(fields)}."
            )
        number, text, lemma, upos, xpos, features, head, relation, _, notes = fields[:CONLLU_FIELDS]
        space_after = "SpaceAfter=No" not in notes.split("|")
        if span := _RANGE.fullmatch(number):
            token_end, space_after_token = int(span[2]), space_after
            continue
        if _EMPTY_NODE.fullmatch(number):
            continue
        if number != str(len(words) + 1):
            raise InputError(
                f"{block.place(row)}: expected word {len(words) + 1}, got '{number:.20}'. "
                "Words count from 1, and a blank line follows each sentence."
            )
        if not text.strip() or not _NUMBER.fullmatch(head):
            raise InputError(f"{block.place(row)}: a word needs its text and its head's number.")
        if int(number) <= token_end:
            space_after = int(number) == token_end and space_after_token
        features = "" if features == "_" else features
        words.append(Word(text, lemma, upos, xpos, features, int(head) - 1, relation, space_after))
        further_fields.append(fields[CONLLU_FIELDS:])
    _require_tree(words, block.place())
    pairs = (comment.partition("=") for comment in block.comments)
    comments = {key.strip(): value.strip() for key, _, value in pairs}
    return Sentence(block.place(), comments, words, further_fields)


def _require_tree(words: list[Word], place: str) -> None:
    if all(word.head < len(words) for word in words):
        children = dependents(words)
        roots = [index for index, word in enumerate(words) if word.head == ROOT]
        if roots and sum(len(subtree(root, children)) for root in roots) == len(words):
            return
    raise InputError(f"{place}: the heads of this sentence do not form a tree.")


def read_conllu(source: Source, encoding: str = "utf-8") -> Iterator[Sentence]:
    return map(conllu_sentence, read_blocks(source, encoding, words_first=False))
