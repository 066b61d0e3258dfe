"""Messages name keywords to a Python caller, and flags in the shell."""

from collections.abc import Iterator
from contextlib import contextmanager

_is_shell = False  # Not a context variable, since threads must see it too.


@contextmanager
def in_shell() -> Iterator[None]:
    global _is_shell
    before, _is_shell = _is_shell, True
    try:
        yield
    finally:
        _is_shell = before


def either(*, shell: str, python: str) -> str:
    return shell if _is_shell else python


def option(name: str, value: object = None) -> str:
    """Return ``--labels a,b`` or ``labels=['a', 'b']``. Call it when the message is made."""
    if not _is_shell:
        return f"{name}=" if value is None else f"{name}={value!r}"
    flag = f"--{name.replace('_', '-')}"
    if value is None or value is True:
        return flag
    if isinstance(value, dict):
        value = [f"{old}={new}" for old, new in value.items()]
    if isinstance(value, list | tuple):
        value = (" " if name == "votes" else ",").join(map(str, value))
    return f"{flag}={value}" if str(value).startswith("-") else f"{flag} {value}"


def command(name: str) -> str:
    """Name a command that is also a function of ``rlnli``."""
    return either(shell=f"'rlnli {name}'", python=f"rlnli.{name}")
