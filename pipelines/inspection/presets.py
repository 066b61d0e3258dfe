"""The value of every key under a preset."""

from typing import Any

from rlnli.config import build_config
from rlnli.models import ENSEMBLES
from rlnli.settings import flatten


def source_of_settings(model: str) -> str:
    """An ensemble's members have the same keys and presets, so its first speaks for it."""
    return ENSEMBLES[model][0] if model in ENSEMBLES else model


def preset_values(model: str, preset: str) -> dict[str, Any]:
    return flatten(build_config(source_of_settings(model), preset).model_dump())
