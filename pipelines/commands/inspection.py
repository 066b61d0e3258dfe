"""The commands that describe things and change nothing."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from pipelines.steps import Step


def inspect(
    path: Annotated[Path, Argument(metavar="PATH", help="A corpus, a run or a model folder.")],
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
) -> Step:
    """Show what a corpus, a run or a model holds."""
    from pipelines.steps.inspect import Inspect

    return Inspect(path, as_json)


def models(
    name: Annotated[
        str | None, Argument(metavar="[NAME]", help="The model whose settings to show.")
    ] = None,
) -> Step:
    """List the models, or the settings of one with their default and paper values."""
    from pipelines.steps.models import Models

    return Models(name)
