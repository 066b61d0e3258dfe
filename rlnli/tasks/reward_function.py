"""A Python function that pays a model's answers, and the checks on what it returns."""

import hashlib
import logging
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import torch

from rlnli.errors import InputError
from rlnli.support.processes import from_all, is_writer, processes

logger = logging.getLogger(__name__)

Row = dict[str, Any]
# Given rows and one answer to each, it returns as many numbers.
Reward = Callable[[list[Row], list[Any]], Any]

_ROWS_TRIED, ANSWERS_TRIED = 64, 16
_LARGEST = 1e15  # The square of a difference then stays within float32.


def rows_to_try(count: int) -> np.ndarray:
    return np.unique(np.linspace(0, count - 1, _ROWS_TRIED).astype(int))


def _number(value: Any, row: Row, answer: object) -> float:
    if not isinstance(value, str | bytes) and not getattr(value, "shape", ()):
        with suppress(TypeError, ValueError, OverflowError):
            if abs(number := float(value)) <= _LARGEST:
                return number
    name = row.get("id") or row.get("question")
    raise InputError(
        f"The reward function gave {value!r:.60} for the answer {answer!r:.80} to the row "
        f"{name!r:.80}. Each reward must be one finite number, of at most {_LARGEST:.0e} in size."
    )


def _listed(result: Any, count: int) -> list[Any]:
    if isinstance(result, np.ndarray | torch.Tensor):
        if result.shape == (count,):
            return list(result.tolist())
        found = f"an array of shape {tuple(result.shape)}"
    elif isinstance(result, Iterable) and not isinstance(result, str | bytes | Mapping | set):
        if len(values := list(result)) == count:
            return values
        found = f"{len(values):,}"
    else:
        found = f"{result!r:.60}"
    raise InputError(
        f"The reward function must return a number for each of its {count:,} answers, in their "
        f"order, and returned {found}."
    )


class RewardFunction:
    def __init__(self, function: Reward) -> None:
        self._function = function
        self.fingerprint: str | None = None

    def pay(self, rows: Sequence[Row], answers: Sequence[Sequence[Hashable]]) -> np.ndarray:
        """Return ``(n_rows, n_answers)``. An answer that a row repeats is asked about once."""
        drawn = [(number, answer) for number, own in enumerate(answers) for answer in own]
        asked = list(dict.fromkeys(drawn))
        # The function may run a network of its own, which training's modes must not reach.
        with torch.no_grad(), torch.autocast(processes().device.type, enabled=False):
            result = self._function([rows[n] for n, _ in asked], [answer for _, answer in asked])
            values = _listed(result, len(asked))
        paid = {
            (number, answer): _number(value, rows[number], answer)
            for (number, answer), value in zip(asked, values, strict=True)
        }
        return np.array([paid[key] for key in drawn]).reshape(len(rows), -1)

    def try_out(self, rows: Sequence[Row], answers: Sequence[Sequence[Hashable]]) -> None:
        """Meet its faults before a run writes anything, and digest what it pays.

        A digest of its code would miss a changed table of costs, and mind a renamed variable.
        """
        paid = self.pay(rows, answers)
        if np.array_equal(paid, self.pay(rows, answers)):
            rounded = " ".join(f"{value + 0.0:.4g}" for value in paid.flat)
            self.fingerprint = hashlib.sha256(rounded.encode()).hexdigest()
        else:
            self.fingerprint = None
            logger.warning(
                "The reward function pays one answer differently from call to call, so a resumed "
                "run cannot tell it from another such function."
            )
        if not np.ptp(paid, axis=1).any():
            logger.warning(
                f"On each of {len(rows)} rows that were tried, the reward function paid all "
                "answers alike. Such rows learn nothing from it."
            )

    def mean(self, rows: Sequence[Row], answers: Sequence[Hashable]) -> float:
        """Score one answer to each row. One process asks, so that all agree on the best epoch."""
        mean = self.pay(rows, [[answer] for answer in answers]).mean() if is_writer() else None
        return float(from_all(mean)[0])
