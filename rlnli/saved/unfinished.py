"""The mark on a model, or on a copy or export of it, whose training has not come to its end."""

import logging
from contextlib import suppress
from pathlib import Path

from rlnli.errors import InputError
from rlnli.saved.cards import CARD
from rlnli.support.files import read_object
from rlnli.support.outputs import write_text
from rlnli.support.wording import either

logger = logging.getLogger(__name__)

MARK = "UNFINISHED"
_NOTE = "**Unfinished.** Training had not come to its end: these are the best weights so far.\n"


def is_unfinished(folder: Path) -> bool:
    if (folder / MARK).exists():
        return True
    run = folder.resolve().parent  # Before format 5, only its run knew.
    if folder.resolve().name == "model" and (run / "run.json").is_file():
        with suppress(InputError):  # Damaged metrics are no reason to refuse a whole model.
            metrics = run / "metrics.json"
            return not (metrics.exists() and read_object(metrics).get("finished", True))
    return False


def warn_if_unfinished(folder: Path) -> None:
    if is_unfinished(folder):
        resume = either(shell="'rlnli train ... --resume'", python="rlnli.train(..., resume=True)")
        logger.warning(
            f"{folder} is from an unfinished run: training has not finished, and these are its "
            f"best weights so far. If it was stopped, go on with {resume}."
        )


def read_card(folder: Path) -> str:
    """A card that is a link counts as none, so that no text from elsewhere is copied in."""
    card = folder / CARD
    return card.read_text("utf-8", "replace") if card.is_file() and not card.is_symlink() else ""


def mark_unfinished(folder: Path) -> None:
    write_text(folder / MARK, _NOTE)
    if _NOTE not in (card := read_card(folder)):
        title, _, rest = card.partition("\n")
        write_text(folder / CARD, f"{title}\n\n{_NOTE}{rest}")
