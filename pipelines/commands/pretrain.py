"""``rlnli pretrain``: mined markers into a sentence encoder."""

from dataclasses import dataclass
from typing import Any

from pipelines.commands.train import Training


@dataclass(kw_only=True)
class Pretrain(Training):
    """Train a sentence encoder to predict mined markers."""

    def _request(self, **more: Any) -> Any:
        return super()._request(model="marker")
