"""``rlnli evaluate``: a model's scores on a labelled file or corpus."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from pipelines.readers.labels import NONE, LabelRules, LabelSet
from pipelines.readers.pairs import ReadOptions
from pipelines.steps.scoring import corpus_chunks, corpus_split, file_chunks, role_records
from rlnli.data.records import NO_LABEL
from rlnli.errors import InputError
from rlnli.labeller import Labeller, role_scores
from rlnli.metrics import pair_report
from rlnli.predictor import Predictor, load, probabilities
from rlnli.ranking import QUESTION_RULES, QuestionRule, question_numbers
from rlnli.tasks.targets import gold_and_votes

_MEANINGS = {
    "n": "rows with a gold label",
    "skipped": "rows without one",
    "jsd": "Jensen-Shannon distance from the votes",
    "kl": "KL(votes || model), in nats",
    "ece": "calibration error against the gold label",
    "f1": "of the positive label",
    "map": "mean average precision; ties count as the mean over their orders",
    "mrr": "mean reciprocal rank, likewise",
    "questions": "in MAP and MRR",
    "questions_skipped": "left out by the rule",
}
_ROLE_MEANINGS = {
    "n": "gold predicates",
    "precision": "of exact spans, given the gold predicates",
    "f1_detected": "the same F1, given the predicates that the model detects",
    "predicate_f1": "of detecting them",
}


def _in_model_order(
    gold: np.ndarray,
    votes: np.ndarray,
    names: list[str],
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


@dataclass
class Evaluate:
    model: Path
    data: Path
    options: ReadOptions
    split: str | None = None
    as_json: bool = False
    stanza: Path | None = None
    questions: QuestionRule | None = None

    def check(self) -> None:
        """Nothing to do: the model and the data may be an earlier step's outputs."""

    def run(self) -> Iterator[str]:
        model = load(self.model, stanza=self.stanza)
        ranks = isinstance(model, Predictor) and model.task == "ranking"
        if not ranks and (self.questions or self.options.columns.group_by):
            raise InputError(
                f"--questions and --group-by are for ranking, and {self.model} was not trained "
                "on a corpus from 'prepare --task ranking'."
            )
        rule = self.questions or "answerable"
        metrics: Mapping[str, float | str]
        if isinstance(model, Labeller):
            metrics, meanings = self._score_roles(model), _ROLE_MEANINGS
        else:
            metrics, meanings = self._score_pairs(model, rule), _MEANINGS
        if ranks:
            metrics = {**metrics, "question_rule": rule}
            zero = "; with no right answer it scores 0" * (rule == "all")
            meanings = meanings | {
                "question_rule": f"a question needs {QUESTION_RULES[rule]}{zero}"
            }
        if self.as_json:
            yield json.dumps(metrics)
            return
        width = 1 + max(map(len, metrics))
        for name, value in metrics.items():
            shown = format(value, {int: ",", str: ""}.get(type(value), ".4f"))
            yield f"{name:<{width}}{shown:>{9 + ranks}}  {meanings.get(name, '')}".rstrip()

    def _score_roles(self, labeller: Labeller) -> dict[str, float]:
        metrics = role_scores(labeller, role_records(self.data, self.split, self.options))
        if not metrics["n"]:
            raise InputError(f"{self.data} has no predicate with roles to score against.")
        return metrics

    def _score_pairs(self, predictor: Predictor, rule: QuestionRule) -> dict[str, float]:
        task = predictor.task
        labels = LabelSet(predictor.labels, "Mend it, or see --label-map and --ignore-label.", task)
        rules = self.options.rules or LabelRules()
        rules.declare(predictor.labels)
        names = None
        if self.data.is_dir():
            dataset = corpus_split(self.data, self.split, self.options)
            chunks, names = corpus_chunks(dataset, predictor), dataset.features["label"].names
        else:
            options = replace(self.options, task=task)
            chunks = file_chunks(self.data, options, labels, split=self.split)
        parts, asked = [], []
        for chunk in chunks:
            targets = gold_and_votes(chunk)
            if names:
                targets = _in_model_order(*targets, names, labels, rules, str(self.data))
            parts.append((probabilities(predictor, chunk), *targets))
            if task == "ranking":  # A question's rows may lie in several chunks.
                asked.append(chunk.select(["text_a", "group"]))
        if not any((gold != NO_LABEL).any() for _, gold, _ in parts):
            raise InputError(f"{self.data} has no row with a gold label. See --label and --votes.")
        predicted, gold, votes = map(np.concatenate, zip(*parts, strict=True))
        questions = question_numbers(pa.concat_tables(asked)) if asked else None
        return pair_report(task, predicted, gold, votes, questions, rule).metrics
