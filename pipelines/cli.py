"""The ``rlnli`` program: results on stdout, logs on stderr, and status 2 for a user's mistake."""

import io
import logging
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from pipelines.commands import app
from pipelines.steps import Step
from rlnli.errors import PACKAGES, InputError, visible
from rlnli.support.wording import in_shell


@app.command()
def run(
    recipe: Annotated[
        str, Argument(metavar="RECIPE", help="demo, dman, dman-paper, stanza-small or a YAML file.")
    ],
    out: Annotated[Path, Option(metavar="FOLDER", help="Holds each step's output.")],
    assignments: Annotated[
        list[str] | None,
        Argument(metavar="[KEY=VALUE]...", help="The recipe's inputs, settings, or STEP.KEY."),
    ] = None,
) -> Step:
    """Run a recipe's steps in order, skipping the finished ones."""
    from pipelines.steps.run import Run

    return Run(recipe, out, assignments or [])


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"rlnli {version('rlnli')}")
        raise typer.Exit


def _execute(step: Step, **_: object) -> None:
    import datasets

    from rlnli.support.notices import say_once

    say_once.cache_clear()  # A process may run several commands.
    datasets.disable_progress_bars()
    try:
        step.check()
        for line in step.run():
            print(visible(line))
        sys.stdout.flush()
    except KeyboardInterrupt as stop:
        print(f"Stopped. {visible(stop)}", file=sys.stderr)
        raise


@app.callback(result_callback=_execute)
def _options(
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    for package in PACKAGES:
        logger = logging.getLogger(package)
        logger.handlers = [logging.StreamHandler()]
        logger.setLevel(logging.INFO)


def main(arguments: Sequence[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # Its encoding may lack a letter of a user's text.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with in_shell():
            typer.main.get_command(app).main(arguments, prog_name="rlnli")
    except (InputError, OSError) as error:
        print(f"Error: {visible(error)}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
    except ModuleNotFoundError as error:  # An environment may be made for serving exports alone.
        print(f"Error: This command needs {error.name}, which is not installed.", file=sys.stderr)
        sys.exit(2)
