"""The value of every key under a preset."""

from typing import Any

from rlnli.models import source_of_settings
from rlnli.models.config import build_config
from rlnli.settings import flatten


def preset_values(model: str, preset: str) -> dict[str, Any]:
    return flatten(build_config(source_of_settings(model), preset).model_dump())
