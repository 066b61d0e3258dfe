"""Train and use models that compare two texts. The names in ``__all__`` are the public ones."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rlnli.errors import InputError

if TYPE_CHECKING:
    from rlnli.api.auditing import audit
    from rlnli.api.calibrating import calibrate
    from rlnli.api.checking import check
    from rlnli.api.evaluating import evaluate
    from rlnli.api.explaining import explain
    from rlnli.api.predicting import predict, zero_shot
    from rlnli.api.preparing import prepare
    from rlnli.api.training import train
    from rlnli.auditing.report import Audit
    from rlnli.corpus.corpus import Corpus
    from rlnli.explanation.page import Page
    from rlnli.loading import load
    from rlnli.tasks.claims.checker import Check
    from rlnli.tasks.pairs.predictor import Prediction, Predictor, Ranked
    from rlnli.tasks.roles.predictor import Labeller, Roles
    from rlnli.tasks.spans.predictor import Answer, Answerer

_HOMES = {
    "prepare": "api.preparing",
    "audit": "api.auditing",
    "train": "api.training",
    "evaluate": "api.evaluating",
    "calibrate": "api.calibrating",
    "predict": "api.predicting",
    "zero_shot": "api.predicting",
    "check": "api.checking",
    "Check": "tasks.claims.checker",
    "explain": "api.explaining",
    "load": "loading",
    "Audit": "auditing.report",
    "Corpus": "corpus.corpus",
    "Page": "explanation.page",
    **dict.fromkeys(["Prediction", "Predictor", "Ranked"], "tasks.pairs.predictor"),
    **dict.fromkeys(["Answer", "Answerer"], "tasks.spans.predictor"),
    **dict.fromkeys(["Labeller", "Roles"], "tasks.roles.predictor"),
}
__all__ = [
    "Answer",
    "Answerer",
    "Audit",
    "Check",
    "Corpus",
    "InputError",
    "Labeller",
    "Page",
    "Prediction",
    "Predictor",
    "Ranked",
    "Roles",
    "audit",
    "calibrate",
    "check",
    "evaluate",
    "explain",
    "load",
    "predict",
    "prepare",
    "train",
    "zero_shot",
]


def __getattr__(name: str) -> Any:
    # Importing torch takes seconds, which `rlnli --help` and the miner should not pay.
    if name in _HOMES:
        return getattr(import_module(f"rlnli.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'rlnli' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
