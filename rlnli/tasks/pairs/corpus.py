"""A corpus of labelled pairs or single texts.

Its tables are read twice. The first pass finds every fault, the labels and the groups, so that the
second, which tokenises and writes, holds no more than a few rows at a time.
"""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from rlnli.corpus.corpus import Corpus
from rlnli.corpus.exclusion import Exclusion
from rlnli.corpus.request import Records, Request
from rlnli.corpus.splitting import Splitter
from rlnli.corpus.survey import Survey, kept_items
from rlnli.data.label_space import ORDINAL, spelling
from rlnli.data.records import (
    BALLOTS,
    MASS,
    MAX_LABELS,
    OPTIONAL_VOTES,
    PAIRS,
    TEXTS,
    pair_features,
)
from rlnli.data.rows.census import LabelCensus
from rlnli.data.rows.labels import MINUS_ONE, LabelRules
from rlnli.data.rows.records import PARSE_ANNOTATIONS, text_record
from rlnli.errors import InputError
from rlnli.saved.corpus_record import Figures
from rlnli.support.progress import progress_bar
from rlnli.support.wording import either, option
from rlnli.tasks.corpus import CorpusSide
from rlnli.tasks.pairs import LabelTask
from rlnli.tasks.pairs.figures import corpus_figures, pair_keys

logger = logging.getLogger(__name__)

_LEAKING = "unlabelled rows whose first text or group is in another split"
_MOST_LABELS_SHOWN = 30
_SHOWN = {
    "rows": "rows",
    "rows_with_gold": "with a gold label",
    "rows_with_several_votes": "with several votes",
    "pairwise_agreement": "chance that two votes agree",
    "alpha": "Krippendorff's alpha",
    "questions": "questions",
    "questions_without_right": "without a right answer",
    "questions_without_wrong": "without a wrong answer",
}


class PairCorpus(CorpusSide):
    task: LabelTask
    template = Path(__file__).with_name("corpus.md.jinja")

    def __init__(self, task: LabelTask) -> None:
        self.task, self.schema = task, TEXTS if task.n_texts == 1 else PAIRS

    def check(self, request: Request) -> None:
        labels = request.labels
        if labels and self.task.labels and tuple(labels) != self.task.labels.names:
            renames = either(
                shell="--label-map OLD=0 and --label-map OLD=1", python="label_map={OLD: 0, OLD: 1}"
            )
            raise InputError(
                f"{option('task', self.task.name)} has the labels "
                f"{' and '.join(self.task.labels.names)}, so it takes no {option('labels')}. "
                f"Rename yours with {renames}."
            )
        if labels and not 2 <= len({*map(spelling, labels)}) == len(labels):
            raise InputError(f"{option('labels')} takes two or more different names.")
        if len(labels) > MAX_LABELS:
            raise InputError(f"{option('labels')} takes at most {MAX_LABELS:,} names.")

    def records(self, request: Request) -> Records:
        task, inputs, rules = self.task, request.inputs, request.options.rules or LabelRules()
        columns = request.options.columns.for_texts(task.n_texts, option("task", task.name))
        options = replace(request.options, columns=columns, rules=rules, ranks=task.ranks)
        stated = request.labels
        if not (stated or task.labels):
            stated = rules.renamed(inputs[0].table.labels)
        if task.ordered:
            rules.scale = ORDINAL
            rules.declare(task.label_space(stated).declared if stated else [MINUS_ONE])
        else:
            rules.declare(task.labels.names if task.labels else stated)
        excluded = Exclusion(request.exclude, options.columns, either_order=task.either_order)
        survey = Survey(census=LabelCensus(task.ordered))
        splitter = Splitter(request.split, request.seed, either_order=task.either_order)
        for source, pair in kept_items(inputs, excluded, options, defaultdict(Counter)):
            survey.add(source, pair)
            if source.labelled:
                splitter.add(source.split, pair.text_a, pair.group, second=pair.text_b)
        if not survey.rows:
            raise InputError("No rows are left: each is excluded or has an empty text.")
        labels = survey.label_space(task.labels, stated, rules)
        splitter.place()
        notes: dict[str, Counter[str]] = defaultdict(Counter)

        def rows() -> Iterator[tuple[str, dict[str, Any]]]:
            kept = kept_items(inputs, excluded, options, notes, quietly=True)
            for source, pair in progress_bar("Tokenising", "row", kept, total=survey.rows):
                split = splitter.split_of(source.split, pair.text_a)
                if source.labelled or not splitter.is_held_out(
                    pair.text_a, pair.group, pair.text_b
                ):
                    notes[split].update(pair.left_out)
                    default_id = f"{source.table.name}:{pair.row}"
                    record = text_record(pair, default_id=default_id, notes=notes[split])
                    yield split, record | survey.vote_columns(pair, labels)
                else:
                    notes["train"][_LEAKING] += 1
            keywords = f"{option('label_map')} or {option('ignore_label')}"
            for name in sorted(rules.unused):
                logger.warning(f"No row has the label '{name}' of {keywords}.")
            for table in excluded.unmatched:
                logger.warning(
                    f"No row is an item of {table}, so {option('exclude')} dropped none for it."
                )

        features = pair_features(
            labels.names, PARSE_ANNOTATIONS if survey.parses else (), self.schema
        )
        if survey.annotators:
            features[BALLOTS] = OPTIONAL_VOTES[BALLOTS]
        if not survey.census.first_places.keys() <= labels.indices.keys():
            features[MASS] = OPTIONAL_VOTES[MASS]
        return Records(features, rows(), list(map(survey.source_line, inputs)), notes)

    def keys(self, table: pa.Table) -> dict[str, np.ndarray]:
        return pair_keys(table, either_order=self.task.either_order)

    def figures(self, corpus: Corpus) -> dict[str, Any]:
        return corpus_figures(corpus.tables, ranks=self.task.ranks, ordered=self.task.ordered)

    def summary(self, figures: Figures) -> Iterator[str]:
        figure, alpha = figures.get, figures.get("alpha")
        kind = "ordinal " if self.task.ordered else ""
        agreement = "" if alpha is None else f"; Krippendorff's {kind}alpha {alpha:.3f}"
        yield (
            f"{figures.rows:,} rows, {figures.rows - figure('rows_with_gold'):,} without a gold "
            f"label, {figure('rows_with_several_votes'):,} with several votes{agreement}"
        )
        if self.task.ranks:
            yield (
                f"{figure('questions'):,} questions, {figure('questions_without_right'):,} without "
                f"a right answer, {figure('questions_without_wrong'):,} without a wrong one"
            )

    def shown(self, figures: Figures, labels: list[str]) -> dict[str, object]:
        figure = figures.get
        shown = {title: figure(name) for name, title in _SHOWN.items() if figure(name) is not None}
        for label, count in zip(labels[:_MOST_LABELS_SHOWN], figure("label_counts"), strict=False):
            shown[f"label {label}"] = f"{count:,} ({count / max(figure('rows_with_gold'), 1):.1%})"
        sizes = sorted(map(int, figure("rows_by_votes")))
        shown["votes on a row"] = " to ".join(map(str, sorted({sizes[0], sizes[-1]})))
        for text, tokens in zip(*map(self.schema.named, ("text", "tokens")), strict=True):
            lengths = " / ".join(f"{length:,.0f}" for length in figure(tokens))
            shown[f"tokens in {text}: median / 95% / most"] = lengths
        return shown
