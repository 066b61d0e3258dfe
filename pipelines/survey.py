"""The items of a corpus's inputs, and the labels and annotators that they turn out to have."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from pipelines.inputs import Input
from pipelines.readers.exclusion import Exclusion
from pipelines.readers.items import Pair, tally
from pipelines.readers.labels import (
    SCITAIL_LABELS,
    LabelRules,
    LabelSet,
    infer_labels,
    is_scitail,
    require_few_labels,
    spelling,
)
from pipelines.readers.options import ReadOptions
from pipelines.readers.records import label_columns
from rlnli.data.pair_tasks import TASK_LABELS
from rlnli.data.records import BALLOTS
from rlnli.errors import InputError

logger = logging.getLogger(__name__)

_LABEL_ADVICE = "Mend it, or see --label-map, --ignore-label and --labels."
_TASK_ADVICE = "0 and 1 stand for them. Mend it, or see --label-map and --ignore-label."
_EMPTY, _MOST_EMPTY_ROWS_NAMED = "rows with an empty text", 10


@dataclass
class Survey:
    rows: int = 0
    parses: set[str] = field(default_factory=set)  # The roles of the supplied ones.
    label_counts: Counter[str] = field(default_factory=Counter)  # In train.
    first_places: dict[str, str] = field(default_factory=dict)  # Of each label name.
    gold_names: set[str] = field(default_factory=set)
    vote_names: set[str] = field(default_factory=set)
    annotators: dict[str, str] = field(default_factory=dict)  # Each id as it was first spelt.

    def add(self, source: Input, pair: Pair) -> None:
        self.rows += 1
        self.parses.update(pair.parses)
        names = [*([pair.gold] if pair.gold else []), *pair.votes]
        self.gold_names.update(filter(None, [pair.gold]))
        self.vote_names.update(pair.votes)
        for name in names:
            self.first_places.setdefault(name, pair.place)
        require_few_labels(self.first_places)
        for annotator, _ in pair.ballots:
            self.annotators.setdefault(spelling(annotator), annotator)
        if source.split == "train" and source.labelled:
            self.label_counts.update(names)

    def sources(self, inputs: Sequence[Input]) -> list[str]:
        """Return a line of the card for each input."""
        return [f"{source.split}: {source.name}" for source in inputs]

    def vote_columns(self, pair: Pair, labels: LabelSet) -> dict[str, Any]:
        ballots = [
            {"annotator": self.annotators[spelling(who)], "label": labels.index(name, "")}
            for who, name in pair.ballots
        ]
        return label_columns(pair, labels) | {BALLOTS: ballots}

    def require_votes_like_gold(self, labels: LabelSet) -> None:
        """Catch vote columns that hold something else, such as names or counts."""
        gold = {labels.index(name, "") for name in self.gold_names}
        if (
            len(gold) > 1
            and self.vote_names
            and not gold & {labels.index(n, "") for n in self.vote_names}
        ):
            name = min(self.vote_names)
            raise InputError(
                f"{self.first_places[name]}: no vote, such as '{name}', is ever a gold label. Name "
                "the vote columns with --votes; if they hold counts, list the labels with --labels."
            )

    def require_both_labels(self, labels: LabelSet) -> None:
        """Catch a label column that was not found, and -1 used for the negative label."""
        used = {labels.index(name, "") for name in self.label_counts or self.first_places}
        for index, name in enumerate(labels.names):
            if index not in used and (self.label_counts or not used):
                raise InputError(
                    f"No row to train on has the label {index} ({name}). Check --label. '-' and "
                    "'-1' mean no label, unless renamed: --label-map=-1=0."
                )


def label_set(survey: Survey, options: ReadOptions, stated: Sequence[str]) -> LabelSet:
    task = options.task
    if task in TASK_LABELS:
        labels = LabelSet(TASK_LABELS[task], _TASK_ADVICE, task)
    elif not stated and is_scitail(set(survey.first_places), survey.parses):
        labels = LabelSet(SCITAIL_LABELS, _LABEL_ADVICE)
    else:
        counts = survey.label_counts or Counter(survey.first_places.keys())
        names = stated or infer_labels(counts, survey.first_places)
        labels = LabelSet(names, _LABEL_ADVICE)
    for name, place in survey.first_places.items():
        labels.index(name, place)
    if not stated:
        survey.require_votes_like_gold(labels)
    if task in TASK_LABELS:
        survey.require_both_labels(labels)
    return labels


def kept_items(
    inputs: Sequence[Input],
    excluded: Exclusion,
    options: ReadOptions,
    notes: dict[str, Counter[str]],
    *,
    quietly: bool = False,
) -> Iterator[tuple[Input, int, Pair]]:
    # Annotators may each have a file of their own, so such items wait for the last one.
    waiting: dict[object, list[tuple[Input, int, Pair]]] = defaultdict(list)
    for source in inputs:
        number = 0
        for number, pair in enumerate(source.read(), start=1):
            if file := excluded.file_with(pair, source.path):
                notes[source.split][f"rows excluded as items of {file.name}"] += 1
            elif not (pair.text_a and pair.text_b):
                notes[source.split][_EMPTY] += 1
                if not quietly and notes[source.split][_EMPTY] <= _MOST_EMPTY_ROWS_NAMED:
                    logger.info("%s: skipped, because a text is empty.", pair.place)
            elif not pair.is_one_vote:
                yield source, number, pair
            elif (alike := waiting[source.split, pair.key]) and alike[0][0] is not source:
                alike[0][2].absorb(pair)
                tally(alike[0][2], options.rules or LabelRules())
            else:
                alike.append((source, number, pair))
        if not number:
            raise InputError(f"{source.path or source.name} has no rows.")
    yield from (item for alike in waiting.values() for item in alike)
