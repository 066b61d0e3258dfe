"""What a step reads, for the commands that are still functions."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from rlnli.models.config import build_config


def _names(value: object) -> Iterator[str | Path]:
    if isinstance(value, Path) or (isinstance(value, str) and value and not value.isdecimal()):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _names(item)


def reads(step: Any) -> Iterator[str | Path]:
    if hasattr(step, "reads"):
        yield from step.reads()
        return
    skipped = ["out", "options", "name", "split", "preset", "size", "columns", "labels"]
    if type(step).__name__ == "Train":
        skipped.append("model")
        if step.model == "transformer":
            yield build_config(step.model, step.preset, step.settings).model.backbone
    yield from _names({k: v for k, v in vars(step).items() if k not in skipped and k[0] != "_"})
