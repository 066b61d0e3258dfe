"""A command's fields as the parser's parameters."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import MISSING, Field, fields
from inspect import Parameter, Signature
from typing import Annotated, Any, get_args, get_origin

import typer
from typer.core import TyperCommand

from pipelines.flags.base import Command
from pipelines.flags.order import in_order, tied_to_files
from pipelines.flags.reading import READING_FLAGS

READING = "Reading files"


class _Parser(TyperCommand):
    """Reads ``--votes a b`` as ``--votes a --votes b``, and ties repeated flags to their files."""

    files: Sequence[str] = ()  # The fields that name files to read.

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        words = []
        for flag in self.params:
            if flag.param_type_name == "argument":
                words.append(str(flag.metavar))
            elif flag.required:
                words.append(f"{flag.opts[0]} {flag.metavar}")
        return [*words, "[OPTIONS]"]

    def help_sections(self, ctx: Any) -> dict[str, list[tuple[str, str]]]:
        sections: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Options": [], READING: []}
        for flag in self.params:
            name, text = flag.get_help_record(ctx) or ("", "")
            if flag.param_type_name == "argument":
                sections["Arguments"].append((str(flag.metavar), text))
            else:
                name = re.sub("<(int|float).*>", "N", name).replace("<", "").replace(">", "")
                is_reading = self.files and flag.name in READING_FLAGS and flag.metavar != "TEXT"
                sections[READING if is_reading else "Options"].append((name, text))
        return {title: rows for title, rows in sections.items() if rows}

    def format_options(self, ctx: Any, formatter: Any) -> None:
        for title, rows in self.help_sections(ctx).items():
            with formatter.section(title):
                formatter.write_dl(rows)

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        line: list[str] = []
        for argument in args:
            if line[-2:-1] == ["--votes"] and not argument.startswith("-"):
                line.append("--votes")
            line.append(argument)
        rest = super().parse_args(ctx, list(line))
        ctx.params |= tied_to_files(list(in_order(self.params, line)), self.files)
        return rest


def _container(field: Field[Any]) -> Any:
    return get_origin(get_args(field.type)[0])


def _parameter(field: Field[Any]) -> Parameter:
    kind, flag = get_args(field.type)
    default = Parameter.empty if field.default is MISSING else field.default
    if _container(field) is Mapping:
        kind, default = list[str], None
    elif _container(field) is Sequence:  # Typer knows lists alone, which cannot be defaults.
        kind, default = list[*get_args(kind)], default or None  # type: ignore[misc]
    return Parameter(
        field.name, Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, flag]
    )


def _maker(kind: type[Command]) -> Callable[..., Command]:
    """Typer reads flags from a function's signature."""

    def make(**values: Any) -> Command:
        from rlnli.settings import parse_assignments

        given = {name: value for name, value in values.items() if value is not None}
        for field in fields(kind):
            if _container(field) is Mapping:
                given[field.name] = parse_assignments(given.get(field.name, ()))
        return kind(**given)

    places = {name: place for place, name in enumerate(READING_FLAGS)}  # These come last.
    parameters = [_parameter(f) for f in sorted(fields(kind), key=lambda f: places.get(f.name, -1))]
    vars(make).update(__signature__=Signature(parameters))
    make.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return make


def parser_of(kind: type[Command]) -> Any:
    """Return the parser of a command line, whose result is an unstarted ``kind``."""
    app = typer.Typer(add_completion=False, rich_markup_mode=None)
    app.command(cls=_Parser, help=kind.__doc__)(_maker(kind))
    parser: Any = typer.main.get_command(app)
    parser.files = getattr(kind, "files", ())
    return parser
