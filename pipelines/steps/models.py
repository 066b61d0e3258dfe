"""``rlnli models``: the models that can be trained, or the settings of one."""

from collections.abc import Iterator
from dataclasses import dataclass

from pipelines.reports.layout import aligned, as_setting
from pipelines.reports.presets import preset_values
from rlnli.models import ENSEMBLES, NETWORKS, model_class, source_of_settings
from rlnli.models.config import config_schema
from rlnli.settings import describe_keys


def _summary(name: str) -> str:
    if name in ENSEMBLES:
        return f"The mean of {' and '.join(ENSEMBLES[name])}, trained one after the other."
    return (model_class(name).__doc__ or "").strip().partition("\n")[0]


@dataclass
class Models:
    name: str | None

    def check(self) -> None:
        if self.name is not None:
            model_class(source_of_settings(self.name))

    def run(self) -> Iterator[str]:
        if self.name is None:
            yield from aligned((name, _summary(name)) for name in sorted([*NETWORKS, *ENSEMBLES]))
            return
        default, paper = (preset_values(self.name, preset) for preset in ("default", "paper"))
        rows = [
            (key, as_setting(default[key]), as_setting(paper[key]), meaning)
            for key, meaning in describe_keys(config_schema(source_of_settings(self.name)))
        ]
        yield from (f"{self.name}: {_summary(self.name)}", "")
        yield from aligned([("key", "default", "paper", "meaning"), *rows])
