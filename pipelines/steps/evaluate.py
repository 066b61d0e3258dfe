"""``rlnli evaluate``: the scores of a model, or of its predictions, on labelled data."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pipelines.readers.answers import LabelledData, warn_of_seen
from pipelines.readers.asked import scored_questions
from pipelines.readers.chunks import role_records
from pipelines.reports.layout import aligned, section, shown
from rlnli.data.rows.options import ReadOptions
from rlnli.errors import InputError
from rlnli.loading import load
from rlnli.metrics import evaluation
from rlnli.metrics.baseline import against_prior
from rlnli.metrics.evaluation import Answers
from rlnli.metrics.rankings import QUESTION_RULES, QuestionRule
from rlnli.tasks.pairs.predictor import Predictor
from rlnli.tasks.roles.predictor import Labeller, role_scores
from rlnli.tasks.spans.answering import mean_scores
from rlnli.tasks.spans.predictor import Answerer

_MEANINGS = {
    "n": "rows with a gold label",
    "skipped": "rows without one",
    "blank": "rows with a blank text, which are in no score",
    "truncated": "rows of which the model read only a part",
    "jsd": "Jensen-Shannon distance from the votes",
    "kl": "KL(votes || model), in nats",
    "brier": "squared distance from the votes",
    "total_variation": "half the absolute distance from the votes",
    "ece": "calibration error against the gold label",
    "ece_votes": "calibration error against the top label's share of the votes",
    "f1": "of the positive label",
    "map": "mean average precision; ties count as the mean over their orders",
    "mrr": "mean reciprocal rank, likewise",
    "questions": "in MAP and MRR",
    "questions_skipped": "left out by the rule",
    "answered": "share of the n rows on which the model does not abstain",
    "accuracy_answered": "on those",
}
_ROLE_MEANINGS = {
    "n": "gold predicates",
    "precision": "of exact spans, given the gold predicates",
    "f1_detected": "the same F1, given the predicates that the model detects",
    "predicate_f1": "of detecting them",
}
_SPAN_MEANINGS = {
    "n": "questions with an answer",
    "skipped": "unanswerable ones",
    "blank": "those with a blank context or question",
    "truncated": "questions that were cut",
    "exact_match": "as SQuAD defines it",
    "f1": "likewise",
    "iterations": "of the pointer, on average",
    "changed": "share of the questions whose last guess is not the first",
    "converged": "share whose last guess repeats the one before",
    "cycled": "share that came back to a guess that they had left",
}
_OF_THE_PRIOR = ("prior_source", "beats_prior")


def _table(rows: list[dict[str, Any]]) -> Iterator[str]:
    return aligned([list(rows[0]), *(list(row.values()) for row in rows)] if rows else [])


def _lines(scores: Mapping[str, Any], meanings: Mapping[str, str]) -> Iterator[str]:
    intervals = scores.get("intervals", {})
    rows = [
        [
            name,
            value,
            *[" to ".join(map(shown, intervals.get(name, ())))] * bool(intervals),
            meanings.get(name, ""),
        ]
        for name, value in scores.items()
        if not isinstance(value, dict | list) and name not in _OF_THE_PRIOR
    ]
    yield from aligned([["", "", "95% interval", ""]] * bool(intervals) + rows)
    labels = [{"label": name, **own} for name, own in scores.get("per_label", {}).items()]
    yield from section("By gold label", _table(labels))
    title = "By the share of the votes that the commonest label has"
    yield from section(title, _table(scores.get("by_agreement", [])))
    yield from section("On the most confident rows", _table(scores.get("by_coverage", [])))
    even = [scores["uniform"]] if "uniform" in scores else []
    yield from section("With the same probability for every label", _table(even))
    if "prior" in scores:
        shares = ", ".join(
            f"{shown(name)} {share:.0%}" for name, share in scores["prior_shares"].items()
        )
        verdict = "beats" if scores["beats_prior"] else "does not beat"
        lines = [shares, *_table([scores["prior"]]), f"The model {verdict} this baseline."]
        yield from section(f"With the label shares of {scores['prior_source']}", lines)


@dataclass
class Evaluate:
    model: str | Path
    data: Path
    options: ReadOptions
    split: str | None = None
    as_json: bool = False
    stanza: Path | None = None
    questions: QuestionRule | None = None

    def check(self) -> None:
        """Nothing to do: the model and the data may be an earlier step's outputs."""

    def run(self) -> Iterator[str]:
        data, rule = (
            LabelledData(self.data, self.split, self.options),
            self.questions or "answerable",
        )
        zero = "; with no right answer it scores 0" * (rule == "all")
        meanings = _MEANINGS | {"question_rule": f"a question needs {QUESTION_RULES[rule]}{zero}"}
        if isinstance(self.model, Path) and self.model.is_file():
            answers, has_probabilities = data.answers_in(self.model)
            scores = self._score_pairs(data, answers, None, labels_alone=not has_probabilities)
        elif isinstance(model := load(self.model, stanza=self.stanza), Labeller):
            self._require_flags_of("srl")
            scores, meanings = self._score_roles(model), _ROLE_MEANINGS
        elif isinstance(model, Answerer):
            self._require_flags_of("span")
            scores, meanings = self._score_spans(model), _SPAN_MEANINGS
        else:
            answers = data.answers_of(model)
            scores = self._score_pairs(data, answers, model)
            scores["seen"] = warn_of_seen(self.model, answers.digests)
        yield from [json.dumps(scores)] if self.as_json else _lines(scores, meanings)

    def _require_flags_of(self, task: str) -> None:
        if task != "ranking" and (self.questions or self.options.columns.group_by):
            raise InputError(
                f"--questions and --group-by are for ranking, and {self.model} was not trained "
                "on a corpus from 'prepare --task ranking'."
            )

    def _score_pairs(
        self,
        data: LabelledData,
        answers: Answers,
        model: Predictor | None,
        *,
        labels_alone: bool = False,
    ) -> dict[str, Any]:
        self._require_flags_of(answers.task)
        answers = replace(answers, rule=self.questions or answers.rule)
        scores = evaluation.scores(answers, labels_alone=labels_alone)
        shares, source = data.prior(answers, model)
        return scores | against_prior(answers, shares, source, labels_alone=labels_alone)

    def _score_spans(self, answerer: Answerer) -> dict[str, Any]:
        rows, counts = scored_questions(answerer, self.data, self.split, self.options)
        return {"n": len(rows), **counts} | mean_scores(rows)

    def _score_roles(self, labeller: Labeller) -> dict[str, Any]:
        metrics = role_scores(labeller, role_records(self.data, self.split, self.options))
        if not metrics["n"]:
            raise InputError(f"{self.data} has no predicate with roles to score against.")
        return metrics
