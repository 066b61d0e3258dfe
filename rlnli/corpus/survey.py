"""The items of a corpus's inputs, and the labels and annotators that they turn out to have."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any

from pipelines.sources.inputs import Input
from rlnli.corpus.exclusion import Exclusion
from rlnli.data.pair_tasks import TASK_LABELS
from rlnli.data.records import BALLOTS
from rlnli.data.rows.census import LabelCensus
from rlnli.data.rows.items import MINUS_ONES, Pair, tally
from rlnli.data.rows.labels import (
    SCITAIL_LABELS,
    LabelRules,
    LabelSet,
    is_scitail,
    spelling,
)
from rlnli.data.rows.options import ReadOptions
from rlnli.data.rows.records import label_columns
from rlnli.data.rows.row_reader import describe_columns
from rlnli.data.rows.vote_checks import RepeatCheck, VoteChecks
from rlnli.errors import InputError

logger = logging.getLogger(__name__)

_LABEL_ADVICE = "Mend it, or see --label-map, --ignore-label and --labels."
_TASK_ADVICE = "0 and 1 stand for them. Mend it, or see --label-map and --ignore-label."
_EMPTY, _MOST_EMPTY_ROWS_NAMED = "rows with an empty text", 10


@dataclass
class Survey:
    rows: int = 0
    parses: set[str] = field(default_factory=set)  # The roles of the supplied ones.
    census: LabelCensus = field(default_factory=LabelCensus)
    annotators: dict[str, str] = field(default_factory=dict)  # Each id as it was first spelt.
    # For each input, the names of its columns by role. JSON rows may each have other keys.
    columns: dict[int, dict[str, dict[str, None]]] = field(
        default_factory=lambda: defaultdict(dict)
    )
    checks: VoteChecks = field(default_factory=VoteChecks)
    repeats: dict[str, RepeatCheck] = field(default_factory=lambda: defaultdict(RepeatCheck))

    def add(self, source: Input, pair: Pair) -> None:
        self.rows += 1
        self.parses.update(pair.parses)
        self.census.add(pair, trains=source.split == "train" and source.labelled)
        voters = [annotator for annotator, _ in pair.ballots]
        if pair.left_out[MINUS_ONES]:  # They may yet turn out to be votes.
            voters += [vote.annotator for vote in pair.written_votes if vote.annotator]
        for annotator in voters:
            self.annotators.setdefault(spelling(annotator), annotator)
        self.checks.add(pair)
        for file, columns in [(id(source), pair.columns), *pair.joined_columns.items()]:
            for role, names in columns.items():
                self.columns[file].setdefault(role, {}).update(dict.fromkeys(names))
        self.repeats[source.split].add(pair, id(source))

    def sources(self, inputs: Sequence[Input]) -> list[str]:
        """Return a line of the card for each input, with the roles of its columns."""
        lines = []
        for source in inputs:
            columns = describe_columns(self.columns[id(source)])
            lines.append(f"{source.split}: {source.name}" + (f" ({columns})" if columns else ""))
        return lines

    def vote_columns(self, pair: Pair, labels: LabelSet) -> dict[str, Any]:
        ballots = [
            {"annotator": self.annotators[spelling(who)], "label": labels.index(name, "")}
            for who, name in pair.ballots
        ]
        return label_columns(pair, labels) | {BALLOTS: ballots}

    def require_votes_like_gold(self, labels: LabelSet) -> None:
        """Catch vote columns that hold something else, such as names or counts."""
        gold = {labels.index(name, "") for name in self.census.gold_names}
        if (
            len(gold) > 1
            and self.census.vote_names
            and not gold & {labels.index(n, "") for n in self.census.vote_names}
        ):
            name = min(self.census.vote_names)
            raise InputError(
                f"{self.census.first_places[name]}: no vote, such as '{name}', is ever a gold "
                "label. Name the vote columns with --votes; if they hold counts, list the labels "
                "with --labels."
            )

    def require_both_labels(self, labels: LabelSet) -> None:
        """Catch a label column that was not found, and -1 used for the negative label."""
        used = {labels.index(name, "") for name in self.census.counts or self.census.first_places}
        for index, name in enumerate(labels.names):
            if index not in used and (self.census.counts or not used):
                raise InputError(
                    f"No row to train on has the label {index} ({name}). Check --label. '-' and "
                    "'-1' mean no label, unless renamed: --label-map=-1=0."
                )


def label_set(survey: Survey, options: ReadOptions, stated: Sequence[str]) -> LabelSet:
    task, rules, census = options.task, options.rules or LabelRules(), survey.census
    if task in TASK_LABELS:
        labels = LabelSet(TASK_LABELS[task], _TASK_ADVICE, task)
    elif not stated and is_scitail(set(census.first_places), survey.parses):
        labels = LabelSet(SCITAIL_LABELS, _LABEL_ADVICE)
    else:
        labels = LabelSet(stated or census.labels(rules), _LABEL_ADVICE)
    for name, place in census.first_places.items():
        labels.index(name, place)
    if not stated:
        survey.require_votes_like_gold(labels)
    if task in TASK_LABELS:
        survey.require_both_labels(labels)
    elif not stated and not rules.is_known_label(labels.names[0]):
        survey.checks.require_no_counts()
        survey.checks.require_no_names()
    for repeats in survey.repeats.values():
        repeats.require_few()
    return labels


def _file_names(inputs: Sequence[Input]) -> dict[int, str]:
    """Name each input by as little as tells it from the others."""
    for names in (
        [PurePath(source.name).stem for source in inputs],
        [source.path.parent.name if source.path else "" for source in inputs],
    ):
        if len(set(map(spelling, names))) == len(inputs):
            break
    else:
        names = [f"{source.name} ({number})" for number, source in enumerate(inputs, start=1)]
    return dict(zip(map(id, inputs), names, strict=True))


def _joined(items: Sequence[tuple[Input, Pair]], rules: LabelRules) -> list[tuple[Input, Pair]]:
    """Join a split's files by their texts. Where they share items, each file is an annotator."""
    files = {id(source): source for source, _ in items}
    found = {(pair.key, id(source)) for source, pair in items}
    if len(dict(found)) == len(found):
        return list(items)
    names = _file_names(list(files.values()))
    # A file with two votes on one item is no single person's.
    crowds = {id(source) for source, pair in items if len(pair.written_votes) > 1}
    joined: dict[object, list[tuple[Input, Pair]]] = defaultdict(list)
    for source, pair in items:
        if id(source) not in crowds and "annotator" not in pair.columns:
            name = names[id(source)]
            pair.written_votes = [vote._replace(annotator=name) for vote in pair.written_votes]
        if (alike := joined[pair.key]) and alike[0][0] is not source:
            alike[0][1].absorb(pair)
            alike[0][1].joined_columns[id(source)] = pair.columns
        else:
            alike.append((source, pair))
    return [(source, tally(pair, rules)) for alike in joined.values() for source, pair in alike]


def kept_items(
    inputs: Sequence[Input],
    excluded: Exclusion,
    options: ReadOptions,
    notes: dict[str, Counter[str]],
    *,
    quietly: bool = False,
) -> Iterator[tuple[Input, int, Pair]]:
    # Annotators may each have a file of their own, so such items wait for the last one.
    waiting: dict[str, list[tuple[Input, Pair]]] = defaultdict(list)
    for source in inputs:
        pair = None
        for pair in source.read():
            if file := excluded.file_with(pair, source.path, source.sheet):
                notes[source.split][f"rows excluded as items of {file.name}"] += 1
            elif not (pair.text_a and pair.text_b):
                notes[source.split][_EMPTY] += 1
                if not quietly and notes[source.split][_EMPTY] <= _MOST_EMPTY_ROWS_NAMED:
                    logger.info("%s: skipped, because a text is empty.", pair.place)
            elif pair.is_one_vote:
                waiting[source.split].append((source, pair))
            else:
                yield source, pair.row, pair
        if pair is None:
            raise InputError(f"{source.path or source.name} has no rows.")
    for items in waiting.values():
        for source, pair in _joined(items, options.rules or LabelRules()):
            yield source, pair.row, pair
