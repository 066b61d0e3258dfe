"""Opening, scoring and explaining a model that labels pairs."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa

from rlnli.data.records import NO_LABEL, per_text
from rlnli.data.rows.tables import Table
from rlnli.data.targets import vote_shares
from rlnli.metrics import evaluation
from rlnli.metrics.baseline import against_prior
from rlnli.metrics.calibration import Calibration
from rlnli.metrics.labels import jensen_shannon_distance
from rlnli.metrics.rankings import QUESTION_RULES
from rlnli.support.heat_maps import HeatMap
from rlnli.tasks.pairs.labelled import LabelledPairs
from rlnli.tasks.pairs.matching import label_task
from rlnli.tasks.pairs.predictor import Prediction, Predictor
from rlnli.tasks.pairs.word_effects import Stretch, word_effects
from rlnli.tasks.predicting import PredictingSide, Scores
from rlnli.tasks.sections import MISTAKES, Section, highest_first, sections
from rlnli.tasks.source import Source

if TYPE_CHECKING:
    from rlnli.saved.ensembles import Member

logger = logging.getLogger(__name__)

_GAPS = "The largest gaps to the votes"
_USES = {"train": "trained on", "dev": "tuned on"}
MEANINGS = {
    "n": "rows with a gold label",
    "skipped": "rows without one",
    "blank": "rows with a blank text, which are in no score",
    "truncated": "rows of which the model read only a part",
    "questions": "in MAP and MRR",
    "questions_skipped": "left out by the rule",
    "answered": "share of the n rows on which the model does not abstain",
    "accuracy_answered": "on those",
}


class PairCase(NamedTuple):
    texts: tuple[str, ...]
    prediction: Prediction
    gold: str | None
    votes: dict[str, int]
    gap: float | None  # The Jensen-Shannon distance from the votes, if there are several.
    grids: list[HeatMap]
    stretches: list[Stretch]  # Of a single text.
    template: str = "pair.html"


class PairPredicting(PredictingSide):
    def open(
        self, members: Sequence["Member"], calibration: Calibration | None, stanza: Path | None
    ) -> Predictor:
        from rlnli.tasks.pairs.scorer import NetworkScorer  # An export is scored without torch.

        return Predictor([NetworkScorer(member, stanza) for member in members], calibration)

    def score(self, model: Predictor, source: Source) -> Scores:
        pairs = LabelledPairs(source)
        answers = pairs.answers_of(model)
        seen = seen_counts(model.fitted_to(source), answers)
        return _scores(pairs, answers, model, {"seen": seen})

    def explain(self, model: Predictor, source: Source, limit: int) -> list[Section]:
        pairs = LabelledPairs(source)
        match = pairs.match(model)
        if not (chunks := list(pairs.chunks(match, model))):
            return []
        tables, *targets = zip(*chunks, strict=True)
        records, (gold, votes) = pa.concat_tables(tables), map(np.concatenate, targets)
        # Without labels, only the first rows are shown.
        is_labelled = (gold != NO_LABEL).any() or votes.any()
        given_answers = model.predictions(records if is_labelled else records.slice(0, limit))
        answers = [model.restated(answer, match) for answer in given_answers]
        labels, known = match.space.names, slice(len(answers))
        probabilities = np.array([[one.probabilities.get(n, 0) for n in labels] for one in answers])
        given = np.array(
            [NO_LABEL if one.label is None else labels.index(one.label) for one in answers]
        )
        is_wrong = (given != NO_LABEL) & (gold[known] != NO_LABEL) & (gold[known] != given)
        several = (given != NO_LABEL) & (votes[known].sum(axis=1) > 1)
        gaps = jensen_shannon_distance(vote_shares(votes[known]), probabilities)

        def case(at: int) -> PairCase:
            row = records.slice(at, 1)
            return PairCase(
                tuple(str(row[name][0]) for name in per_text(row, "text")),
                answers[at],
                None if gold[at] == NO_LABEL else labels[gold[at]],
                dict(zip(labels, votes[at].tolist(), strict=True)),
                float(gaps[at]) if several[at] else None,
                [] if answers[at].reason else model.heat_maps(row),
                word_effects(model, row, match, given[at]) if match.task.n_texts == 1 else [],
            )

        confidence = probabilities[np.arange(len(given)), given]
        ranked = {
            MISTAKES: highest_first(confidence, is_wrong),
            _GAPS: highest_first(gaps, several),
        }
        return sections(ranked, len(records), limit, case)


def seen_counts(model: Predictor, answers: evaluation.Answers) -> dict[str, int]:
    seen = {use: int(rows.sum()) for use, rows in model.has_seen(answers.digests).items()}
    unit = label_task(model.task).unit
    for use, count in seen.items():
        if count:
            logger.warning(
                f"Warning: {count:,} of these {len(answers.gold):,} {unit} were in the {use} "
                f"data of {model.origin.name}. It was {_USES[use]} them, so they flatter it."
            )
    return seen


def score_predictions(predictions: Table, source: Source) -> Scores:
    """Score the answers that some model gave elsewhere."""
    pairs = LabelledPairs(source)
    return _scores(pairs, pairs.answers_in(predictions), None, {})


def _scores(
    pairs: LabelledPairs,
    answers: evaluation.Answers,
    model: Predictor | None,
    added: dict[str, Any],
) -> Scores:
    def in_full() -> dict[str, Any]:
        prior = against_prior(answers, *pairs.prior(answers, model))
        return evaluation.scores(answers) | prior | added

    rule = f"a question needs {QUESTION_RULES[answers.rule]}"
    if answers.rule == "all":
        rule += "; with no right answer it scores 0"
    by_item = {} if answers.labels_alone else answers.by_item()
    return Scores(answers.report.metrics, by_item, MEANINGS | {"question_rule": rule}, in_full)
