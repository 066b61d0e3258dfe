"""What a task says of its predictor, and how that is scored."""

import threading
from collections.abc import Iterable
from typing import Any, Protocol, TypeVar

from rlnli.errors import InputError

Answer = TypeVar("Answer")

# Held while texts become arrays: annotators open when first needed, and tokenisers keep state.
# Networks run outside it. One annotator is itself a predictor, which takes it again.
ENCODING = threading.RLock()


class Model(Protocol[Answer]):
    """A trained model of any task. Threads may share one."""

    task: str

    def predict(self, inputs: Iterable[Any], /) -> list[Answer]: ...


class PredictingSide(Protocol):
    """Made from its task."""


def not_a_number(model: str) -> InputError:
    return InputError(
        f"This {model} model gives scores that are not numbers (NaN): its weights are damaged, or "
        "its training diverged. Restore it from a copy, or train it again."
    )
