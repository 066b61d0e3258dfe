"""The one way in which a model says what an explanation may show of it."""

from typing import Literal

from torch import Tensor, nn

Axis = Literal["a", "b", "steps", "labels"]  # a and b are the tokens of the two texts.


class Probe(nn.Module):
    """Takes ``(batch, rows, columns)`` values and does nothing, until someone hooks into it.

    Args:
        softmax: whether the values are scores, which become shares of each row.
    """

    def __init__(
        self, title: str, *, rows: Axis = "b", columns: Axis = "a", softmax: bool = True
    ) -> None:
        super().__init__()
        self.title, self.axes, self.softmax = title, (rows, columns), softmax

    def forward(self, values: Tensor) -> Tensor:
        return values
