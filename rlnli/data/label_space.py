"""The labels that a corpus or a model has, and every way in which one may be written."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Literal, Self

from rlnli.errors import InputError
from rlnli.support.wording import option

POSITIVE = 1  # The index of a binary space's positive label.
ORDINAL, NOMINAL = "ordinal", "nominal"  # The kinds of scale that a user can name.
NLI_ALIASES = {
    **dict.fromkeys(("e", "entails", "entail", "entailed"), "entailment"),
    **dict.fromkeys(("c", "contradictory", "contradicts", "contradict"), "contradiction"),
    **{
        f"{negation}{joint}{word}": "not_entailment"
        for negation in ("not", "no", "non")
        for joint in "_- "
        for word in ("entailment", "entailed", "entails")
    },
    "n": "neutral",
}
_NO_AND_YES = (("0", "1"), ("false", "true"), ("no", "yes"))
_WHOLE_NUMBER = re.compile(r"([-+\u2212]?)(\d+)(?:[.,]0*)?")
_SCIENTIFIC = re.compile(r"-?\d(\.\d+)?e\+0\d")
_RATING = re.compile(r"[-+\u2212]?(\d{1,12}([.,]\d*)?|[.,]\d+)(e-\d+|e\+?0?[0-2])?")
_GRAIN = 2**-40  # Sums of its multiples are exact, so a split vote still counts as one.


def is_inference(labels: Sequence[str]) -> bool:
    names = {NLI_ALIASES.get(name.lower(), name.lower()) for name in labels}
    return "entailment" in names and names <= {*NLI_ALIASES.values()}


def spelling(value: object) -> str:
    """Return the form that labels are compared in: lower case, single spaces, ``1.0`` as ``1``."""
    text = "" if value is None or value != value else " ".join(str(value).lower().split())
    text = unicodedata.normalize("NFC", text)
    if _SCIENTIFIC.fullmatch(text) and float(text).is_integer():  # As numpy saves numbers.
        return str(int(float(text)))
    number = _WHOLE_NUMBER.fullmatch(text)
    if number is None:
        return text
    return number[2] if number[1] in ("", "+") else f"-{number[2]}"


def rating(name: str) -> float | None:
    """Return the number that a ``spelling`` is, such as -2, 3.5 or 3,5."""
    if not _RATING.fullmatch(name):
        return None
    return float(name.replace(",", ".").replace("\u2212", "-"))


def list_labels(names: Sequence[str]) -> str:
    return ", ".join([*names[:30], "..."] if len(names) > 30 else names)


@dataclass(frozen=True)
class LabelSpace:
    names: tuple[str, ...]  # If binary, the negative label and then the positive one.
    kind: Literal["nominal", "binary", "ordered"] = "nominal"
    synonyms: tuple[tuple[str, str], ...] = ()  # Of a binary space's two names.

    @classmethod
    def ordered(cls, names: Sequence[str]) -> Self:
        """Numbers take their own order, and words keep the one that they are given in."""
        values = [value for name in names if (value := rating(spelling(name))) is not None]
        if len(values) == len(names):
            names = [name for _, name in sorted(zip(values, names, strict=True))]
        return cls(tuple(names), "ordered")

    @property
    def is_binary(self) -> bool:
        return self.kind == "binary"

    @property
    def is_ordered(self) -> bool:
        return self.kind == "ordered"

    @cached_property
    def _numbers(self) -> tuple[float, ...]:
        """The rising numbers that a scale's names start with, as in 3, 3+ or "3 stars"."""
        starts = [_RATING.match(spelling(name)) for name in self.names if self.is_ordered]
        values = [value for start in starts if start and (value := rating(start[0])) is not None]
        is_rising = len(values) == len(self.names) and all(a < b for a, b in pairwise(values))
        return tuple(values) if is_rising else ()

    @property
    def points(self) -> tuple[float, ...]:
        """Each label's value on an ordered scale, where words count from 1. Else nothing."""
        if not self.is_ordered:
            return ()
        return self._numbers or tuple(map(float, range(1, len(self.names) + 1)))

    @property
    def declared(self) -> tuple[str, ...]:
        """What is a label even if it looks like none, as -1 does between two points."""
        return (*self.names, "-1") if self._neighbours("-1") else self.names

    @cached_property
    def indices(self) -> dict[str, int]:
        """Every ``spelling`` of each label, with its index."""
        if self.is_binary:
            return {
                name.replace("_", joint): index
                for names in (self.names, *self.synonyms, *_NO_AND_YES)
                for index, name in enumerate(names)
                for joint in "_ -"
            }
        indices = {spelling(name): index for index, name in enumerate(self.names)}
        aliases = {alias: indices[name] for alias, name in NLI_ALIASES.items() if name in indices}
        return aliases | indices

    def find(self, label: object) -> int | None:
        return self.indices.get(spelling(label))

    def _neighbours(self, name: str) -> dict[int, float]:
        """Split a rating between the points on either side, so that their mean is the rating."""
        points = self._numbers
        if not points or (value := rating(name)) is None or not points[0] <= value <= points[-1]:
            return {}
        above = min(bisect_right(points, value), len(points) - 1)
        share = (value - points[above - 1]) / (points[above] - points[above - 1])
        share = round(share / _GRAIN) * _GRAIN
        return {above: share, above - 1: 1 - share}

    def mass(self, name: str, place: str, advice: str | None = None) -> dict[int, float]:
        """Return what a vote gives to each label, by index. Only a scale splits a vote."""
        between = {} if name in self.indices else self._neighbours(name)
        return between or {self.index(name, place, advice): 1.0}

    def index(self, name: str, place: str, advice: str | None = None) -> int:
        """Return the index of a name that ``spelling`` gave, or refuse the row at ``place``.

        A rating between two points of a scale gets the nearer one.
        """
        if name in self.indices:
            return self.indices[name]
        if between := self._neighbours(name):
            return max(between, key=between.__getitem__)
        if advice is None:
            mend = f"Mend it, or see {option('label_map')}"
            advice = (
                f"0 and 1 stand for them. {mend} and {option('ignore_label')}."
                if self.is_binary
                else f"{mend}, {option('ignore_label')} and {option('labels')}."
            )
        allowed = list_labels(self.names)
        raise InputError(
            f"{place}: unknown label {name[:60]!r}. The labels are: {allowed}. {advice}".strip()
        )


PARAPHRASES = LabelSpace(
    ("not_paraphrase", "paraphrase"),
    "binary",
    (("not_duplicate", "duplicate"), ("not_equivalent", "equivalent")),
)
RELEVANCE = LabelSpace(
    ("irrelevant", "relevant"), "binary", (("wrong", "right"), ("incorrect", "correct"))
)
BINARY_SPACES = (PARAPHRASES, RELEVANCE)
