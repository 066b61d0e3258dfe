"""The markers that ``--markers`` names, itself or in a file."""

import logging
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from rlnli.data.records import MAX_LABELS
from rlnli.data.tokenizer import straighten
from rlnli.errors import InputError
from rlnli.support.files import read_lines

logger = logging.getLogger(__name__)

_MARKER = re.compile(r"\w+([ '-]\w+)*")
_COUNTED = re.compile(r"\t|(^|\s)\d+(\s|$)")  # A line of a table, as in "but 1024".
_PLACEHOLDER = re.compile(r"\[[\w -]*\]")


def _tidied(entry: str) -> str:
    """Published lists write "as_a_result," for "as a result"."""
    return " ".join(straighten(entry).lower().replace("_", " ").split()).strip('", ')


def _from_file(path: Path, encoding: str) -> Iterator[str]:
    for number, line in enumerate(read_lines(path, encoding), start=1):
        marker, place = _tidied(line), f"{path}, line {number}"
        if _PLACEHOLDER.fullmatch(marker):
            logger.warning("%s: leaving out %s, which is not a word or phrase.", place, marker)
        elif _MARKER.fullmatch(marker) and not _COUNTED.search(line.strip()):
            yield marker
        elif marker and not marker.startswith("#"):
            raise InputError(f"{place}: expected one word or phrase, got {line.strip()!r:.60}.")


def read_markers(given: Sequence[str] | Path, encoding: str) -> list[str]:
    listed = _from_file(given, encoding) if isinstance(given, Path) else map(_tidied, given)
    markers = list(dict.fromkeys(listed))
    for marker in markers:
        if not _MARKER.fullmatch(marker):
            raise InputError(f"--markers takes words or phrases, and '{marker:.60}' is neither.")
    if not 2 <= len(markers) <= MAX_LABELS:
        raise InputError(
            (f"{given}: " if isinstance(given, Path) else "")
            + f"--markers takes from two to {MAX_LABELS:,} words or phrases, like but,because, "
            "or a file with one a line."
        )
    return markers
