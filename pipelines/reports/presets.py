"""The models, and the value of every key under their presets."""

from collections.abc import Iterator
from typing import Any

from pipelines.reports.layout import aligned, as_setting
from rlnli.models import ENSEMBLES, NETWORKS, model_class, source_of_settings
from rlnli.models.config import build_config, config_schema
from rlnli.settings import describe_keys, flatten


def preset_values(model: str, preset: str) -> dict[str, Any]:
    return flatten(build_config(source_of_settings(model), preset).model_dump())


def _summary(name: str) -> str:
    if name in ENSEMBLES:
        return f"The mean of {' and '.join(ENSEMBLES[name])}, trained one after the other."
    return (model_class(name).__doc__ or "").strip().partition("\n")[0]


def model_lines() -> Iterator[str]:
    return aligned((name, _summary(name)) for name in sorted([*NETWORKS, *ENSEMBLES]))


def setting_lines(model: str) -> Iterator[str]:
    default, paper = (preset_values(model, preset) for preset in ("default", "paper"))
    rows = [
        (key, as_setting(default[key]), as_setting(paper[key]), meaning)
        for key, meaning in describe_keys(config_schema(source_of_settings(model)))
    ]
    yield from (f"{model}: {_summary(model)}", "")
    yield from aligned([("key", "default", "paper", "meaning"), *rows])
