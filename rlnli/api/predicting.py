"""``rlnli.predict`` and ``rlnli.zero_shot``."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Unpack, overload

from rlnli.data.reading import Reading
from rlnli.loading import Place, open_model
from rlnli.tasks.pairs.predictor import Prediction, Predictor
from rlnli.tasks.pairs.zero_shot import ZeroShot, check_request
from rlnli.tasks.predicting import Answer, Model
from rlnli.tasks.source import Inputs


def zero_shot(
    model: Predictor | Place, categories: Iterable[str], *, template: str | None = None
) -> Predictor:
    """Return a model of single texts whose labels are the categories, with no training.

    Args:
        model: an inference model, or what ``rlnli.load`` takes.
        categories: their names, in words that the model knows.
        template: the hypothesis, with ``{}`` for a category. By default, "This text is about {}."
    """
    return ZeroShot(open_model(model), categories, template)


def open_predictor(
    model: Model[Any] | Place,
    categories: Iterable[str] | None,
    template: str | None,
    stanza: Place | None = None,
) -> Model[Any]:
    if isinstance(categories, Iterator):
        categories = list(categories)
    check_request(categories, template)
    opened = open_model(model, stanza=stanza)
    return opened if categories is None else ZeroShot(opened, categories, template)


@overload
def predict(
    model: Model[Answer],
    data: Inputs,
    *,
    zero_shot: Iterable[str] | None = None,
    template: str | None = None,
    split: str | None = None,
    annotators: Iterable[object] | None = None,
    **reading: Unpack[Reading],
) -> list[Answer]: ...
@overload
def predict(
    model: Place,
    data: Inputs,
    *,
    zero_shot: Iterable[str] | None = None,
    template: str | None = None,
    split: str | None = None,
    annotators: Iterable[object] | None = None,
    **reading: Unpack[Reading],
) -> list[Prediction]: ...
def predict(
    model: Model[Any] | Place,
    data: Inputs,
    *,
    zero_shot: Iterable[str] | None = None,
    template: str | None = None,
    split: str | None = None,
    annotators: Iterable[object] | None = None,
    **reading: Unpack[Reading],
) -> list[Any]:
    """Return an answer for each row, in order, with its id, as ``model.predict`` does.

    Args:
        model: a predictor, or what ``rlnli.load`` takes.
        data: a DataFrame, a Dataset, a list of dicts or of pairs, a corpus, or a corpus's folder.
        zero_shot: categories, into which an inference model sorts single texts.
        template: as ``rlnli.zero_shot`` takes it.
        split: of a corpus. By default, test.
        annotators: a name for each row, to get what that person would say.
        reading: as ``rlnli.prepare`` takes them. No labels are read.
    """
    inputs = Path(data) if isinstance(data, str) else data
    opened = open_predictor(model, zero_shot, template)
    return opened.predict(inputs, split=split, annotators=annotators, **reading)
