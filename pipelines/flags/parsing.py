"""A command's fields as the parser's parameters."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import MISSING, Field, fields
from inspect import Parameter, Signature
from typing import Annotated, Any, get_args, get_origin

from typer import Typer

from pipelines.flags.base import Command
from pipelines.flags.order import InOrder
from pipelines.flags.reading import ReadsFiles, ReadsLabels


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
    def make(**values: Any) -> Command:
        from rlnli.settings import parse_assignments

        given = {name: value for name, value in values.items() if value is not None}
        for field in fields(kind):
            if _container(field) is Mapping:
                given[field.name] = parse_assignments(given.get(field.name, ()))
        return kind(**given)

    # The reading flags come last, and among them those for whole files.
    groups = [{field.name for field in fields(base)} for base in (ReadsLabels, ReadsFiles)]
    reads = issubclass(kind, ReadsFiles)
    ordered = sorted(fields(kind), key=lambda field: [reads and field.name in g for g in groups])
    parameters = [_parameter(field) for field in ordered]
    vars(make).update(__signature__=Signature(parameters), files=getattr(kind, "files", ()))
    make.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return make


def register(app: Typer, name: str, kind: type[Command]) -> None:
    """Add a command that returns an unstarted ``kind``."""
    app.command(name, cls=InOrder, help=kind.__doc__)(_maker(kind))
