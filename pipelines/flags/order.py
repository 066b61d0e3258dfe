"""Which file each repeated ``--sheet`` or ``--encoding`` is for, by the order of what was given."""

from collections.abc import Iterator, Sequence
from typing import Any

from rlnli.errors import InputError

PER_FILE = ("sheet", "encoding")
Given = tuple[str, str]  # A field's name, and one of its values.


def in_order(parameters: Sequence[Any], line: Sequence[str]) -> Iterator[Given]:
    """Yield the values of a line that has passed the parser, which forgets their order."""
    options = {name: p for p in parameters if p.param_type_name == "option" for name in p.opts}
    arguments = [p for p in parameters if p.param_type_name == "argument"]
    words = iter(line)
    for word in words:
        flag, equals, value = word.partition("=")
        if word == "--" and options:
            options = {}
        elif flag in options:
            yield options[flag].name, value if equals or options[flag].is_flag else next(words)
        else:
            yield (arguments[0] if arguments[0].nargs == -1 else arguments.pop(0)).name, word


def _keyed(setting: str, line: Sequence[Given], file_fields: Sequence[str]) -> list[str]:
    """Return a repeated flag's values as ``FIELD:NAME``, one for each file.

    As many values as there are files that take one go to those in order. Otherwise each goes to
    the file before it.
    """
    from pipelines.readers.tables.per_file import applies

    files = [at for at, (name, _) in enumerate(line) if name in file_fields]
    values = {at: value for at, (name, value) in enumerate(line) if name == setting}
    takers = [at for at in files if applies(setting, *line[at])]
    owners = takers
    if len(values) != len(takers):
        owners = [max((file for file in files if file < at), default=-1) for at in values]
        if -1 in owners or len(set(owners)) < len(owners):
            raise InputError(
                f"--{setting} is given {len(values)} times, and {len(takers)} of the files can "
                "take it. Give it once for all of them, or once after each file that it is for."
            )
    chosen = dict(zip(owners, values.values(), strict=True))
    return [f"{line[at][0]}:{chosen.get(at, '')}" for at in files]


def tied_to_files(line: Sequence[Given], file_fields: Sequence[str]) -> dict[str, list[str]]:
    """Return the new values of the settings that are repeated and do not name their files."""
    tied = {}
    for setting in PER_FILE:
        values = [value for name, value in line if name == setting]
        if len(values) > 1 and not any(":" in value for value in values):
            tied[setting] = _keyed(setting, line, file_fields)
    return tied
