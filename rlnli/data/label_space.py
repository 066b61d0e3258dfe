"""The labels that a corpus or a model has, and every way in which one may be written."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from rlnli.errors import InputError
from rlnli.support.wording import option

POSITIVE = 1  # The index of a binary space's positive label.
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


def list_labels(names: Sequence[str]) -> str:
    return ", ".join([*names[:30], "..."] if len(names) > 30 else names)


@dataclass(frozen=True)
class LabelSpace:
    names: tuple[str, ...]  # If binary, the negative label and then the positive one.
    kind: Literal["nominal", "binary"] = "nominal"
    synonyms: tuple[tuple[str, str], ...] = ()  # Of a binary space's two names.

    @property
    def is_binary(self) -> bool:
        return self.kind == "binary"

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

    def index(self, name: str, place: str, advice: str | None = None) -> int:
        """Return the index of a name that ``spelling`` gave, or refuse the row at ``place``."""
        if name in self.indices:
            return self.indices[name]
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
