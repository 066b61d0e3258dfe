"""``rlnli models``: the models that can be trained, or the settings of one."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated

from typer import Argument

from pipelines.flags.base import Command


@dataclass(kw_only=True)
class Models(Command):
    """List the models, or the settings of one with their default and paper values."""

    name: Annotated[
        str | None, Argument(metavar="[NAME]", help="The model whose settings to show.")
    ] = None

    def check(self) -> None:
        from rlnli.models import model_class, source_of_settings

        if self.name is not None:
            model_class(source_of_settings(self.name))

    def run(self) -> Iterable[str]:
        from pipelines.reports.presets import model_lines, setting_lines

        return model_lines() if self.name is None else setting_lines(self.name)
