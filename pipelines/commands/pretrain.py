"""``rlnli pretrain``: mined markers into a sentence encoder."""

from dataclasses import dataclass

from pipelines.commands.train import Training


@dataclass(kw_only=True)
class Pretrain(Training):
    """Train a sentence encoder to predict mined markers."""

    def _chosen(self) -> tuple[str, None, None]:
        return "marker", None, None
