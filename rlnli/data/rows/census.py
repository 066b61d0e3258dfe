"""Which labels a corpus has, from the names that its rows use."""

import logging
import re
import shlex
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from difflib import SequenceMatcher

from rlnli.data.label_space import NLI_ALIASES, ORDINAL, LabelSpace, spelling
from rlnli.data.records import MAX_LABELS
from rlnli.data.rows.items import MINUS_ONES, Pair
from rlnli.data.rows.labels import MINUS_ONE, NLI_LABELS, TWO_WAY_LABELS, LabelRules
from rlnli.data.rows.scales import scale_of
from rlnli.errors import InputError
from rlnli.support.wording import either, option

logger = logging.getLogger(__name__)

_WHOLE_NUMBER = re.compile(r"-?\d{1,18}")
_FRACTION = re.compile(r"[-+]?(\d*[.,]\d+(e[-+]?\d+)?|[\d.,]+ ?%|\d+e-\d+)")
_OPEN_ABOVE = re.compile(
    r"(\d{1,9}) ?(?:\+|plus|(?:or|and) (?:more|above|over))|(?:>=?|≥) ?(\d{1,9})"
)
_OPEN_BELOW = re.compile(r"(\d{1,9}) (?:or|and) (?:less|fewer|below|under)|(?:<=?|≤) ?(\d{1,9})")
_BETWEEN = re.compile(r"(\d{1,9}) ?(?:[-\u2013]|to) ?(\d{1,9})")
# Matched against a name's letters and digits alone, so that "Don't know!" is "dontknow".
_NO_ANSWER = re.compile(
    r"(i|im|iam)?(un(sure|certain|clear|decided|known)|not?(sure|certain|clear|idea|clue)"
    r"|(dont|donot|cant|cannot|couldnt|unableto|hardto)(know|tell|say|decide|judge|determine))"
    r"|idk|dk|dunno|skip(ped)?|abstain(ed)?|ignored?|tbd|todo|na|none|nil|missing|blank|undefined"
    r"|unlabell?ed|no(answer|label|vote|response)|notapplicable"
    r"|(gold)?label|vote\d+"  # A header among the rows.
)
_MARKS = re.compile(r"[?./_ \u2010-\u2015\u2212-]+")


def _looks_mistyped(name: str, other: str) -> bool:
    """Take "entailmnet" for "entailment", but not "disagree" for "agree" or "v1" for "v2"."""
    if abs(len(name) - len(other)) > 1 or min(len(name), len(other)) < 5:
        return False
    same_numbers = re.findall(r"\d+", name) == re.findall(r"\d+", other)
    same_head = re.split("[ _-]", name)[0] == re.split("[ _-]", other)[0]
    return same_numbers and not same_head and SequenceMatcher(None, name, other).ratio() >= 0.8


def _is_joined(name: str, parts: Counter[str]) -> bool:
    """Take "a;b" for two tags if another name has a or b, but leave "sci/tech" whole."""
    tags = _tags(name)
    shared = [parts[tag] > 1 for tag in tags]
    is_plain_list = re.search("[;|#]", name)
    return name[0] in "[{" or (len(tags) > 1 and (any if is_plain_list else all)(shared))


def _tags(name: str) -> set[str]:
    return {tag.strip() for tag in re.split("[;|#,/+&]", name)} - {""}


def _require_classes(names: Collection[str], places: Mapping[str, str], rules: LabelRules) -> None:
    """Refuse names that are seldom meant as classes, unless the user has asked for them."""
    unasked = [name for name in names if not rules.asks_for(name)]
    no_answers = [
        name
        for name in unasked
        if _NO_ANSWER.fullmatch(re.sub(r"[\W_]+", "", name)) or _MARKS.fullmatch(name)
    ]
    if no_answers:
        flags = either(
            shell=" ".join(f"--ignore-label={shlex.quote(name)}" for name in no_answers[:30]),
            python=f"ignore_label={no_answers[:30]}",
        )
        raise InputError(
            f"{places[no_answers[0]]}: unknown label '{no_answers[0]}', which may mean no answer. "
            f"To leave such answers out, pass {flags}. To keep a class, list it with "
            f"{option('labels')}."
        )
    parts = Counter(tag for name in names for tag in _tags(name))
    for name in unasked:
        if _FRACTION.fullmatch(name):
            raise InputError(
                f"{places[name]}: '{name}' is a score, not a class. To learn scores, pass "
                f"{option('scale', ORDINAL)}; else name the column of classes with "
                f"{option('label')}. If each score is a class, or if columns hold the shares of "
                f"the labels that they are named after, list the labels with {option('labels')}."
            )
        if _is_joined(name, parts):
            raise InputError(
                f"{places[name]}: '{name[:60]}' joins several labels, and sets of tags are not "
                f"supported. If they are votes, name the column with {option('votes')}. If it is "
                f"one class, rename it with {option('label_map')}, or list it with "
                f"{option('labels')}."
            )


def _is_band(name: str, numbers: Collection[int]) -> bool:
    """Beside 1 and 2, take "3+" or "3-5" for a class, but not "1-2", which hesitates."""
    if found := _OPEN_ABOVE.fullmatch(name):
        return max(numbers) <= int(found[1] or found[2])
    if found := _OPEN_BELOW.fullmatch(name):
        return min(numbers) >= int(found[1] or found[2])
    found = _BETWEEN.fullmatch(name)
    return bool(found and not any(int(found[1]) <= n <= int(found[2]) for n in numbers))


def _require_whole_scale(
    names: Collection[str], places: Mapping[str, str], rules: LabelRules
) -> None:
    words = [name for name in names if not _WHOLE_NUMBER.fullmatch(name)]
    numbers = [int(name) for name in names if name not in words]
    if len(numbers) < max(2, len(words)):
        return
    if unasked := [name for name in words if not (rules.asks_for(name) or _is_band(name, numbers))]:
        raise InputError(
            f"{places[unasked[0]]}: unknown label '{unasked[0][:60]}', where the others are whole "
            f"numbers. Mend it, or see {option('label_map')}, {option('ignore_label')} and "
            f"{option('labels')}."
        )


def _require_few(first_places: Mapping[str, str]) -> None:
    if len(first_places) > MAX_LABELS:
        raise InputError(
            f"{list(first_places.values())[MAX_LABELS]}: over {MAX_LABELS:,} different labels so "
            f"far. Is {option('label')} the right column? Scores need {option('scale', ORDINAL)}."
        )


def _inference_labels(written: Collection[str]) -> list[str] | None:
    names = {NLI_ALIASES.get(name, name) for name in written}
    in_full = {NLI_ALIASES.get(name, name) for name in written if len(name) > 1}
    if "not_entailment" in names and not names & {"neutral", "contradiction"}:
        return list(TWO_WAY_LABELS)
    if names and (names <= set(NLI_LABELS) or len(in_full & set(NLI_LABELS)) >= 2):
        return list(NLI_LABELS)
    if any(_looks_mistyped(name, label) for name in names - {*NLI_LABELS} for label in NLI_LABELS):
        return list(NLI_LABELS)
    return None


@dataclass
class LabelCensus:
    on_scale: bool = False  # Then any number of different scores may come.
    counts: Counter[str] = field(default_factory=Counter)  # In the rows that are trained on.
    first_places: dict[str, str] = field(default_factory=dict)  # Of each name.
    gold_names: set[str] = field(default_factory=set)
    vote_names: set[str] = field(default_factory=set)
    # Rows read -1 as no label until every other name is known.
    minus_one_place: str | None = None
    minus_one_is_voted: bool = False

    def add(self, pair: Pair, *, trains: bool = True) -> None:
        names = [*([pair.gold] if pair.gold else []), *pair.votes]
        for name in names:
            self.first_places.setdefault(name, pair.place)
        if not self.on_scale:
            _require_few(self.first_places)
        self.gold_names.update(filter(None, [pair.gold]))
        self.vote_names.update(pair.votes)
        if trains:
            self.counts.update(names)
        if pair.left_out[MINUS_ONES]:
            self.minus_one_place = self.minus_one_place or pair.place
            votes = (spelling(vote.label) for vote in pair.written_votes if not vote.withdrawn)
            self.minus_one_is_voted = self.minus_one_is_voted or MINUS_ONE in votes

    def _minus_one_is_a_label(self) -> bool:
        """It is on a scale. Beside classes numbered from 0 it is what GLUE writes for no label."""
        if not (self.minus_one_place and all(map(_WHOLE_NUMBER.fullmatch, self.first_places))):
            return False
        numbers = set(map(int, self.first_places))
        if not numbers:
            return False
        if min(numbers) < 0 or numbers == {1} or (self.minus_one_is_voted and numbers <= {0, 1}):
            return True
        flag = option("labels", sorted({-1, *numbers}))
        if self.minus_one_is_voted:
            raise InputError(
                f"{self.minus_one_place}: a vote of -1 could be a point of the scale, or no vote. "
                f"Pass {flag} or {option('ignore_label', -1)}. For ratings, pass "
                f"{option('scale', ORDINAL)}."
            )
        logger.warning(
            "%s: -1 is read as no label. If it is a label, pass %s.", self.minus_one_place, flag
        )
        return False

    def scale(self) -> LabelSpace:
        return LabelSpace.ordered(scale_of(self.first_places, self.counts or self.first_places))

    def labels(self, rules: LabelRules) -> list[str]:
        """Choose the label set. ``LabelSpace.index`` then refuses any name that is left out.

        If it has -1, it is declared to ``rules``, so that the rows' next reading keeps that.
        """
        counts = Counter(self.counts or self.first_places.keys())
        if inference := _inference_labels(counts):
            return inference
        if self._minus_one_is_a_label():
            counts[MINUS_ONE] = 1
            rules.declare(counts)
        if len(counts) < 2:
            found = "".join(
                f"only '{name}' ({self.first_places.get(name, self.minus_one_place)})"
                for name in counts
            )
            raise InputError(
                f"A corpus needs two labels or more, and the rows have {found or 'none'}. Check "
                f"{option('label')} or {option('votes')}. '-' and '-1' mean no label, unless "
                f"{option('labels')} lists them. For ratings, pass {option('scale', ORDINAL)}."
            )
        labels = [
            name
            for name, count in counts.items()
            if not any(5 * count <= n and _looks_mistyped(name, m) for m, n in counts.items())
        ]
        _require_classes(labels, self.first_places, rules)
        for names in (self.gold_names, self.vote_names):
            _require_whole_scale(
                [name for name in labels if name in names], self.first_places, rules
            )
        if all(map(_WHOLE_NUMBER.fullmatch, labels)):
            hint = ""
            if set(labels) == {"0", "1"}:
                hint = f" For paraphrases or answers, pass {option('task')}."
            if len(labels) > 2 and not rules.scale:
                hint = f" If they are ratings, pass {option('scale', ORDINAL)} to keep their order."
            logger.warning(
                "The labels are numbers, and the data does not say what they mean. They stay "
                "numbers; %s gives them names.%s",
                option("label_map", {0: "NAME"}),
                hint,
            )
            return sorted(labels, key=int)
        return sorted(labels)
