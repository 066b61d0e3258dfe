"""The entry points through which a saved model finds the annotators of its corpus again."""

import logging
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

from annotators.roles import RoleAnnotator
from annotators.stanza_models.annotator import StanzaAnnotator
from rlnli.data.tagging import Annotator, Provenance, Texts
from rlnli.errors import InputError
from rlnli.saved.models import find_labeller
from rlnli.support.wording import option

logger = logging.getLogger(__name__)

STANZA, LABELLER = "stanza", "labeller"  # As in pyproject.toml.


class _SeveralFolders:
    """A corpus may have its tags from one folder of models, and its entities from another."""

    def __init__(self, by_column: Mapping[str, StanzaAnnotator]) -> None:
        self._by_column = by_column

    def annotate(self, texts: Texts, columns: Collection[str]) -> dict[str, list[Any]]:
        found: dict[str, list[Any]] = {}
        for annotator in dict.fromkeys(self._by_column[column] for column in columns):
            wanted = [column for column in columns if self._by_column[column] is annotator]
            found |= annotator.annotate(texts, wanted)
        return found


def _checksum(annotator: StanzaAnnotator, column: str) -> str | None:
    with suppress(InputError):
        return annotator.checksum(column)
    return None


def reopen_stanza(
    records: Mapping[str, Provenance], named: Path | None, device: str | None = None
) -> Annotator:
    """Take the folder that the user named, or else one that holds the very same models."""
    opened = cache(partial(StanzaAnnotator, device=device))
    by_column = {}
    for column, record in records.items():
        if named and (found := _checksum(opened(named), column)):
            if found != record.checksum:
                logger.warning(
                    "The models for %s in %s are not those that this model was trained with, so "
                    "it may score lower.",
                    column,
                    named,
                )
            by_column[column] = opened(named)
            continue
        candidates = map(opened, (Path(record.path), None))
        same = next((one for one in candidates if _checksum(one, column) == record.checksum), None)
        if same is None and named:
            opened(named).checksum(column)  # Raises what is wrong with that folder.
        if same is None:
            raise InputError(
                f"This model reads {column} from the stanza models that were in {record.path}, and "
                f"they are gone or have changed. Name their folder with {option('stanza')} or "
                "RLNLI_STANZA. 'rlnli download-stanza' gets stanza's models, and "
                f"'rlnli train-stanza' trains others; {option('stanza')} accepts those too."
            )
        by_column[column] = same
    return _SeveralFolders(by_column)


def reopen_labeller(
    records: Mapping[str, Provenance], _: Path | None, device: str | None = None
) -> Annotator:
    return RoleAnnotator(find_labeller(records["srl"]), device)
