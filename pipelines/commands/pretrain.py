"""``rlnli pretrain``: mined markers into a sentence encoder."""

from dataclasses import dataclass
from typing import Annotated

from typer import Option

from pipelines.commands.train import Training


@dataclass(kw_only=True)
class Pretrain(Training):
    """Train a sentence encoder to predict mined markers."""

    model: Annotated[
        str, Option(metavar="NAME", help="Another model to pretrain: a matcher, or transformer.")
    ] = "marker"

    def _chosen(self) -> tuple[str, None, None]:
        return self.model, None, None
