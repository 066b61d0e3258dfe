"""A model's answers on a labelled file or corpus, beside what people said."""

import logging
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from pipelines.chunks import corpus_chunks, corpus_split, file_chunks
from pipelines.corpus import corpus_record
from pipelines.readers.census import LabelCensus
from pipelines.readers.labels import NONE, LabelRules, LabelSet
from pipelines.readers.options import ReadOptions
from pipelines.readers.pairs import read_pairs
from pipelines.readers.predictions import PredictionFile
from rlnli.calibration import Calibration
from rlnli.data.pair_tasks import TASK_LABELS, PairTask
from rlnli.data.records import NO_LABEL
from rlnli.errors import InputError
from rlnli.evaluation import Answers, abstention
from rlnli.predictor import Predictor, calibration_of, probabilities
from rlnli.ranking import question_numbers
from rlnli.seen import pair_digests, read_seen
from rlnli.tasks.targets import gold_and_votes

logger = logging.getLogger(__name__)

_ADVICE = "Mend it, or see --label-map and --ignore-label."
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


@dataclass(frozen=True)
class LabelledData:
    path: Path
    split: str | None
    options: ReadOptions

    def chunks(
        self, names: list[str], task: PairTask, predictor: Predictor | None
    ) -> Iterator[tuple[pa.Table, np.ndarray, np.ndarray]]:
        """Yield records with their gold labels and votes, numbered as in ``names``."""
        labels, rules = LabelSet(names, _ADVICE, task), self.options.rules or LabelRules()
        rules.declare(names)
        if not self.path.is_dir():
            options = replace(self.options, task=task, rules=rules)
            for chunk in file_chunks(self.path, options, labels, split=self.split):
                yield chunk, *gold_and_votes(chunk)
            return
        dataset = corpus_split(self.path, self.split, self.options)
        for chunk in corpus_chunks(dataset, predictor):
            own = dataset.features["label"].names
            yield (
                chunk,
                *_in_model_order(*gold_and_votes(chunk), own, labels, rules, str(self.path)),
            )

    def _answers(
        self,
        names: list[str],
        task: PairTask,
        predictor: Predictor | None,
        visit: Callable[[pa.Table], None],
        collect: Callable[[], np.ndarray],
    ) -> Answers:
        parts, asked = [], []
        for chunk, *targets in self.chunks(names, task, predictor):
            visit(chunk)
            parts.append((*targets, pair_digests(chunk)))
            if task == "ranking":  # A question's rows may lie in several chunks.
                asked.append(chunk.select(["text_a", "group"]))
        if not any((gold != NO_LABEL).any() for gold, *_ in parts):
            raise InputError(f"{self.path} has no row with a gold label. See --label and --votes.")
        gold, votes, digests = map(np.concatenate, zip(*parts, strict=True))
        questions = question_numbers(pa.concat_tables(asked)) if asked else None
        calibration = calibration_of(predictor) if predictor else Calibration()
        return Answers(task, names, collect(), gold, votes, questions, digests, calibration)

    def answers_of(self, predictor: Predictor) -> Answers:
        parts: list[np.ndarray] = []
        return self._answers(
            predictor.labels,
            predictor.task,
            predictor,
            visit=lambda chunk: parts.append(probabilities(predictor, chunk)),
            collect=lambda: np.concatenate(parts),
        )

    def _own_labels(self) -> tuple[list[str], PairTask]:
        if self.path.is_dir():
            record = corpus_record(self.path)
            if "labels" not in record:
                raise InputError(f"{self.path} holds no labelled pairs.")
            return record["labels"], record.get("task", "nli")
        census = LabelCensus()
        for pair in read_pairs(self.path, self.options):
            census.add(pair)
        for task, names in TASK_LABELS.items():
            if census.counts and set(census.counts) <= set(names):
                return list(names), task
        return census.labels(self.options.rules or LabelRules()), "nli"

    def answers_in(self, path: Path) -> tuple[Answers, bool]:
        """Read a file of predictions. The flag says whether it has probabilities."""
        names, task = self._own_labels()
        file = PredictionFile(path, self.options, LabelSet(names, _ADVICE, task))
        ids: list[str] = []
        answers = self._answers(
            names,
            task,
            None,
            visit=lambda chunk: ids.extend(chunk["id"].to_pylist()),
            collect=lambda: file.for_rows(ids, self.path),
        )
        return answers, file.has_probabilities


def dev_data(path: Path, split: str | None, options: ReadOptions) -> LabelledData:
    """Take a file, or a corpus's dev unless a split is named."""
    return LabelledData(path, split or ("dev" if path.is_dir() else None), options)


def summary(answers: Answers, metrics: Collection[str]) -> dict[str, float | None]:
    """Return those of the metrics that the task has, and the effect of abstaining."""
    found = {name: value for name, value in answers.report.metrics.items() if name in metrics}
    return {**found, **abstention(answers)}


def warn_of_seen(run: Path, digests: np.ndarray, uses: Iterable[str] = _USES) -> dict[str, int]:
    """Count the pairs that a run has seen, by how. Without a record of that, nothing is said."""
    seen = read_seen(run)
    counts = {use: int(np.isin(digests, seen[use]).sum()) for use in uses if use in seen}
    for use, count in counts.items():
        if count:
            logger.warning(
                f"Warning: {count:,} of these {len(digests):,} pairs were in the {use} data of "
                f"{run}. It was {_USES[use]} them, so they flatter it."
            )
    return counts
