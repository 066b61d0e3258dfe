"""Train and use models that compare two texts. The names in ``__all__`` are the public ones."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rlnli.errors import InputError

if TYPE_CHECKING:
    from rlnli.api.explaining import explain
    from rlnli.api.training import train
    from rlnli.explanation.page import Page
    from rlnli.loading import load
    from rlnli.tasks.pairs.predictor import Prediction, Predictor, Ranked
    from rlnli.tasks.roles.predictor import Labeller, Roles
    from rlnli.tasks.spans.predictor import Answer, Answerer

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
    "Answer": "rlnli.tasks.spans.predictor",
    "Answerer": "rlnli.tasks.spans.predictor",
    "Page": "rlnli.explanation.page",
    "explain": "rlnli.api.explaining",
    "Labeller": "rlnli.tasks.roles.predictor",
    "Roles": "rlnli.tasks.roles.predictor",
    "Prediction": "rlnli.tasks.pairs.predictor",
    "Predictor": "rlnli.tasks.pairs.predictor",
    "Ranked": "rlnli.tasks.pairs.predictor",
    "load": "rlnli.loading",
    "train": "rlnli.api.training",
}


def __getattr__(name: str) -> Any:
    # Importing torch takes seconds, which `rlnli --help` and the miner should not pay.
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    raise AttributeError(f"module 'rlnli' has no attribute {name!r}")
