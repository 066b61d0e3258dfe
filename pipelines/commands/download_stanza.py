"""``rlnli download-stanza``: stanza's own English models into a folder."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Option

from pipelines.flags.base import Command
from rlnli.errors import InputError

logger = logging.getLogger(__name__)


@dataclass(kw_only=True)
class DownloadStanza(Command):
    """Download stanza's English tagger, lemmatiser, entity tagger and parsers."""

    out: Annotated[
        Path | None,
        Option(metavar="FOLDER", help="Where to.  [default: $RLNLI_STANZA, or stanza's own]"),
    ] = None

    def check(self) -> None:
        from annotators.stanza_models.annotator import StanzaAnnotator
        from annotators.stanza_models.folder import TRAINING_RECORD

        self._folder = StanzaAnnotator(self.out).folder
        self._is_default = self._folder == StanzaAnnotator().folder
        if self._folder.exists() and not self._folder.is_dir():
            raise InputError(f"{self._folder} is not a folder. Choose another --out.")
        if (self._folder / TRAINING_RECORD).exists():
            raise InputError(
                f"{self._folder} holds models from train-stanza, which the download would "
                "displace. Choose another --out."
            )

    def run(self) -> Iterator[str]:
        from annotators.stanza_models.download import download_models

        logger.info("Downloading stanza's English models to %s", self._folder)
        download_models(self._folder)
        yield f"Saved stanza's English models in {self._folder}."
        if not self._is_default:
            yield f"Use them with --stanza {self.out}, or set RLNLI_STANZA."
