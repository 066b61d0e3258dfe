"""``rlnli prepare``: files, a publisher's archive or a hub data set, into a corpus.

The sources are read twice. The first pass finds every fault, the labels and the groups, so that
the second, which tokenises and writes, holds no more than a few rows at a time.
"""

import logging
import zipfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from pipelines.corpus import describe_corpus, write_corpus
from pipelines.downloads import CORPORA, ROLE_CORPORA, fetch
from pipelines.readers.columns import ColumnChoices
from pipelines.readers.exclusion import Exclusion
from pipelines.readers.hub import is_hub_name, load_hub_dataset, our_split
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
from pipelines.readers.pairs import ReadOptions, pairs_of, read_pairs
from pipelines.readers.records import PARSE_ANNOTATIONS, label_columns, text_record
from pipelines.readers.tables import typed_rows
from pipelines.splitting import check_split, parse_shares, split_groups
from rlnli.data.pair_tasks import TASK_LABELS
from rlnli.data.records import BALLOTS, MAX_LABELS, OPTIONAL_VOTES, pair_features
from rlnli.errors import InputError
from rlnli.files import Source, plain_name, require_file
from rlnli.outputs import require_vacant
from rlnli.progress import progress_bar
from rlnli.seen import comparable

logger = logging.getLogger(__name__)

_LABEL_ADVICE = "Mend it, or see --label-map, --ignore-label and --labels."
_TASK_ADVICE = "0 and 1 stand for them. Mend it, or see --label-map and --ignore-label."
_EMPTY, _MOST_EMPTY_ROWS_NAMED = "rows with an empty text", 10
_LEAKING = "unlabelled rows whose first text or group is in another split"


class Input(NamedTuple):
    split: str
    name: str
    read: Callable[[], Iterator[Pair]]
    path: Path | None = None
    labelled: bool = True


@dataclass
class Survey:
    rows: int = 0
    parses: set[str] = field(default_factory=set)  # The roles of the supplied ones.
    label_counts: Counter[str] = field(default_factory=Counter)  # In train.
    first_places: dict[str, str] = field(default_factory=dict)  # Of each label name.
    gold_names: set[str] = field(default_factory=set)
    vote_names: set[str] = field(default_factory=set)
    group_sizes: Counter[str] = field(default_factory=Counter)  # In train.
    origins: set[tuple[str, str, str]] = field(default_factory=set)  # Split, group, first text.
    annotators: dict[str, str] = field(default_factory=dict)  # Each id as it was first spelt.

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


@dataclass
class Prepare:
    out: Path
    name: str | None
    files: dict[str, list[Path]]  # By split.
    options: ReadOptions
    split: str | None = None
    seed: int = 0
    exclude: Sequence[Path] = ()
    labels: Sequence[str] = ()
    unlabelled: Sequence[Path] = ()

    def check(self) -> None:
        given = [split for split, paths in self.files.items() if paths]
        if self.name and given:
            raise InputError(f"'{self.name}' has no flag. Give each file its own, such as --train.")
        if not self.name and not given:
            raise InputError("Give files with --train, --dev and --test, or else a corpus's name.")
        if self.name and self.name not in CORPORA and not is_hub_name(self.name):
            raise InputError(
                f"Unknown corpus '{self.name}'. Name {', '.join([*CORPORA, *ROLE_CORPORA])} or "
                "hf:OWNER/NAME, or give a file with --train."
            )
        for path in [
            *self.exclude,
            *self.unlabelled,
            *(path for split in given for path in self.files[split]),
        ]:
            require_file(path)
        if self.options.columns.group_by and not self.split:
            logger.info("Without --split, --group-by only fills the corpus's group column.")
        if not self.name:
            check_split(self.split, given)
        if self.labels and (fixed := TASK_LABELS.get(self.options.task)):
            raise InputError(
                f"--task {self.options.task} has the labels {' and '.join(fixed)}, so it takes no "
                "--labels. Rename yours with --label-map OLD=0 and --label-map OLD=1."
            )
        if self.labels and not 2 <= len({*map(spelling, self.labels)}) == len(self.labels):
            raise InputError("--labels takes two or more different names.")
        if len(self.labels) > MAX_LABELS:
            raise InputError(f"--labels takes at most {MAX_LABELS:,} names.")

    def run(self) -> Iterator[str]:
        require_vacant(self.out)
        rules = self.options.rules or LabelRules()
        rules.declare(TASK_LABELS.get(self.options.task, self.labels))
        excluded = Exclusion(self.exclude, self.options)
        inputs = self._inputs()
        check_split(self.split, [source.split for source in inputs])
        inputs += map(self._unlabelled_input, self.unlabelled)

        survey = self._survey(inputs, excluded)
        labels = self._label_set(survey)
        placed = {}
        if self.split:
            placed = split_groups(survey.group_sizes, parse_shares(self.split), self.seed)
        notes: dict[str, Counter[str]] = defaultdict(Counter)
        held_out = {
            key
            for split, group, text in survey.origins
            if split != "train" or placed.get(group, split) != "train"
            for key in (group, text)
        }

        def records() -> Iterator[tuple[str, dict[str, Any]]]:
            kept = self._kept(inputs, excluded, notes, quietly=True)
            for source, number, pair in progress_bar("Tokenising", "row", kept, total=survey.rows):
                split, group = source.split, self._group(pair)
                if split == "train":
                    split = placed.get(group, split)
                if not source.labelled and held_out & {group, comparable(pair.text_a)}:
                    notes["train"][_LEAKING] += 1
                    continue
                notes[split].update(pair.left_out)
                record = text_record(pair, default_id=f"{source.name}:{number}", notes=notes[split])
                record[BALLOTS] = [
                    {"annotator": survey.annotators[spelling(who)], "label": labels.index(name, "")}
                    for who, name in pair.ballots
                ]
                yield split, record | label_columns(pair, labels)

        features = pair_features(labels.names, PARSE_ANNOTATIONS if survey.parses else ())
        if survey.annotators:
            features[BALLOTS] = OPTIONAL_VOTES[BALLOTS]
        record = write_corpus(
            self.out,
            records(),
            features=features,
            sources=[f"{source.split}: {source.name}" for source in inputs],
            notes=notes,
            task=self.options.task,
        )
        for name in sorted(rules.unused):
            logger.warning("No row has the label '%s' of --label-map or --ignore-label.", name)
        for path in excluded.unmatched:
            logger.warning("No row is an item of %s, so --exclude dropped none for it.", path)
        yield from describe_corpus(self.out, record)

    def _label_set(self, survey: Survey) -> LabelSet:
        task = self.options.task
        if task in TASK_LABELS:
            labels = LabelSet(TASK_LABELS[task], _TASK_ADVICE, task)
        elif not self.labels and is_scitail(set(survey.first_places), survey.parses):
            labels = LabelSet(SCITAIL_LABELS, _LABEL_ADVICE)
        else:
            counts = survey.label_counts or Counter(survey.first_places.keys())
            names = self.labels or infer_labels(counts, survey.first_places)
            labels = LabelSet(names, _LABEL_ADVICE)
        for name, place in survey.first_places.items():
            labels.index(name, place)
        if not self.labels:
            survey.require_votes_like_gold(labels)
        if task in TASK_LABELS:
            survey.require_both_labels(labels)
        return labels

    def _inputs(self) -> list[Input]:
        def of_file(split: str, source: Source) -> Input:
            read = partial(read_pairs, source, self.options)
            path = source.resolve() if isinstance(source, Path) else None
            return Input(split, plain_name(source).name, read, path)

        def of_hub(split: str, dataset: Any) -> Input:
            name = f"{self.name} {split}"
            return Input(
                our_split(split),
                name,
                lambda: pairs_of(typed_rows(name, dataset, dataset.features), self.options),
            )

        if self.name is None:
            return [of_file(split, path) for split, paths in self.files.items() for path in paths]
        if is_hub_name(self.name):
            return [of_hub(*item) for item in load_hub_dataset(self.name).items()]
        archive = CORPORA[self.name]
        path = fetch(archive)
        return [of_file(split, zipfile.Path(path, name)) for split, name in archive.members.items()]

    def _unlabelled_input(self, path: Path) -> Input:
        given = self.options.columns
        columns = ColumnChoices(given.text_a, given.text_b, group_by=given.group_by)
        read = partial(read_pairs, path, replace(self.options, columns=columns, rules=None))
        return Input("train", plain_name(path).name, read, path.resolve(), labelled=False)

    def _group(self, pair: Pair) -> str:
        # Sharing a first text across splits would leak, so that is the group unless one is named.
        return pair.group or comparable(pair.text_a)

    def _kept(
        self,
        inputs: Sequence[Input],
        excluded: Exclusion,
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
                    tally(alike[0][2], self.options.rules or LabelRules())
                else:
                    alike.append((source, number, pair))
            if not number:
                raise InputError(f"{source.path or source.name} has no rows.")
        yield from (item for alike in waiting.values() for item in alike)

    def _survey(self, inputs: Sequence[Input], excluded: Exclusion) -> Survey:
        survey = Survey()
        for source, _, pair in self._kept(inputs, excluded, defaultdict(Counter)):
            survey.rows += 1
            survey.parses.update(pair.parses)
            names = [*([pair.gold] if pair.gold else []), *pair.votes]
            survey.gold_names.update(filter(None, [pair.gold]))
            survey.vote_names.update(pair.votes)
            for name in names:
                survey.first_places.setdefault(name, pair.place)
            require_few_labels(survey.first_places)
            for annotator, _ in pair.ballots:
                survey.annotators.setdefault(spelling(annotator), annotator)
            if source.labelled and self.unlabelled:
                survey.origins.add((source.split, self._group(pair), comparable(pair.text_a)))
            if source.split == "train" and source.labelled:
                survey.label_counts.update(names)
                if self.split:
                    survey.group_sizes[self._group(pair)] += 1
        if not survey.rows:
            raise InputError("No rows are left: each is excluded or has an empty text.")
        return survey
