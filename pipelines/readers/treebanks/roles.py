"""Sentences with semantic roles: bracket columns, or Universal Propositions' head words."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from annotators.head_spans import expand_heads
from pipelines.readers.treebanks.conll import CONLLU_FIELDS, Block, conllu_sentence, read_blocks
from rlnli.data.roles import PREDICATE, Frame, Span
from rlnli.data.rows.parses import ESCAPES
from rlnli.data.tokenizer import straighten
from rlnli.errors import InputError
from rlnli.support.files import Source, plain_name

_CELL = re.compile(r"((?:\([^()*\s]+)*)\*(\)*)")
_FIRST_CONLLU_LINE = re.compile(r"(1(-[0-9]+)?|0\.1)((\t[^\t]+){5}\t|( +[^ ]+){5} +)([0-9]+|_)\s")
_SHORT_ROLE = re.compile(r"^([CR]-)?A(?=[0-9AM](-|$))")  # CoNLL-2005's A0 and AM-TMP.
# CoNLL-2012 and PropBank begin: document, part or sentence, word number, word, POS, parse bit,
# lemma, roleset.
_NUMBER_COLUMN, _WORD_COLUMN, _ROLESET_COLUMN = 2, 3, 7
_NUMBER = re.compile(r"[0-9]{1,9}(\.0)?")
_EMPTY = ("_", "-", "")

WITHOUT_PREDICATE = "role columns with no V span"
WITHOUT_COLUMN = "predicates with no role column"
NESTED = "spans inside another span"
UNANNOTATED = "sentences marked as not annotated"


class RoleSentence(NamedTuple):
    place: str
    id: str | None
    group: str | None  # The document.
    tokens: list[str]
    frames: list[Frame]


def _token(word: str) -> str:
    """Spell a treebank's word as the tokeniser would."""
    word = word[1:] if word in ("/.", "/?", "/-") else word  # OntoNotes' speech.
    return straighten(ESCAPES.get(word, word))


def _role(name: str) -> str:
    return _SHORT_ROLE.sub(r"\1ARG", name.upper())


def _bracket_spans(cells: Sequence[str], block: Block, notes: Counter[str]) -> Frame:
    spans: Frame = []
    depth = 0
    for row, cell in enumerate(cells):
        parts = _CELL.fullmatch(cell)
        if not parts:
            raise InputError(
                f"{block.place(row)}: expected a role such as (ARG0*, * or *), got '{cell:.30}'."
            )
        for name in parts[1].split("(")[1:]:
            if depth:
                notes[NESTED] += 1
            else:
                spans.append(Span(role=_role(name), start=row, end=row))
            depth += 1
        if depth:
            spans[-1]["end"] = row + 1
        depth -= len(parts[2])
        if depth < 0:
            raise InputError(f"{block.place(row)}: '{cell}' closes a span that is not open.")
    if depth:
        raise InputError(f"{block.place(spans[-1]['start'])}: this span is never closed.")
    return spans


def _count_missing(predicates: Sequence[str], n_columns: int, notes: Counter[str]) -> None:
    if (missing := sum(cell not in _EMPTY for cell in predicates) - n_columns) > 0:
        notes[WITHOUT_COLUMN] += missing


def _columns(block: Block) -> list[tuple[str, ...]]:
    rows = [re.split("[ \t]+", line) for _, line in block.lines]
    if len(set(map(len, rows))) > 1:  # Between tabs, a word may hold a space.
        tabbed = [line.split("\t") for _, line in block.lines]
        rows = tabbed if len(tabbed[0]) > 2 and len(set(map(len, tabbed))) == 1 else rows
    for row, fields in enumerate(rows):
        if len(fields) != len(rows[0]):
            raise InputError(
                f"{block.place(row)}: {len(fields)} columns, and the sentence's first line has "
                f"{len(rows[0])}. A blank line must follow each sentence."
            )
    return list(zip(*rows, strict=True))


def _are_numbers(cells: Sequence[str]) -> bool:
    return all(map(_NUMBER.fullmatch, cells))


def _first_out_of_order(numbers: Sequence[str]) -> int | None:
    steps = (float(number) - float(numbers[0]) for number in numbers)
    return next((row for row, step in enumerate(steps) if step != row), None)


def _words(columns: list[tuple[str, ...]], block: Block, *, is_ontonotes: bool) -> list[str]:
    words = columns[_WORD_COLUMN if is_ontonotes else 0]
    if is_ontonotes and (row := _first_out_of_order(columns[_NUMBER_COLUMN])):
        raise InputError(
            f"{block.place(row)}: the word numbers skip or start again. A blank line must follow "
            "each sentence."
        )
    is_numbered = len(words) > 1 and _are_numbers(words) and not _first_out_of_order(words)
    if is_numbered and not is_ontonotes:
        raise InputError(f"{block.place()}: expected the words in the first column, not numbers.")
    if len(columns) < 2 or (not is_ontonotes and _CELL.fullmatch(columns[1][0]) and "-" in words):
        raise InputError(
            f"{block.place()}: expected a word, its predicate or '-', and a column of roles for "
            "each predicate. CoNLL-2005's .props files need their words pasted in front."
        )
    if is_ontonotes and set(words) == {"[WORD]"}:
        raise InputError(f"{block.place()}: a skeleton file. Fill in its words from the treebank.")
    return list(map(_token, words))


def _of_brackets(block: Block, notes: Counter[str]) -> RoleSentence:
    columns = _columns(block)
    is_ontonotes = len(columns) > _ROLESET_COLUMN and _are_numbers(columns[_NUMBER_COLUMN])
    tokens = _words(columns, block, is_ontonotes=is_ontonotes)

    def is_brackets(column: Sequence[str]) -> bool:
        return any("*" in cell or re.fullmatch(r"\([A-Z_]+\)", cell) for cell in column)

    # Roles are the last run of bracket columns, before any coreference column. Parse bits and
    # entities are brackets too, so the run begins after the predicates' column.
    first = last = len(columns) - (is_ontonotes and not is_brackets(columns[-1]))
    floor = _ROLESET_COLUMN + 1 if is_ontonotes else 2
    while first > floor and is_brackets(columns[first - 1]):
        first -= 1
    if is_ontonotes and last < len(columns) and first < last:
        first += 1  # CoNLL-2012 has its entities right before the roles.

    if first == len(columns) and set(columns[-1]) != {"-"}:
        raise InputError(
            f"{block.place()}: expected columns of roles such as (ARG0* *) (V*), or '-' in the "
            "predicates' column of a sentence that has none."
        )

    _count_missing(columns[_ROLESET_COLUMN if is_ontonotes else first - 1], last - first, notes)
    frames = []
    for cells in columns[first:last]:
        spans = _bracket_spans(cells, block, notes)
        predicates = [span for span in spans if span["role"] == PREDICATE]
        for continuation in predicates[1:]:
            continuation["role"] = f"C-{PREDICATE}"
        if predicates:
            frames.append(spans)
        else:
            notes[WITHOUT_PREDICATE] += 1
    document = columns[0][0] if is_ontonotes else None
    return RoleSentence(block.place(), None, document, tokens, frames)


def _of_head_words(block: Block, document: str | None, notes: Counter[str]) -> RoleSentence | None:
    sentence = conllu_sentence(block)
    if sentence.comments.get("propbank") == "no-up":
        notes[UNANNOTATED] += 1
        return None
    further = sentence.further_fields
    if not further[0] or len(set(map(len, further))) > 1:
        raise InputError(
            f"{sentence.place}: after CoNLL-U's {CONLLU_FIELDS} columns, each word needs its "
            "roleset or '_', and then a role or '_' for each predicate of the sentence."
        )
    rolesets, *columns = zip(*further, strict=True)
    _count_missing(rolesets, len(columns), notes)
    frames = []
    for column in columns:
        roles = {index: _role(cell) for index, cell in enumerate(column) if cell not in _EMPTY}
        predicates = [index for index, role in roles.items() if role == PREDICATE]
        roles |= dict.fromkeys(predicates[1:], f"C-{PREDICATE}")
        if predicates:
            frames.append(expand_heads(sentence.words, roles))
        elif roles:
            notes[WITHOUT_PREDICATE] += 1
    tokens = [_token(word.text) for word in sentence.words]
    return RoleSentence(sentence.place, sentence.comments.get("sent_id"), document, tokens, frames)


def _is_conllu(block: Block) -> bool:
    return bool(_FIRST_CONLLU_LINE.match(block.lines[0][1]))


def is_role_file(path: Path) -> bool:
    return plain_name(path).suffix.lower().endswith(("conll", ".conllu"))


def read_roles(source: Source, encoding: str, notes: Counter[str]) -> Iterator[RoleSentence]:
    """Read a file in any of the layouts. ``notes`` counts what cannot be used."""
    document = None
    for block in read_blocks(source, encoding, words_first=True):
        if not _is_conllu(block):
            yield _of_brackets(block, notes)
            continue
        starts = [line.partition("=")[2].strip() for line in block.comments if "newdoc" in line[:6]]
        document = starts[0] if starts else document
        if sentence := _of_head_words(block, document, notes):
            yield sentence
