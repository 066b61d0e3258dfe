"""Markdown for generated cards, in which users' text stays text."""

import re
from collections.abc import Iterable, Sequence

from rlnli.errors import visible


def escape(text: object) -> str:
    return re.sub(r"[\\`*_\[\]<>|&#~$]", r"\\\g<0>", visible(" ".join(str(text).split())))


def table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    lines = [" | ".join(map(escape, row)) for row in (header, *rows)]
    lines.insert(1, " | ".join("---" for _ in header))
    return "\n".join(f"| {line} |" for line in lines)
