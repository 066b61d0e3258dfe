"""``hf:OWNER/NAME[:CONFIG]`` data sets, through ``datasets``."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import datasets

from rlnli.corpus.splitting import our_split
from rlnli.errors import InputError, suggest

logger = logging.getLogger(__name__)

_PREFIX = "hf:"


def is_hub_name(name: str) -> bool:
    return name.startswith(_PREFIX)


def load_hub_dataset(name: str, **options: Any) -> Any:
    path, _, config = name.removeprefix(_PREFIX).partition(":")
    try:
        return datasets.load_dataset(path, config or None, **options)
    except Exception as error:  # datasets passes on whatever its network and file layers raise.
        reason = " ".join(str(error).split())
        raise InputError(f"{name} cannot be loaded: {reason}") from error


def hub_splits(name: str, chosen: Mapping[str, Sequence[object]]) -> list[tuple[str, str, Any]]:
    """Return our split, a name and the rows, for each split that is ``chosen``, or else for all."""
    found = load_hub_dataset(name)
    mapped = [(ours, str(theirs)) for ours, names in chosen.items() for theirs in names]
    named = [theirs for _, theirs in mapped]
    for ours, theirs in mapped:
        if theirs not in found:
            raise InputError(
                f"{name} has no split '{theirs}'. Beside hf:, --{ours} names a split, not a file. "
                f"Choose from: {', '.join(found)}."
            )
        if named.count(theirs) > 1:
            raise InputError(f"The split '{theirs}' of {name} is named twice.")
    if not mapped:
        mapped = [(our_split(theirs), theirs) for theirs in found]
        if others := [theirs for ours, theirs in mapped if ours not in ("train", "dev", "test")]:
            logger.warning(
                f"{name}: these splits become none of train, dev and test: {', '.join(others)}. "
                f"Map them with --train, --dev and --test, as in --train {others[0]}."
            )
    elif unread := [
        f"{key} ({len(rows):,} rows)" for key, rows in found.items() if key not in named
    ]:
        logger.warning(
            f"{name}: no flag names these splits, so they are not read: {', '.join(unread)}."
        )
    return [(ours, f"{name} {theirs}", found[theirs]) for ours, theirs in mapped]


def stated_size(name: str) -> tuple[int, int] | None:
    """Return the rows and bytes of a data set's train split, if its card gives them."""
    splits = load_hub_dataset(name, split="train", streaming=True).info.splits or {}
    train = splits.get("train")
    return (train.num_examples, train.num_bytes) if train and train.num_examples else None


def stream_texts(name: str, column: str) -> Iterator[str]:
    for row in load_hub_dataset(name, split="train", streaming=True):
        if column not in row or not isinstance(row[column], str | None):
            raise InputError(f"{name} has no text column '{column}'. {suggest(column, row)}")
        yield row[column] or ""
