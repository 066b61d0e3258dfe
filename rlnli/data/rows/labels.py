"""Label names: how they are spelt, and which one a row's votes pick."""

from collections.abc import Container, Iterable, Mapping, Sequence, Set

from rlnli.data.label_space import NLI_ALIASES, NOMINAL, ORDINAL, spelling
from rlnli.data.rows.row import is_spreadsheet_error
from rlnli.errors import InputError
from rlnli.support.wording import option

NLI_LABELS = ("entailment", "neutral", "contradiction")
TWO_WAY_LABELS = ("entailment", "not_entailment")
SCITAIL_LABELS = ("entailment", "neutral")
NONE, MINUS_ONE = "-", "-1"
EMPTY = ("", "na", "n/a", "n.a.", "<na>", "nan", "null")


def _renames(written: Iterable[str]) -> dict[object, object]:
    renames: dict[object, object] = {}
    for rename in written:
        # "0=a,1=b" is two renames; "yes, mostly=yes" is one.
        for part in rename.split(",") if rename.count("=") > 1 else [rename]:
            old, equals, new = part.rpartition("=")
            if not equals or not new.strip():
                raise InputError(f"{option('label_map')} takes OLD=NEW, not '{part}'.")
            renames[old] = new
    return renames


class LabelRules:
    """The user's ``label_map``, ``ignore_label`` and ``scale``."""

    def __init__(
        self,
        renames: Mapping[object, object] | Iterable[str] = (),
        ignored: Iterable[object] = (),
        scale: str | None = None,
    ) -> None:
        if scale not in (None, ORDINAL, NOMINAL):
            raise InputError(f"{option('scale')} takes {ORDINAL} or {NOMINAL}, not '{scale}'.")
        self.scale = scale
        renames = renames if isinstance(renames, Mapping) else _renames(renames)
        self._renames = {spelling(old): spelling(new) for old, new in renames.items()}
        self._ignored = {spelling(name) for name in ignored}
        self._declared: set[str] = set()
        self.unused = {*self._renames, *self._ignored}

    @property
    def on_scale(self) -> bool:
        return self.scale == ORDINAL

    def declare(self, labels: Iterable[str]) -> None:
        """Say that these are labels, even if they look like blanks."""
        self._declared = {spelling(label) for label in labels}

    def is_known_label(self, name: str) -> bool:
        return (
            NLI_ALIASES.get(name, name) in {*NLI_LABELS, *TWO_WAY_LABELS} or name in self._declared
        )

    def gives(self, name: str) -> bool:
        """Say whether some label is renamed to this one."""
        return name in self._renames.values()

    def asks_for(self, name: str) -> bool:
        """Say whether the user has named this as a label."""
        return name in self._declared or self.gives(name)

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
        if name in EMPTY or is_spreadsheet_error(name):
            return ""
        return NONE if name in (NONE, MINUS_ONE) else name

    def renamed(self, classes: Sequence[str]) -> list[str]:
        """Return the classes that a table declares, as its cells will be read."""
        self.declare(classes)
        as_written = {spelling(name): name for name in classes}
        names = dict.fromkeys(map(self.name, classes))
        return [as_written.get(name, name) for name in names if name and name != NONE]


def plurality(votes: Sequence[int]) -> int | None:
    """Return the label with the most votes, or None for a tie or no votes."""
    most = max(votes)
    return votes.index(most) if most and votes.count(most) == 1 else None


def middle_plurality(votes: Sequence[int], points: Sequence[float]) -> int | None:
    """On a scale, a tie goes to the tied point that is nearest to the votes' mean."""
    if not (most := max(votes)):
        return None
    mean = sum(count * point for count, point in zip(votes, points, strict=True)) / sum(votes)
    tied = (index for index, count in enumerate(votes) if count == most)
    return min(tied, key=lambda index: abs(points[index] - mean))


def one_label_only(place: str, held: object) -> InputError:
    return InputError(
        f"{place}: {str(held)[:60]} is a set of labels, and a vote or a gold label holds one "
        "label. Sets of tags are not supported: give each tag a corpus of its own, with yes and no."
    )


def is_scitail(names: Set[str], parses: Set[str]) -> bool:
    """Tell SciTail, which has two labels, from three-way rows that happen to lack contradiction.

    Its tsv_format has a spelling of its own, and its snli_format lacks one of SNLI's parses.
    """
    if parses == {"parse_a", "parse_b", "binary_parse_a"}:
        return {NLI_ALIASES.get(name, name) for name in names} == set(SCITAIL_LABELS)
    return names == {"entails", "neutral"}
