"""Explaining from Python."""

from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
from datasets import Dataset

from rlnli.data.records import NO_LABEL, checked_pairs, pair_table
from rlnli.data.targets import gold_and_votes
from rlnli.errors import InputError
from rlnli.explanation.cases import pair_sections, span_sections
from rlnli.explanation.page import Page, render
from rlnli.metrics.label_match import LabelMatch, match_labels, usual_name
from rlnli.tasks.pairs.predictor import Predictor, without_foreign_annotations
from rlnli.tasks.pairs.splits import pair_records
from rlnli.tasks.spans.answering import asked_of, asked_raw
from rlnli.tasks.spans.predictor import Answerer
from rlnli.tasks.spans.splits import passages_of


def require_explainable(model: object) -> Predictor | Answerer:
    if not isinstance(model, Predictor | Answerer):
        raise InputError(f"explain takes a model of pairs or a dcn, not a {type(model).__name__}.")
    return model


def _labelled(
    model: Predictor, rows: Dataset
) -> tuple[LabelMatch, pa.Table, np.ndarray, np.ndarray]:
    """Return the records, with their gold labels and votes in the order of the matched labels."""
    if "label" not in rows.column_names:
        raise InputError("A data set needs a column named label. Else pass a list of pairs.")
    names = getattr(rows.features["label"], "names", [])
    match = match_labels(model.labels, model.task, renames={}, data_labels=names, data_task=None)
    matched = list(map(usual_name, match.names))
    if model.task != "nli" or sorted(map(usual_name, names)) != sorted(set(matched)):
        names, places = match.names, np.arange(len(matched))
    else:
        places = np.array([matched.index(usual_name(name)) for name in names])
    records = pair_records(without_foreign_annotations(model, rows), names, model.task, "inputs")
    if "id" in rows.column_names:
        records = records.append_column("id", [list(map(str, rows["id"]))])
    gold, votes = gold_and_votes(records)
    gold = np.where(gold == NO_LABEL, NO_LABEL, places[gold])
    return match, records, gold, votes[:, places.argsort()]


def explain(
    model: Predictor | Answerer, inputs: Iterable[Sequence[str]] | Dataset, *, limit: int = 20
) -> Page:
    """Return a page that shows how a model came to its answers.

    Args:
        model: from ``rlnli.load`` or ``rlnli.train``.
        inputs: pairs of texts as ``predict`` takes them, or labelled rows as ``rlnli.train`` takes
            them, whose most confident mistakes and largest gaps to the votes come first.
        limit: the most rows to show.
    """
    require_explainable(model)
    rows = inputs if isinstance(inputs, Dataset) else list(inputs)
    if limit < 1 or not len(rows):
        raise InputError("explain needs at least one input, and a limit of 1 or more.")
    if isinstance(model, Answerer):
        if isinstance(rows, Dataset):
            asked = asked_of(passages_of(rows, "inputs").to_pylist())
        else:
            pairs = enumerate(checked_pairs(rows, "context, question"), start=1)
            asked = [asked_raw(*pair, str(number)) for number, pair in pairs]
        return render(span_sections(model, asked, limit))
    if isinstance(rows, Dataset):
        match, records, gold, votes = _labelled(model, rows)
    else:
        match, records = LabelMatch.unchanged(model.labels, model.task), pair_table(rows)
        gold, votes = np.full(len(rows), NO_LABEL), np.zeros((len(rows), len(model.labels)), int)
    return render(pair_sections(model, match, records, gold, votes, limit))
