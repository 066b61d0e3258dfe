"""``rlnli prepare``: files, a publisher's archive or a hub data set, into a corpus.

The sources are read twice. The first pass finds every fault, the labels and the groups, so that
the second, which tokenises and writes, holds no more than a few rows at a time.
"""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pipelines.sources.downloads import CORPORA, ROLE_CORPORA
from pipelines.sources.hub import is_hub_name
from pipelines.sources.inputs import find_inputs, unlabelled_input
from rlnli.corpus.exclusion import Exclusion
from rlnli.corpus.splitting import Splitter, check_split, corpus_overlap
from rlnli.corpus.storage import describe_corpus, write_corpus
from rlnli.corpus.survey import Survey, kept_items, label_set
from rlnli.data.pair_tasks import TASK_LABELS
from rlnli.data.records import BALLOTS, MAX_LABELS, OPTIONAL_VOTES, pair_features
from rlnli.data.rows.labels import (
    LabelRules,
    spelling,
)
from rlnli.data.rows.options import ReadOptions
from rlnli.data.rows.records import PARSE_ANNOTATIONS, text_record
from rlnli.errors import InputError
from rlnli.support.files import require_file
from rlnli.support.outputs import require_vacant
from rlnli.support.progress import progress_bar

logger = logging.getLogger(__name__)

_LEAKING = "unlabelled rows whose first text or group is in another split"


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
        is_hub = bool(self.name and is_hub_name(self.name))  # Then the flags name its splits.
        if self.name and given and not is_hub:
            raise InputError(f"'{self.name}' has no flag. Give each file its own, such as --train.")
        if not self.name and not given:
            raise InputError("Give files with --train, --dev and --test, or else a corpus's name.")
        if self.name and self.name not in CORPORA and not is_hub:
            raise InputError(
                f"Unknown corpus '{self.name}'. Name {', '.join([*CORPORA, *ROLE_CORPORA])} or "
                "hf:OWNER/NAME, or give a file with --train."
            )
        files = [] if is_hub else [path for split in given for path in self.files[split]]
        for path in [*self.exclude, *self.unlabelled, *files]:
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
        inputs = find_inputs(self.name, self.files, self.options)
        check_split(self.split, [source.split for source in inputs])
        inputs += [
            unlabelled_input(path, self.options.of("unlabelled", index))
            for index, path in enumerate(self.unlabelled)
        ]

        survey = Survey()
        splitter = Splitter(self.split, self.seed, either_order=self.options.task == "paraphrase")
        for source, _, pair in kept_items(inputs, excluded, self.options, defaultdict(Counter)):
            survey.add(source, pair)
            if source.labelled:
                splitter.add(source.split, pair.text_a, pair.group, second=pair.text_b)
        if not survey.rows:
            raise InputError("No rows are left: each is excluded or has an empty text.")
        labels = label_set(survey, self.options, self.labels)
        splitter.place()
        notes: dict[str, Counter[str]] = defaultdict(Counter)

        def records() -> Iterator[tuple[str, dict[str, Any]]]:
            kept = kept_items(inputs, excluded, self.options, notes, quietly=True)
            for source, number, pair in progress_bar("Tokenising", "row", kept, total=survey.rows):
                split = splitter.split_of(source.split, pair.text_a)
                if not source.labelled and splitter.is_held_out(
                    pair.text_a, pair.group, pair.text_b
                ):
                    notes["train"][_LEAKING] += 1
                    continue
                notes[split].update(pair.left_out)
                record = text_record(pair, default_id=f"{source.name}:{number}", notes=notes[split])
                yield split, record | survey.vote_columns(pair, labels)

        features = pair_features(labels.names, PARSE_ANNOTATIONS if survey.parses else ())
        if survey.annotators:
            features[BALLOTS] = OPTIONAL_VOTES[BALLOTS]
        record = write_corpus(
            self.out,
            records(),
            features=features,
            sources=survey.sources(inputs),
            notes=notes,
            task=self.options.task,
        )
        for name in sorted(rules.unused):
            logger.warning("No row has the label '%s' of --label-map or --ignore-label.", name)
        for path in excluded.unmatched:
            logger.warning("No row is an item of %s, so --exclude dropped none for it.", path)
        yield from corpus_overlap(self.out)
        yield from describe_corpus(self.out, record)
