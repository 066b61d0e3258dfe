"""The one exception that stands for a user's mistake."""

from collections.abc import Iterable
from difflib import get_close_matches
from importlib import import_module
from typing import Any

from rlnli.support.control_characters import keep_out_of_logs, visible

keep_out_of_logs()  # Here, since importing any part of rlnli imports this module first.


class InputError(ValueError):
    """A file, setting or argument cannot be used. The message names the cause and the fix."""

    def __str__(self) -> str:
        return visible(super().__str__())


def brief(error: Exception) -> str:
    """Return a library's message as one short line."""
    return " ".join(str(error).split())[:300]


def import_extra(module: str, *, extra: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(f"This needs {module}: pip install 'rlnli[{extra}]'") from error


def suggest(name: str, known: Iterable[str]) -> str:
    """Return the close match to a mistyped name, or else the choices, as a sentence."""
    choices = list(known)
    close = get_close_matches(name, choices, n=1, cutoff=0.7)
    return f"Did you mean '{close[0]}'?" if close else f"Choose from: {', '.join(choices)}."


def check_format_version(record: object, newest: int, what: str) -> None:
    """Refuse stored data that this release cannot read."""
    found = record.get("format_version") if isinstance(record, dict) else None
    if not isinstance(found, int):
        raise InputError(f"{what} has no format version: it is damaged, or rlnli did not write it.")
    if found > newest:
        raise InputError(
            f"{what} has format version {found}, and this release reads up to {newest}. "
            "Upgrade rlnli."
        )
