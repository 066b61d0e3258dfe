"""Plain text for a terminal."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence

from rlnli.errors import visible


def shown(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.4f}"
    if isinstance(value, int) and not isinstance(value, bool):
        return f"{value:,}"
    # A row may hold line breaks, or codes that a terminal would act on.
    return "-" if value is None else visible(" ".join(str(value).split()))


def as_setting(value: object) -> str:
    """Write a value as it would be typed after ``key=``."""
    return value if isinstance(value, str) else json.dumps(value)


def aligned(rows: Iterable[Sequence[object]]) -> Iterator[str]:
    cells = [[shown(value) for value in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        yield "  ".join(map(str.ljust, row, widths)).rstrip()


def fields(values: Mapping[str, object]) -> Iterator[str]:
    """Yield a line for each value that is known."""
    return aligned((name, value) for name, value in values.items() if value not in (None, ""))


def section(title: str, lines: Iterable[str]) -> Iterator[str]:
    if body := [f"  {line}".rstrip() for line in lines]:
        yield from ("", title, *body)
