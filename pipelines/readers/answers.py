"""A model's answers on a labelled file or corpus, beside what people said."""

import logging
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa

from pipelines.readers.chunks import corpus_chunks, corpus_split, file_chunks
from pipelines.readers.tables.pairs import read_pairs
from pipelines.readers.tables.predictions import PredictionFile, task_of_predictions
from rlnli.corpus.storage import corpus_record, open_corpus
from rlnli.data.pair_tasks import TASK_LABELS, PairTask, label_indices
from rlnli.data.records import NO_LABEL, blank_reasons
from rlnli.data.rows.census import LabelCensus
from rlnli.data.rows.labels import (
    NONE,
    SCITAIL_LABELS,
    TWO_WAY_LABELS,
    LabelRules,
    LabelSet,
    is_scitail,
    spelling,
)
from rlnli.data.rows.options import ReadOptions
from rlnli.data.targets import gold_and_votes
from rlnli.errors import InputError
from rlnli.metrics.baseline import label_shares
from rlnli.metrics.calibration import Calibration
from rlnli.metrics.evaluation import Answers, abstention
from rlnli.metrics.label_match import LabelMatch, is_three_way, match_labels, usual_name
from rlnli.metrics.rankings import question_numbers
from rlnli.saved.seen import pair_digests, read_seen, was_seen
from rlnli.tasks.pairs.predictor import (
    Predictor,
    calibration_of,
    probabilities_and_cuts,
    training_shares,
)

logger = logging.getLogger(__name__)

_ADVICE = "Mend it, or see --ignore-label and --label-map, which renames a model's labels too."
_USES = {"train": "trained on", "dev": "tuned on"}


def _in_model_order(
    gold: np.ndarray,
    votes: np.ndarray,
    names: Sequence[str],
    labels: LabelSet,
    rules: LabelRules,
    place: str,
) -> tuple[np.ndarray, np.ndarray]:
    """Renumber a corpus's labels by name. One that no row uses need not be the model's."""
    new_gold = np.full_like(gold, NO_LABEL)
    new_votes = np.zeros((len(votes), len(labels.names)), votes.dtype)
    for old, name in enumerate(map(rules.name, names)):
        if name and name != NONE and (votes[:, old].any() or (gold == old).any()):
            new = labels.index(name, place)
            new_gold[gold == old] = new
            new_votes[:, new] += votes[:, old]
    return new_gold, new_votes


def _renames(labels: Sequence[str], rules: LabelRules) -> dict[str, str]:
    """Return what ``--label-map`` renames of a model's labels.

    A label that the map also gives stays, so a map that swaps or shifts labels is for the data.
    """
    rules.declare(labels)
    names = {label: rules.name(label) for label in labels if not rules.gives(spelling(label))}
    return {old: new for old, new in names.items() if new and new not in (NONE, spelling(old))}


@dataclass(frozen=True)
class LabelledData:
    path: Path
    split: str | None
    options: ReadOptions

    @cached_property
    def _rules(self) -> LabelRules:
        return self.options.rules or LabelRules()

    def _two_way_labels(self) -> Sequence[str]:
        """Return a file's labels if they are those of two-way inference, and else none."""
        names: set[str] = set()
        parses: set[str] = set()
        for pair in read_pairs(self.path, replace(self.options, rules=self._rules)):
            names.update(filter(None, [pair.gold, *pair.votes]))
            parses.update(pair.parses)
            if "contradiction" in map(usual_name, names):
                return ()
        if is_scitail(names, parses):
            return SCITAIL_LABELS
        usual = set(map(usual_name, names))
        is_two_way = "not_entailment" in usual and "neutral" not in usual
        return TWO_WAY_LABELS if is_two_way else ()

    def match(self, predictor: Predictor) -> LabelMatch:
        renames = _renames(predictor.labels, self._rules)
        data_labels: Sequence[str] = ()
        data_task = None
        if self.path.is_dir():
            record = corpus_record(self.path)
            data_labels = [self._rules.name(name) or name for name in record.labels]
            data_task = record.task
        elif is_three_way([renames.get(label, label) for label in predictor.labels]):
            data_labels = self._two_way_labels()
        return match_labels(
            predictor.labels,
            predictor.task,
            renames=renames,
            data_labels=data_labels,
            data_task=data_task,
        )

    def chunks(
        self, match: LabelMatch, predictor: Predictor | None
    ) -> Iterator[tuple[pa.Table, np.ndarray, np.ndarray]]:
        """Yield records with their gold labels and votes, numbered as in ``match.names``."""
        labels, rules = LabelSet(match.names, _ADVICE, match.task), self._rules
        rules.declare(match.names)
        if not self.path.is_dir():
            options = replace(self.options, ranks=match.task == "ranking", rules=rules)
            for chunk in file_chunks(self.path, options, labels, split=self.split):
                yield chunk, *gold_and_votes(chunk)
            return
        dataset = corpus_split(self.path, self.split, self.options)
        for chunk in corpus_chunks(dataset, predictor):
            names = dataset.features["label"].names
            yield (
                chunk,
                *_in_model_order(*gold_and_votes(chunk), names, labels, rules, str(self.path)),
            )

    def _answers(
        self,
        match: LabelMatch,
        predictor: Predictor | None,
        visit: Callable[[pa.Table, np.ndarray], None],
        collect: Callable[[], np.ndarray],
    ) -> Answers:
        """``visit`` gets each chunk, and which of its rows have no blank text."""
        parts, asked, blank = [], [], 0
        for chunk, gold, votes in self.chunks(match, predictor):
            readable = np.array([not reason for reason in blank_reasons(chunk)])
            visit(chunk, readable)
            blank += int((~readable).sum())
            parts.append((gold[readable], votes[readable], pair_digests(chunk)[readable]))
            if match.task == "ranking":  # A question's rows may lie in several chunks.
                asked.append(chunk.select(["text_a", "group"]).filter(readable))
        if blank:
            logger.warning(f"Skipped: {blank:,} rows with a blank text.")
        if not any((gold != NO_LABEL).any() for gold, *_ in parts):
            raise InputError(f"{self.path} has no row with a gold label. See --label and --votes.")
        gold, votes, digests = map(np.concatenate, zip(*parts, strict=True))
        questions = question_numbers(pa.concat_tables(asked)) if asked else None
        calibration = calibration_of(predictor) if predictor else Calibration()
        return Answers(match, collect(), calibration, gold, votes, questions, digests, blank)

    def answers_of(self, predictor: Predictor) -> Answers:
        parts: list[tuple[np.ndarray, np.ndarray]] = []
        answers = self._answers(
            self.match(predictor),
            predictor,
            visit=lambda chunk, readable: parts.append(
                probabilities_and_cuts(predictor, chunk.filter(readable))
            ),
            collect=lambda: np.concatenate([given for given, _ in parts]),
        )
        return replace(answers, truncated=sum(int(cut.sum()) for _, cut in parts))

    def _labels_for(self, predictions: Path) -> tuple[list[str], PairTask]:
        if self.path.is_dir():
            record = corpus_record(self.path)
            if not record.labels:
                raise InputError(f"{self.path} holds no labelled pairs.")
            self._rules.declare(record.labels)
            names = [self._rules.name(name) or name for name in record.labels]
            return list(dict.fromkeys(names)), record.task
        census = LabelCensus()
        parses: set[str] = set()
        for pair in read_pairs(self.path, self.options):
            census.add(pair)
            parses.update(pair.parses)
        used = set(census.first_places)
        predicted_task = task_of_predictions(predictions, self.options)
        for task, pair_of_labels in TASK_LABELS.items():
            known = label_indices(task) if task == predicted_task else pair_of_labels
            if used and used <= set(known):
                return list(pair_of_labels), task
        if is_scitail(used, parses):
            return list(SCITAIL_LABELS), "nli"
        return census.labels(self._rules), "nli"

    def answers_in(self, path: Path) -> tuple[Answers, bool]:
        """Read a file of predictions. The flag says whether it has probabilities."""
        names, task = self._labels_for(path)
        self._rules.declare(names)
        file = PredictionFile(path, self.options, LabelSet(names, _ADVICE, task))
        ids: list[str] = []
        masks: list[np.ndarray] = []

        def visit(chunk: pa.Table, readable: np.ndarray) -> None:
            ids.extend(chunk["id"].to_pylist())
            masks.append(readable)

        answers = self._answers(
            LabelMatch.unchanged(names, task),
            None,
            visit,
            collect=lambda: file.for_rows(ids, np.concatenate(masks), self.path),
        )
        file.refuse_gold(answers, self.path)
        return answers, file.has_probabilities

    def prior(self, answers: Answers, predictor: Predictor | None) -> tuple[np.ndarray, str]:
        """Return the label shares of the baseline, and whose they are."""
        if predictor and (shares := training_shares(predictor)) is not None:
            return shares @ answers.match.matrix, "its training data"
        if self.path.is_dir() and "train" in (corpus := open_corpus(self.path)):
            train, labels = corpus["train"], LabelSet(answers.labels, _ADVICE, answers.task)
            targets, names = gold_and_votes(train.data.table), train.features["label"].names
            with suppress(InputError):  # Train may have a label that the model lacks.
                _, votes = _in_model_order(*targets, names, labels, self._rules, str(self.path))
                if (shares := label_shares(votes)) is not None:
                    return shares, "the corpus's train split"
        shares = label_shares(answers.votes)
        assert shares is not None  # A gold label is a vote.
        return shares, "the scored rows"


def dev_data(path: Path, split: str | None, options: ReadOptions) -> LabelledData:
    """Take a file, or a corpus's dev unless a split is named."""
    return LabelledData(path, split or ("dev" if path.is_dir() else None), options)


def summary(answers: Answers, metrics: Collection[str]) -> dict[str, float | None]:
    """Return those of the metrics that the task has, and the effect of abstaining."""
    found = {name: value for name, value in answers.report.metrics.items() if name in metrics}
    return {**found, **abstention(answers)}


def warn_of_seen(run: str | Path, digests: np.ndarray) -> dict[str, int]:
    """Count the pairs that a run has seen, by how. Without a record of that, nothing is said."""
    seen = read_seen(run)
    counts = {use: int(was_seen(seen, use, digests).sum()) for use in _USES if use in seen}
    for use, count in counts.items():
        if count:
            logger.warning(
                f"Warning: {count:,} of these {len(digests):,} pairs were in the {use} data of "
                f"{run}. It was {_USES[use]} them, so they flatter it."
            )
    return counts
