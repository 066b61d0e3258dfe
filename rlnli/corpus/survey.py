"""The items of a corpus's inputs, and the labels and annotators that they turn out to have."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import Any

from rlnli.corpus.exclusion import Exclusion
from rlnli.corpus.request import Input
from rlnli.data.label_space import LabelSpace, spelling
from rlnli.data.records import BALLOTS
from rlnli.data.rows.census import LabelCensus
from rlnli.data.rows.items import MINUS_ONES, Pair, tally
from rlnli.data.rows.labels import SCITAIL_LABELS, LabelRules, is_scitail
from rlnli.data.rows.options import ReadOptions
from rlnli.data.rows.pairs import pairs_in
from rlnli.data.rows.records import label_columns
from rlnli.data.rows.row_reader import describe_columns
from rlnli.data.rows.vote_checks import RepeatCheck, VoteChecks
from rlnli.errors import InputError
from rlnli.support.wording import option

logger = logging.getLogger(__name__)

_EMPTY, _MOST_EMPTY_ROWS_NAMED = "rows with an empty text", 10


@dataclass
class Survey:
    rows: int = 0
    parses: set[str] = field(default_factory=set)  # The roles of the supplied ones.
    census: LabelCensus = field(default_factory=LabelCensus)
    annotators: dict[str, str] = field(default_factory=dict)  # Each id as it was first spelt.
    # For each input, the names of its columns by role. JSON rows may each have other keys.
    columns: dict[object, dict[str, dict[str, None]]] = field(default_factory=dict)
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
        for file, columns in [(source, pair.columns), *pair.joined_columns.items()]:
            for role, names in columns.items():
                self.columns.setdefault(file, {}).setdefault(role, {}).update(dict.fromkeys(names))
        self.repeats[source.split].add(pair, source)

    def source_line(self, source: Input) -> str:
        """Return an input's line of the card, with the roles of its columns."""
        columns = describe_columns(self.columns.get(source, {}))
        return f"{source} ({columns})" if columns else str(source)

    def vote_columns(self, pair: Pair, labels: LabelSpace) -> dict[str, Any]:
        ballots = [
            {"annotator": self.annotators[spelling(who)], "label": labels.index(name, "")}
            for who, name in pair.ballots
        ]
        return label_columns(pair, labels) | {BALLOTS: ballots}

    def _require_votes_like_gold(self, labels: LabelSpace) -> None:
        """Catch vote columns that hold something else, such as names or counts."""
        gold = {labels.index(name, "") for name in self.census.gold_names}
        voted = {labels.index(name, "") for name in self.census.vote_names}
        if len(gold) > 1 and voted and not gold & voted:
            name = min(self.census.vote_names)
            raise InputError(
                f"{self.census.first_places[name]}: no vote, such as '{name}', is ever a gold "
                f"label. Name the vote columns with {option('votes')}; if they hold counts, list "
                f"the labels with {option('labels')}."
            )

    def _require_both_labels(self, labels: LabelSpace) -> None:
        """Catch a label column that was not found, and -1 used for the negative label."""
        used = {labels.index(name, "") for name in self.census.counts or self.census.first_places}
        renamed = {-1: 0}
        for index, name in enumerate(labels.names):
            if index not in used and (self.census.counts or not used):
                raise InputError(
                    f"No row to train on has the label {index} ({name}). Check {option('label')}. "
                    f"'-' and '-1' mean no label, unless renamed: {option('label_map', renamed)}."
                )

    def label_space(
        self, fixed: LabelSpace | None, stated: Sequence[str], rules: LabelRules
    ) -> LabelSpace:
        """Settle the labels: the task's, the user's, or else those that the rows have."""
        census = self.census
        if fixed:
            labels = fixed
        elif rules.on_scale:
            labels = LabelSpace.ordered(stated) if stated else census.scale()
        elif not stated and is_scitail(set(census.first_places), self.parses):
            labels = LabelSpace(SCITAIL_LABELS)
        else:
            labels = LabelSpace(tuple(stated or census.labels(rules)))
        for name, place in census.first_places.items():
            labels.index(name, place)
        if not (stated or labels.is_ordered):
            self._require_votes_like_gold(labels)
        if labels.is_binary:
            self._require_both_labels(labels)
        elif not stated and not rules.is_known_label(labels.names[0]):
            self.checks.require_no_counts()
            if not labels.is_ordered:  # Scores may well never agree.
                self.checks.require_no_names()
        for repeats in self.repeats.values():
            repeats.require_few()
        return labels


def _file_names(inputs: Sequence[Input]) -> dict[Input, str]:
    """Name each input by as little as tells it from the others."""
    for names in (
        [PurePath(source.table.name).stem for source in inputs],
        [source.table.path.resolve().parent.name if source.table.path else "" for source in inputs],
    ):
        if len(set(map(spelling, names))) == len(inputs):
            break
    else:
        names = [f"{source.table.name} ({number})" for number, source in enumerate(inputs, start=1)]
    return dict(zip(inputs, names, strict=True))


def _joined(items: Sequence[tuple[Input, Pair]], rules: LabelRules) -> list[tuple[Input, Pair]]:
    """Join a split's files by their texts. Where they share items, each file is an annotator."""
    found = {(pair.key, source) for source, pair in items}
    if len(dict(found)) == len(found):
        return list(items)
    names = _file_names(list(dict(items)))
    # A file with two votes on one item is no single person's.
    crowds = {source for source, pair in items if len(pair.written_votes) > 1}
    joined: dict[object, list[tuple[Input, Pair]]] = defaultdict(list)
    for source, pair in items:
        if source not in crowds and "annotator" not in pair.columns:
            name = names[source]
            pair.written_votes = [vote._replace(annotator=name) for vote in pair.written_votes]
        if (alike := joined[pair.key]) and alike[0][0] is not source:
            alike[0][1].absorb(pair)
            alike[0][1].joined_columns[source] = pair.columns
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
) -> Iterator[tuple[Input, Pair]]:
    given = options.columns
    of_texts = replace(given.of_texts, group_by=given.group_by)
    unlabelled = replace(options, columns=of_texts, rules=None)
    # Annotators may each have a file of their own, so such items wait for the last one.
    waiting: dict[str, list[tuple[Input, Pair]]] = defaultdict(list)
    for source in inputs:
        pair = None
        for pair in pairs_in(source.table, options if source.labelled else unlabelled):
            if table := excluded.table_with(pair, source.table):
                notes[source.split][f"rows excluded as items of {table.name}"] += 1
            elif not all(pair.sides):
                notes[source.split][_EMPTY] += 1
                if not quietly and notes[source.split][_EMPTY] <= _MOST_EMPTY_ROWS_NAMED:
                    logger.info("%s: skipped, because a text is empty.", pair.place)
            elif pair.is_one_vote:
                waiting[source.split].append((source, pair))
            else:
                yield source, pair
        if pair is None:
            raise InputError(f"{source.table} has no rows.")
    for items in waiting.values():
        yield from _joined(items, options.rules or LabelRules())
