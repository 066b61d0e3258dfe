"""Opening, scoring and explaining a model that labels pairs."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rlnli.data.rows.tables import Table
from rlnli.metrics import evaluation
from rlnli.metrics.baseline import against_prior
from rlnli.metrics.calibration import Calibration
from rlnli.metrics.rankings import QUESTION_RULES
from rlnli.tasks.pairs.explaining import pair_sections
from rlnli.tasks.pairs.labelled import LabelledPairs
from rlnli.tasks.pairs.predictor import Predictor
from rlnli.tasks.predicting import PredictingSide, Scores
from rlnli.tasks.sections import Section
from rlnli.tasks.source import Source

if TYPE_CHECKING:
    from rlnli.saved.ensembles import Member

logger = logging.getLogger(__name__)

_USES = {"train": "trained on", "dev": "tuned on"}
_MEANINGS = {
    "n": "rows with a gold label",
    "skipped": "rows without one",
    "blank": "rows with a blank text, which are in no score",
    "truncated": "rows of which the model read only a part",
    "questions": "in MAP and MRR",
    "questions_skipped": "left out by the rule",
    "answered": "share of the n rows on which the model does not abstain",
    "accuracy_answered": "on those",
}


class PairPredicting(PredictingSide):
    def open(
        self, members: Sequence["Member"], calibration: Calibration | None, stanza: Path | None
    ) -> Predictor:
        from rlnli.tasks.pairs.scorer import NetworkScorer  # An export is scored without torch.

        return Predictor([NetworkScorer(member, stanza) for member in members], calibration)

    def score(self, model: Predictor, source: Source) -> Scores:
        pairs = LabelledPairs(source)
        answers = pairs.answers_of(model)
        seen = {use: int(rows.sum()) for use, rows in model.has_seen(answers.digests).items()}
        for use, count in seen.items():
            if count:
                logger.warning(
                    f"Warning: {count:,} of these {len(answers.gold):,} pairs were in the {use} "
                    f"data of {model.origin.name}. It was {_USES[use]} them, so they flatter it."
                )
        return _scores(pairs, answers, model, {"seen": seen})

    def explain(self, model: Predictor, source: Source, limit: int) -> list[Section]:
        return pair_sections(model, LabelledPairs(source), limit)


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
    return Scores(answers.report.metrics, by_item, _MEANINGS | {"question_rule": rule}, in_full)
