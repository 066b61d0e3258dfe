"""An inference model, put to uses that it was not trained for."""

import logging
from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from rlnli.data.label_space import list_labels
from rlnli.errors import InputError
from rlnli.support.notices import say_once
from rlnli.support.wording import command
from rlnli.tasks.pairs.matching import usual_name

ENTAILMENT = ("entailment", "supported", "supports")
CONTRADICTION = ("contradiction", "contradicted", "refuted", "refutes")
_DOCUMENT_CHARACTERS = 1500  # Some 250 words, which few premises of training have.


def place_of(names: Sequence[str], labels: Sequence[str]) -> int | None:
    return next((at for at, label in enumerate(labels) if usual_name(label) in names), None)


def entailment_of(model: Any, use: str) -> int:
    """Return the place of that label, and refuse any other kind of model."""
    labels = getattr(model, "labels", []) if model.n_texts == 2 else []
    if (place := place_of(ENTAILMENT, labels)) is None:
        has = f"has the labels {list_labels(labels)}" if labels else "gives no label to a pair"
        raise InputError(
            f"{model.origin.name} {has}. {use} takes an inference model, with a label entailment "
            "or supported."
        )
    return place


def advice_on_documents() -> str:
    return f"To test a claim against a document, use {command('check')}."


def warn_of_documents(labels: Sequence[str], pairs: pa.Table) -> None:
    if place_of(["entailment"], labels) is None or "text_a" not in pairs.column_names:
        return
    if (pc.max(pc.utf8_length(pairs["text_a"])).as_py() or 0) > _DOCUMENT_CHARACTERS:
        say_once(
            "Warning: some premises are as long as documents, where inference models are often "
            f"sure and wrong. {advice_on_documents()}",
            logging.WARNING,
        )
