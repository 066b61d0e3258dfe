"""Label names: how they are spelt, which ones a corpus has, and which one a row's votes pick."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence, Set
from difflib import SequenceMatcher

from rlnli.data.pair_tasks import NLI_ALIASES, PairTask, label_indices
from rlnli.data.records import MAX_LABELS
from rlnli.errors import InputError

logger = logging.getLogger(__name__)

NLI_LABELS = ("entailment", "neutral", "contradiction")
_TWO_WAY_LABELS = ("entailment", "not_entailment")
SCITAIL_LABELS = ("entailment", "neutral")
NONE = "-"
EMPTY = ("", "na", "n/a", "nan", "null")
_UNSURE = ("unsure", "not sure", "unknown", "don't know", "can't tell", "skip", "skipped", "?")
_WHOLE_NUMBER = re.compile(r"(-?\d+)(?:[.,]0*)?")
_SCIENTIFIC = re.compile(r"-?\d(\.\d+)?e\+0\d")


def spelling(value: object) -> str:
    """Return the form that labels are compared in: lower case, single spaces, ``1.0`` as ``1``."""
    text = "" if value is None or value != value else " ".join(str(value).lower().split())
    text = unicodedata.normalize("NFC", text)
    if _SCIENTIFIC.fullmatch(text) and float(text).is_integer():  # As numpy saves numbers.
        return str(int(float(text)))
    number = _WHOLE_NUMBER.fullmatch(text)
    return number[1] if number else text


def list_labels(names: Sequence[str]) -> str:
    return ", ".join(names[:30]) + ", ..." * (len(names) > 30)


class LabelRules:
    """The user's ``--label-map`` and ``--ignore-label``."""

    def __init__(self, renames: Iterable[str] = (), ignored: Iterable[str] = ()) -> None:
        self._renames = {}
        for rename in renames:
            # "0=a,1=b" is two renames; "yes, mostly=yes" is one.
            for part in rename.split(",") if rename.count("=") > 1 else [rename]:
                old, equals, new = part.rpartition("=")
                if not equals or not new.strip():
                    raise InputError(f"--label-map takes OLD=NEW, not '{part}'.")
                self._renames[spelling(old)] = spelling(new)
        self._ignored = {spelling(name) for name in ignored}
        self._declared: set[str] = set()
        self.unused = {*self._renames, *self._ignored}

    def declare(self, labels: Iterable[str]) -> None:
        """Say that these are labels, even if they look like blanks."""
        self._declared = {spelling(label) for label in labels}

    def is_known_label(self, name: str) -> bool:
        return (
            NLI_ALIASES.get(name, name) in {*NLI_LABELS, *_TWO_WAY_LABELS} or name in self._declared
        )

    def mentions(self, name: str) -> bool:
        return name in self._renames or name in self._ignored

    def _rule_for(self, name: str, rules: Container[str]) -> str | None:
        rule = next((key for key in (name, NLI_ALIASES.get(name)) if key in rules), None)
        self.unused.discard(rule or "")
        return rule

    def name(self, value: object) -> str | None:
        """Return a label's name, "" for an empty cell, "-" for no label and None if ignored."""
        written = spelling(value)
        rule = self._rule_for(written, self._renames)
        name = written if rule is None else self._renames[rule]
        if self._rule_for(written, self._ignored) or self._rule_for(name, self._ignored):
            return None
        if name in self._declared:
            return name
        return "" if name in EMPTY else NONE if name in (NONE, "-1") else name


class LabelSet:
    def __init__(self, names: Sequence[str], advice: str, task: PairTask = "nli") -> None:
        self.names, self._advice = list(names), advice
        indices = {spelling(name): index for index, name in enumerate(names)}
        aliases = {alias: indices[name] for alias, name in NLI_ALIASES.items() if name in indices}
        self._indices = label_indices(task) | aliases | indices

    def __contains__(self, name: str) -> bool:
        return name in self._indices

    def index(self, name: str, place: str) -> int:
        if name not in self._indices:
            allowed = list_labels(self.names)
            raise InputError(
                f"{place}: unknown label {name[:60]!r}. The labels are: {allowed}. {self._advice}"
            )
        return self._indices[name]


def plurality(votes: Sequence[int]) -> int | None:
    """Return the label with the most votes, or None for a tie or no votes."""
    most = max(votes)
    return votes.index(most) if most and votes.count(most) == 1 else None


def _looks_mistyped(name: str, other: str) -> bool:
    """Take "entailmnet" for "entailment", but not "disagree" for "agree" or "v1" for "v2"."""
    if abs(len(name) - len(other)) > 1 or min(len(name), len(other)) < 5:
        return False
    same_numbers = re.findall(r"\d+", name) == re.findall(r"\d+", other)
    same_head = re.split("[ _-]", name)[0] == re.split("[ _-]", other)[0]
    return same_numbers and not same_head and SequenceMatcher(None, name, other).ratio() >= 0.8


def is_scitail(names: Set[str], parses: Set[str]) -> bool:
    """Tell SciTail, which has two labels, from three-way rows that happen to lack contradiction.

    Its tsv_format has a spelling of its own, and its snli_format lacks one of SNLI's parses.
    """
    if parses == {"parse_a", "parse_b", "binary_parse_a"}:
        return {NLI_ALIASES.get(name, name) for name in names} == set(SCITAIL_LABELS)
    return names == {"entails", "neutral"}


def require_few_labels(first_places: Mapping[str, str]) -> None:
    if len(first_places) > MAX_LABELS:
        raise InputError(
            f"{list(first_places.values())[MAX_LABELS]}: over {MAX_LABELS:,} different labels so "
            "far. Is --label the right column?"
        )


def infer_labels(counts: Counter[str], first_places: Mapping[str, str]) -> list[str]:
    """Choose the label set of a corpus from how often training rows use each name.

    A name left out here is then refused, with its file and line, by ``LabelSet.index``.
    """
    names = {NLI_ALIASES.get(name, name) for name in counts}
    in_full = {NLI_ALIASES.get(name, name) for name in counts if len(name) > 1}
    if "not_entailment" in names and not names & {"neutral", "contradiction"}:
        return list(_TWO_WAY_LABELS)
    if names and (names <= set(NLI_LABELS) or len(in_full & set(NLI_LABELS)) >= 2):
        return list(NLI_LABELS)
    if any(_looks_mistyped(name, label) for name in names - {*NLI_LABELS} for label in NLI_LABELS):
        return list(NLI_LABELS)
    require_few_labels(first_places)
    if len(counts) < 2:
        found = "".join(f"only '{name}' ({first_places[name]})" for name in counts) or "none"
        raise InputError(
            f"A corpus needs two labels or more, and the rows have {found}. Check --label or "
            "--votes. '-' and '-1' mean no label, unless --labels lists them."
        )
    labels = [
        name
        for name, count in counts.items()
        if not any(5 * count <= n and _looks_mistyped(name, other) for other, n in counts.items())
    ]
    for name in sorted(set(labels) & set(_UNSURE)):
        logger.warning("'%s' becomes a label. If it means no answer, pass --ignore-label.", name)
    if all(_WHOLE_NUMBER.fullmatch(name) for name in labels):
        logger.warning(
            "The labels are numbers, and the file does not say what they mean. They stay numbers; "
            "--label-map 0=NAME gives them names.%s",
            " For paraphrases or answers, pass --task." * (set(labels) == {"0", "1"}),
        )
        return sorted(labels, key=int)
    return sorted(labels)
