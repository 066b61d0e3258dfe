"""``rlnli.check``."""

from typing import Any, Unpack

from rlnli import loading
from rlnli.data.reading import Reading
from rlnli.loading import Place, open_model
from rlnli.tasks.claims.checker import Check, Checker, Precision
from rlnli.tasks.predicting import Model
from rlnli.tasks.source import Inputs


def check(
    data: Inputs,
    model: Model[Any] | Place | None = None,
    *,
    precision: Precision = "fp32",
    split: str | None = None,
    **reading: Unpack[Reading],
) -> list[Check]:
    """Say how far each document supports its claim, sentence by sentence, with the evidence.

    Args:
        data: a list of ``(document, claim)``, or a DataFrame, a Dataset or a list of dicts with
            those columns. A document is a text or a list of passages.
        model: an inference model, or what ``rlnli.load`` takes. The default one is downloaded.
        precision: ``"auto"`` takes bfloat16 on a CPU that is faster in it.
        split: of a corpus. By default, test.
        reading: ``text_a`` names the documents' column, ``text_b`` the claims', and ``id`` the ids.
    """
    checker = Checker(open_model(model or loading.DEFAULT_MODEL), precision)
    return checker.predict(data, split=split, **reading)
