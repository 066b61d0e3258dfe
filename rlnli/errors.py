"""The one exception that stands for a user's mistake, and messages that are safe to print."""

import logging
import re
from collections.abc import Iterable
from difflib import get_close_matches
from importlib import import_module
from typing import Any

PACKAGES = ("rlnli", "annotators", "pipelines")

# Codes in users' text that a terminal would act on, or that reorder what is around them:
# C0 but for tab and newline, C1, the line and paragraph separators, and Unicode's Bidi_Control.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]")


def visible(text: object) -> str:
    """Spell out control characters as JSON does, so that a line of JSON keeps its meaning."""
    return _CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", str(text))


def _keep_out_of_logs() -> None:
    """Cover our own loggers, whatever handles them. A logger's filter would miss its children."""
    make_record = logging.getLogRecordFactory()

    def make_visible_record(*arguments: Any, **keywords: Any) -> logging.LogRecord:
        record = make_record(*arguments, **keywords)
        is_ours = str(record.name).partition(".")[0] in PACKAGES
        if is_ours and _CONTROL.search(message := record.getMessage()):
            record.msg, record.args = visible(message), ()
        return record

    logging.setLogRecordFactory(make_visible_record)


_keep_out_of_logs()  # Here, since importing any part of rlnli imports this module first.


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
