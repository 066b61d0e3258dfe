"""``rlnli run``: a recipe's steps in order, with the finished ones skipped."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from pipelines.commands import command_class
from pipelines.flags.base import Command


@dataclass(kw_only=True)
class Run(Command):
    """Run a recipe's steps in order, skipping the finished ones."""

    recipe: Annotated[
        str,
        Argument(
            metavar="RECIPE", help="demo, distil, dman, dman-paper, stanza-small or a YAML file."
        ),
    ]
    out: Annotated[Path, Option(metavar="FOLDER", help="Holds each step's output.")]
    assignments: Annotated[
        Mapping[str, Any],
        Argument(metavar="[KEY=VALUE]...", help="The recipe's inputs, settings, or STEP.KEY."),
    ] = field(default_factory=dict)

    def check(self) -> None:
        from pipelines.recipes.recipe import load_recipe
        from pipelines.recipes.running import RecipeRun
        from rlnli.support.processes import require_one_process

        require_one_process("run")
        self._run = RecipeRun(load_recipe(self.recipe, self.assignments), self.out, command_class)

    def run(self) -> Iterator[str]:
        return self._run.perform()
