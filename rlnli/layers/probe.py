"""The one way in which a model says what an explanation may show of it."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal

from torch import Tensor, nn

Axis = Literal["a", "b", "steps", "labels"]  # a and b are the tokens of the two texts.


class Probe(nn.Module):
    """Takes ``(batch, rows, columns)`` values and does nothing, unless this thread is watching.

    Args:
        softmax: whether the values are scores, which become shares of each row.
    """

    def __init__(
        self, title: str, *, rows: Axis = "b", columns: Axis = "a", softmax: bool = True
    ) -> None:
        super().__init__()
        self.title, self.axes, self.softmax = title, (rows, columns), softmax

    def forward(self, values: Tensor) -> Tensor:
        if (seen := _SEEN.get()) is not None:
            seen.append((self, values))
        return values


_SEEN: ContextVar[list[tuple[Probe, Tensor]] | None] = ContextVar("seen", default=None)


@contextmanager
def watching() -> Iterator[list[tuple[Probe, Tensor]]]:
    """Collect what passes through probes. Other threads may use the same network meanwhile."""
    seen: list[tuple[Probe, Tensor]] = []
    token = _SEEN.set(seen)
    try:
        yield seen
    finally:
        _SEEN.reset(token)
