"""What the order of a command line says, which the parser would forget."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from typer.core import TyperCommand

from rlnli.errors import InputError


class _Given(NamedTuple):
    parameter: str
    value: str
    nth: int  # Among the values of its parameter.


def _in_order(parameters: Sequence[Any], line: Sequence[str]) -> Iterator[_Given]:
    """Yield the values of a line that has passed the parser."""
    options = {name: p for p in parameters if p.param_type_name == "option" for name in p.opts}
    arguments = [p for p in parameters if p.param_type_name == "argument"]
    words, counts = iter(line), Counter[str]()
    for word in words:
        flag, equals, value = word.partition("=")
        if word == "--" and options:
            options = {}
            continue
        if flag in options:
            parameter = options[flag]
            if not equals and not parameter.is_flag:
                value = next(words)
        else:
            parameter, value = arguments[0] if arguments[0].nargs == -1 else arguments.pop(0), word
        yield _Given(parameter.name, value, counts[parameter.name])
        counts[parameter.name] += 1


def _keyed(setting: str, line: Sequence[_Given], file_parameters: Sequence[str]) -> list[str]:
    """Return a repeated flag's values as ``PARAMETER:NAME``, one for each file.

    As many values as there are files that take one go to those in order. Otherwise each goes to
    the file before it.
    """
    from pipelines.readers.tables.per_file import applies

    files = [given for given in line if given.parameter in file_parameters]
    values = [given.value for given in line if given.parameter == setting]
    takers = [file for file in files if applies(setting, file.parameter, file.value)]
    chosen: dict[_Given, str] = {}
    last, is_after_each = None, True
    for given in line:
        if given in files:
            last = given
        elif given.parameter == setting:
            is_after_each = is_after_each and last is not None and last not in chosen
            chosen |= {last: given.value} if last else {}
    if len(values) == len(takers):
        chosen = dict(zip(takers, values, strict=True))
    elif not is_after_each:
        raise InputError(
            f"--{setting} is given {len(values)} times, and {len(takers)} of the files can take "
            "it. Give it once for all of them, or once after each file that it is for."
        )
    return [f"{file.parameter}:{chosen.get(file, '')}" for file in files]


class InOrder(TyperCommand):
    """Reads ``--votes a b`` as ``--votes a --votes b``, and ties repeated flags to their files."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        line: list[str] = []
        for argument in args:
            if line[-2:-1] == ["--votes"] and not argument.startswith("-"):
                line.append("--votes")
            line.append(argument)
        rest = super().parse_args(ctx, list(line))
        for setting in ("sheet", "encoding"):
            values = ctx.params.get(setting) or ()
            if len(values) > 1 and not any(":" in value for value in values):
                given = list(_in_order(self.params, line))
                ctx.params[setting] = _keyed(setting, given, vars(self.callback)["files"])
        return rest
