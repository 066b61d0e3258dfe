"""``rlnli.predict``."""

from pathlib import Path
from typing import Any, Unpack, overload

from rlnli.data.reading import Reading
from rlnli.loading import Place, open_model
from rlnli.tasks.pairs.predictor import Prediction
from rlnli.tasks.predicting import Answer, Model
from rlnli.tasks.source import Inputs


@overload
def predict(
    model: Model[Answer], data: Inputs, *, split: str | None = None, **reading: Unpack[Reading]
) -> list[Answer]: ...
@overload
def predict(
    model: Place, data: Inputs, *, split: str | None = None, **reading: Unpack[Reading]
) -> list[Prediction]: ...
def predict(
    model: Model[Any] | Place, data: Inputs, *, split: str | None = None, **reading: Unpack[Reading]
) -> list[Any]:
    """Return an answer for each row, in order, with its id, as ``model.predict`` does.

    Args:
        model: a predictor, or what ``rlnli.load`` takes.
        data: a DataFrame, a Dataset, a list of dicts or of pairs, a corpus, or a corpus's folder.
        split: of a corpus. By default, test.
        reading: as ``rlnli.prepare`` takes them. No labels are read.
    """
    inputs = Path(data) if isinstance(data, str) else data
    return open_model(model).predict(inputs, split=split, **reading)
