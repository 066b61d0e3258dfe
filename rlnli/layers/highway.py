"""Stacks of highway layers, and of the plain layers that ablations put in their place."""

from typing import Literal

from torch import Tensor, nn

from rlnli.layers.dropout import Dropout
from rlnli.ops.linear import Linear

LayerKind = Literal["highway", "dense"]


class Highway(nn.Module):
    """``t * ReLU(Wh x) + (1 - t) * x``. Unlike allennlp-light's, it can change the width."""

    def __init__(self, input_width: int, output_width: int) -> None:
        super().__init__()
        self.transform = Linear(input_width, output_width)
        self.gate = Linear(input_width, output_width)
        same = input_width == output_width
        self.carry = nn.Identity() if same else Linear(input_width, output_width)
        for layer in self.children():
            if isinstance(layer, nn.Linear):  # torch's default shrinks the signal at each layer.
                nn.init.xavier_uniform_(layer.weight)

    def forward(self, inputs: Tensor) -> Tensor:
        transformed = self.transform(inputs).relu()
        carried = self.carry(inputs).to(transformed.dtype)
        return carried.lerp(transformed, self.gate(inputs).sigmoid())


def feed_forward(
    kind: LayerKind, *, input_width: int, width: int, depth: int, dropout: float
) -> nn.Sequential:
    """Return ``depth`` highway or ReLU layers, with dropout after each."""
    layers: list[nn.Module] = []
    for index in range(depth):
        before = width if index else input_width
        if kind == "highway":
            layers.append(Highway(before, width))
        else:
            layers += [Linear(before, width), nn.ReLU()]
        layers.append(Dropout(dropout))
    return nn.Sequential(*layers)
