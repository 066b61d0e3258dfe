"""``hf:OWNER/NAME[:CONFIG]`` data sets, through ``datasets``."""

from collections.abc import Iterator
from typing import Any

import datasets

from rlnli.errors import InputError, suggest

_PREFIX = "hf:"
_DEV_NAMES = ("validation", "valid", "val", "validation_matched")


def is_hub_name(name: str) -> bool:
    return name.startswith(_PREFIX)


def our_split(name: str) -> str:
    return "dev" if name in _DEV_NAMES else name.replace("validation", "dev")


def load_hub_dataset(name: str, **options: Any) -> Any:
    path, _, config = name.removeprefix(_PREFIX).partition(":")
    try:
        return datasets.load_dataset(path, config or None, **options)
    except Exception as error:  # datasets passes on whatever its network and file layers raise.
        reason = " ".join(str(error).split())
        raise InputError(f"{name} cannot be loaded: {reason}") from error


def stream_texts(name: str, column: str) -> Iterator[str]:
    for row in load_hub_dataset(name, split="train", streaming=True):
        if column not in row or not isinstance(row[column], str | None):
            raise InputError(f"{name} has no text column '{column}'. {suggest(column, row)}")
        yield row[column] or ""
