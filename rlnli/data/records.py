"""The record schemas: for pairs of texts, for single texts, and for sentences with roles."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import regex
from datasets import ClassLabel, Features, List, Value

from rlnli.data.tokenizer import MAX_TEXT_CHARACTERS, tokenize
from rlnli.errors import InputError

NO_LABEL = -1
MAX_LABELS = 1000
SIDES = ("a", "b")

# The last is Braille's empty cell, which Unicode counts as a symbol.
_INVISIBLE = regex.compile(r"[\s\p{Cc}\p{Cf}\p{Default_Ignorable_Code_Point}\u2800]*+")
_STRINGS = List(Value("string"))
_INTEGERS = List(Value("int32"))
_TEXT = {"text": Value("string"), "tokens": _STRINGS, "offsets": List(_INTEGERS)}
_FRAMES = List(List({"role": Value("string"), "start": Value("int32"), "end": Value("int32")}))
# Each is a pair of columns, such as pos_a and pos_b, and null in rows that lack it.
_ANNOTATIONS = Features(
    pos=_STRINGS,
    lemma=_STRINGS,
    ner=_STRINGS,
    dep=List({"head": Value("int32"), "relation": Value("string")}),
    tree=_INTEGERS,
    srl=_FRAMES,
)
ANNOTATIONS = {field.name: field.type for field in _ANNOTATIONS.arrow_schema}
SUPPLIED = "supplied"  # In an annotated corpus: which of a row's cells came with the data.
BALLOTS = "annotator_votes"  # Who cast which of a row's votes, where that is known.
TEACHERS = "model_votes"  # Models' probabilities, which never enter people's votes.
MASS = "vote_mass"  # The votes, with each fractional rating split between its two neighbours.
OPTIONAL_VOTES = {
    MASS: List(Value("float64")),
    BALLOTS: List({"annotator": Value("string"), "label": Value("int32")}),
    TEACHERS: List({"model": Value("string"), "probabilities": List(Value("float32"))}),
}
ROLE_FEATURES = Features(id=Value("string"), **_TEXT, srl=_FRAMES, group=Value("string"))


@dataclass(frozen=True, kw_only=True)
class Schema:
    """The texts of a task's records, and the columns by which those records are known."""

    suffixes: tuple[str, ...] = ("",)  # One for each text.
    per_text: tuple[str, ...] = ("text",)
    targets: tuple[str, ...] = ("label",)

    def named(self, column: str) -> tuple[str, ...]:
        """Return a column's name for each text, such as tokens_a and tokens_b."""
        return tuple(column + suffix for suffix in self.suffixes)

    def holds(self, features: Features) -> bool:
        """Tell records from rows that have yet to be read."""
        columns = {name for column in self.per_text for name in self.named(column)}
        has_classes = "label" not in self.targets or bool(class_names(features))
        return has_classes and columns.union(self.targets) <= set(features)


PAIRS = Schema(suffixes=tuple(f"_{side}" for side in SIDES), per_text=("text", "tokens"))
TEXTS = Schema(per_text=("text", "tokens"), targets=("label", "votes"))


def schema_of(columns: Collection[str]) -> Schema:
    """Tell records of pairs from those of single texts, even by a few of their columns."""
    return PAIRS if "text_a" in columns or "tokens_a" in columns else TEXTS


def per_text(records: pa.Table, column: str) -> tuple[str, ...]:
    """Name a column for each text of the records: tokens_a and tokens_b, or tokens alone."""
    return schema_of(records.column_names).named(column)


def class_names(features: Features) -> list[str]:
    return list(getattr(features.get("label"), "names", ()))


def pair_features(
    labels: Sequence[str], annotations: Collection[str] = (), schema: Schema = PAIRS
) -> Features:
    kinds = _TEXT | {name: kind for name, kind in _ANNOTATIONS.items() if name in annotations}
    return Features(
        {"id": Value("string")}
        | {column: kind for name, kind in kinds.items() for column in schema.named(name)}
        | {"label": ClassLabel(names=list(labels)), "votes": _INTEGERS, "group": Value("string")}
    )


def annotated_features(features: Features, annotations: Collection[str]) -> Features:
    schema = schema_of(features)
    added = {column: _ANNOTATIONS[name] for name in annotations for column in schema.named(name)}
    return Features({**features, **added, SUPPLIED: _STRINGS})


def check_text(text: object, place: str) -> str:
    if not isinstance(text, str):
        raise InputError(f"{place}: expected text, got {text!r:.60}.")
    if len(text) > MAX_TEXT_CHARACTERS:
        raise InputError(
            f"{place}: a text of {len(text):,} characters; the limit is {MAX_TEXT_CHARACTERS:,}."
        )
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise InputError(f"{place}: the text holds half of a Unicode surrogate pair.") from error
    return text


def is_blank_text(text: str) -> bool:
    """Say whether a text is empty, or has only spaces and invisible characters."""
    return _INVISIBLE.fullmatch(text) is not None


def why_blank(first: str, second: str, names: Sequence[str] = ("first text", "second text")) -> str:
    """Return the reason that a pair gets no answer, or "" if it gets one."""
    blank = [name for name, text in zip(names, (first, second), strict=True) if is_blank_text(text)]
    if len(blank) == 2:
        return "both texts are blank"
    return f"the {blank[0]} is blank" if blank else ""


def blank_reasons(records: pa.Table) -> list[str]:
    texts = [records[name].to_pylist() for name in per_text(records, "text")]
    if len(texts) == 1:
        return ["the text is blank" if is_blank_text(text) else "" for text in texts[0]]
    return list(map(why_blank, *texts))


def checked_pairs(pairs: Iterable[Sequence[str]], parts: str) -> Iterator[tuple[str, str]]:
    """Check a Python caller's input, whose items should be ``(parts)``."""
    for number, pair in enumerate(pairs, start=1):
        if isinstance(pair, str | dict) or not hasattr(pair, "__len__") or len(pair) != 2:
            raise InputError(f"Item {number} is not a pair. Pass a list such as [({parts})].")
        first, second = (check_text(text, f"Pair {number}") for text in pair)
        yield first, second


def text_table(rows: Sequence[Sequence[str]], schema: Schema) -> pa.Table:
    """Tokenise rows that each begin with the schema's texts."""
    columns = {}
    for at, suffix in enumerate(schema.suffixes):
        texts = [row[at] for row in rows]
        columns[f"text{suffix}"] = pa.array(texts, pa.string())
        columns[f"tokens{suffix}"] = pa.array(
            [tokenize(text)[0] for text in texts], pa.list_(pa.string())
        )
    return pa.table(columns)


def pair_table(pairs: Iterable[Sequence[str]]) -> pa.Table:
    return text_table(list(checked_pairs(pairs, "premise, hypothesis")), PAIRS)


def single_table(texts: Iterable[object]) -> pa.Table:
    rows = []
    for number, text in enumerate(texts, start=1):
        if isinstance(text, list | tuple):
            raise InputError(f"Item {number} is not one text, and the model reads single texts.")
        rows.append([check_text(text, f"Text {number}")])
    return text_table(rows, TEXTS)


def text_columns(text: str, side: str) -> dict[str, Any]:
    """Return one side of a record, tokenised. A single text has the side ""."""
    suffix, (tokens, offsets) = f"_{side}" if side else "", tokenize(text)
    return {f"text{suffix}": text, f"tokens{suffix}": tokens, f"offsets{suffix}": offsets}
