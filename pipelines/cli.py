"""The ``rlnli`` program: results on stdout, logs on stderr, and status 2 for a user's mistake."""

import io
import logging
import sys
from collections.abc import Sequence
from itertools import chain
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from pipelines.commands import GROUPS, command_class
from pipelines.flags.base import Command
from pipelines.flags.parsing import parser_of
from rlnli.errors import PACKAGES, InputError, visible
from rlnli.support.wording import in_shell

_HELP = """Train models that compare two texts, from every vote and from discourse markers.

\b
Start with 'rlnli run demo --out demo', which needs no data, or with your own:
  rlnli prepare --train pairs.csv --split 80/10/10 --out corpus
  rlnli train corpus --model esim --out model
  rlnli evaluate model corpus
"""


class _Commands(TyperGroup):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        for name in chain(*GROUPS.values()):
            self.add_command(parser_of(command_class(name)), name)

    def get_help_option(self, ctx: Any) -> Any:
        option: Any = super().get_help_option(ctx)
        option.default = False  # Typer would import pydantic to check a None, which takes 0.2 s.
        return option

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for title, names in GROUPS.items():
            with formatter.section(title):
                formatter.write_dl(
                    [(n.ljust(width), self.commands[n].get_short_help_str(200)) for n in names]
                )


app = typer.Typer(
    cls=_Commands,
    help=_HELP,
    epilog="'rlnli COMMAND --help' lists a command's flags.",
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"rlnli {version('rlnli')}")
        raise typer.Exit


def _execute(command: Command, **_: object) -> None:
    import datasets

    from rlnli.support.notices import say_once

    say_once.cache_clear()  # A process may run several commands.
    datasets.disable_progress_bars()
    try:
        command.check()
        for line in command.run():
            print(visible(line))
        sys.stdout.flush()
    except KeyboardInterrupt as stop:
        print(f"Stopped. {visible(stop)}", file=sys.stderr)
        raise


@app.callback(result_callback=_execute)
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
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
