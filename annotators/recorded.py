"""The entry points through which a saved model finds the annotators of its corpus again."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from annotators.roles import RoleAnnotator
from annotators.stanza_models.annotator import StanzaAnnotator
from rlnli.data.tagging import Annotator, Provenance
from rlnli.errors import InputError
from rlnli.saved_model import find_labeller

logger = logging.getLogger(__name__)

STANZA, LABELLER = "stanza", "labeller"  # As in pyproject.toml.


def _differing(annotator: StanzaAnnotator, records: Mapping[str, Provenance]) -> list[str]:
    return [name for name, own in records.items() if annotator.checksum(name) != own.checksum]


def reopen_stanza(records: Mapping[str, Provenance], named: Path | None) -> Annotator:
    """Take the folder that the user named, or else one that holds the very same models."""
    if named:
        annotator = StanzaAnnotator(named)
        if differing := _differing(annotator, records):
            logger.warning(
                "The models for %s in %s are not those that this model was trained with, so it "
                "may score lower.",
                ", ".join(differing),
                named,
            )
        return annotator
    paths = list(dict.fromkeys(Path(record.path) for record in records.values()))
    for folder in [*paths, None]:
        with suppress(InputError):
            if not _differing(annotator := StanzaAnnotator(folder), records):
                return annotator
    raise InputError(
        f"This model reads {', '.join(records)} from the stanza models that were in "
        f"{' and '.join(map(str, paths))}, and they are gone or have changed. Name their folder "
        "with --stanza, RLNLI_STANZA or rlnli.load(..., stanza=). 'rlnli download-stanza' gets "
        "stanza's models, and 'rlnli train-stanza' trains others; --stanza accepts those too."
    )


def reopen_labeller(records: Mapping[str, Provenance], _: Path | None) -> Annotator:
    return RoleAnnotator(find_labeller(records["srl"]))
