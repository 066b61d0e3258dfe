"""A command from the keys of a recipe's step or a grid's row, checked as its flags would be."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import typer

from pipelines.flags.base import Command
from pipelines.flags.order import PER_FILE, tied_to_files
from pipelines.flags.parsing import parser_of
from rlnli.errors import InputError, suggest


def _several(text: str) -> list[str]:
    """Read ``train=a.csv,b.csv`` as two files."""
    parts = [text] if Path(text).exists() else text.split(",")
    return [str(Path(part).expanduser()) if part.startswith("~") else part for part in parts]


def from_keys(kind: type[Command], keys: Mapping[str, Any], **fixed: Any) -> Command:
    """A key is a flag's or an argument's name, or else a setting. No key sets a ``fixed`` one."""
    parser = parser_of(kind)
    flags = {
        flag.opts[0].lstrip("-").replace("-", "_"): flag
        for flag in parser.params
        if flag.name not in ("out", "settings", *fixed)
    }
    takes_settings = any(flag.name == "settings" for flag in parser.params)
    settings: dict[str, str | None] = {}
    given: list[tuple[str, str]] = []
    for key, value in keys.items():
        items = value if isinstance(value, list) else [value]
        name, dot, files = key.replace("-", "_").partition(".")
        if dot and name in PER_FILE and name in flags:  # As in sheet: {train: a, test: b}.
            given += [(name, f"{files}:{'' if item is None else item}") for item in items]
        elif name in flags and not dot:
            flag, texts = flags[name], [str(item) for item in items if item is not None]
            if (
                flag.multiple or flag.nargs == -1
            ) and name != "sheet":  # Its name may hold a comma.
                texts = [part for text in texts for part in _several(text)]
            given += [(flag.name, text) for text in texts]
        elif takes_settings:
            settings[key] = None if value in (None, "", "null") else str(value)
        else:
            raise InputError(f"Unknown key '{key}'. {suggest(key, flags)}")

    values, context = {}, typer.Context(parser)
    for flag in flags.values():
        texts = [text for name, text in given if name == flag.name]
        if texts or flag.required:
            value = (
                texts if flag.multiple or flag.nargs == -1 else ",".join(texts) if texts else None
            )
            try:
                values[flag.name] = flag.process_value(context, value)
            except typer.TyperException as error:
                raise InputError(error.format_message()) from error
    values |= tied_to_files(given, getattr(kind, "files", ())) | fixed
    if takes_settings:
        values["settings"] = settings
    return kind(**values)
