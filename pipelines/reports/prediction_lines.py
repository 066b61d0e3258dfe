"""One answer as a line of JSON."""

import json
from collections.abc import Collection
from dataclasses import asdict
from typing import Any

_ONLY_IF_SET = ("truncated", "reason")


def prediction_line(identifier: str, answer: Any, without: Collection[str] = ()) -> str:
    fields = {"id": identifier}
    for name, value in asdict(answer).items():
        if name not in without and (value or name not in _ONLY_IF_SET):
            fields[name] = value
    return json.dumps(fields)
