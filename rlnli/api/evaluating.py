"""``rlnli.evaluate``. The commands evaluate and compare come through here too."""

from dataclasses import replace
from typing import Any, TypeAlias, Unpack

import pandas as pd

from rlnli.data.reading import Reading
from rlnli.data.rows.options import ReadOptions
from rlnli.data.rows.tables import Table, table_of
from rlnli.errors import InputError, suggest
from rlnli.loading import Place, open_model
from rlnli.metrics.rankings import QUESTION_RULES, QuestionRule
from rlnli.support.wording import command, option
from rlnli.tasks import task_named
from rlnli.tasks.claims.checker import Checker
from rlnli.tasks.claims.labelled import (
    asks_for_check,
    holds_checks,
    score_checker,
    score_saved_checks,
)
from rlnli.tasks.pairs.predicting import score_predictions
from rlnli.tasks.predicting import Model, Scores
from rlnli.tasks.source import Inputs, Source, source_of

Scored: TypeAlias = Model[Any] | Place | Table | pd.DataFrame  # A table holds predictions.


def scores_of(
    model: Scored,
    source: Source,
    questions: QuestionRule | None = None,
    stanza: Place | None = None,
    *,
    check: bool = False,
) -> Scores:
    if questions:
        if questions not in QUESTION_RULES:
            raise InputError(f"Unknown rule '{questions}'. {suggest(questions, QUESTION_RULES)}")
        source = replace(source, question_rule=questions)
    if isinstance(model, Table | pd.DataFrame):
        table = table_of(model, "predictions")
        if not questions and (check or holds_checks(table)):
            return score_saved_checks(table, source)
        scores = score_predictions(table, source)
    else:
        model = open_model(model, stanza=stanza)
        if not questions and asks_for_check(model, source, check):
            return score_checker(Checker(model), source)
        scores = task_named(model.task).predicting.score(model, source)
    if (questions or source.options.columns.group_by) and "map" not in scores.metrics:
        raise InputError(
            f"{option('questions')} and {option('group_by')} are for ranking, and the model was "
            f"not trained on a corpus from {command('prepare')} with {option('task', 'ranking')}."
        )
    return scores


def evaluate(
    model: Scored,
    data: Inputs,
    *,
    split: str | None = None,
    questions: QuestionRule | None = None,
    check: bool = False,
    **reading: Unpack[Reading],
) -> dict[str, Any]:
    """Score a model against gold labels and votes. Return what ``evaluate --json`` prints.

    Args:
        model: a predictor, what ``rlnli.load`` takes, or a DataFrame of predictions.
        data: a DataFrame, a Dataset, a list of dicts, a corpus, or a corpus's folder.
        split: of a corpus. By default, test.
        questions: those in MAP and MRR: ``"answerable"``, ``"clean"`` or ``"all"``.
        check: read the rows as documents and claims, as a column ``document`` also asks.
        reading: the columns and labels, as ``rlnli.prepare`` takes them.
    """
    source = source_of(data, ReadOptions.from_keywords(reading), split)
    return scores_of(model, source, questions, check=check).report()
