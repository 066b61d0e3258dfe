"""``rlnli.explain``. The command comes through here too."""

from typing import Any, Unpack

from rlnli.data.reading import Reading
from rlnli.data.rows.options import ReadOptions
from rlnli.errors import InputError
from rlnli.explanation.page import Page, render
from rlnli.loading import Place, open_model
from rlnli.tasks import task_named
from rlnli.tasks.claims.labelled import asks_for_check, explain_checks
from rlnli.tasks.predicting import Model
from rlnli.tasks.source import Inputs, Source, source_of


def page_of(model: Model[Any], source: Source, limit: int, *, check: bool = False) -> Page:
    is_check = asks_for_check(model, source, check)
    sections_of = explain_checks if is_check else task_named(model.task).predicting.explain
    if limit < 1 or not (sections := sections_of(model, source, limit)):
        raise InputError("explain needs at least one input, and a limit of 1 or more.")
    return render(sections, unfinished=model.origin.unfinished)


def explain(
    model: Model[Any] | Place,
    inputs: Inputs,
    *,
    limit: int = 20,
    check: bool = False,
    split: str | None = None,
    **reading: Unpack[Reading],
) -> Page:
    """Return a page that shows how a model came to its answers.

    Args:
        model: a predictor, or what ``rlnli.load`` takes.
        inputs: pairs of texts, or data as ``rlnli.evaluate`` takes it. If it has labels, the most
            confident mistakes and the largest gaps to the votes come first.
        limit: the most rows to show.
        check: read the rows as documents and claims, as a column ``document`` also asks.
        split: of a corpus. By default, test.
        reading: the columns and labels, as ``rlnli.prepare`` takes them.
    """
    source = source_of(inputs, ReadOptions.from_keywords(reading), split)
    return page_of(open_model(model), source, limit, check=check)
