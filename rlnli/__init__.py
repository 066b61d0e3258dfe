"""Train and use models that compare two texts. The names in ``__all__`` are the public ones."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rlnli.errors import InputError

if TYPE_CHECKING:
    from rlnli.answerer import Answer, Answerer
    from rlnli.explanation.api import explain
    from rlnli.explanation.page import Page
    from rlnli.labeller import Labeller, Roles
    from rlnli.loading import load
    from rlnli.predictor import Prediction, Predictor, Ranked
    from rlnli.training.api import train

__all__ = [
    "Answer",
    "Answerer",
    "InputError",
    "Labeller",
    "Page",
    "Prediction",
    "Predictor",
    "Ranked",
    "Roles",
    "explain",
    "load",
    "train",
]

_HOMES = {
    "Answer": "rlnli.answerer",
    "Answerer": "rlnli.answerer",
    "Page": "rlnli.explanation.page",
    "explain": "rlnli.explanation.api",
    "Labeller": "rlnli.labeller",
    "Roles": "rlnli.labeller",
    "Prediction": "rlnli.predictor",
    "Predictor": "rlnli.predictor",
    "Ranked": "rlnli.predictor",
    "load": "rlnli.loading",
    "train": "rlnli.training.api",
}


def __getattr__(name: str) -> Any:
    # Importing torch takes seconds, which `rlnli --help` and the miner should not pay.
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    raise AttributeError(f"module 'rlnli' has no attribute {name!r}")
