"""stanza's own English models, from its publishers."""

import os
import re
from pathlib import Path

import stanza
from stanza.resources.common import DEFAULT_MODEL_URL, DEFAULT_RESOURCES_URL

from annotators.stanza_models.folder import LANGUAGE, NAMES, ModelFolder
from annotators.stanza_models.isolation import logging_to
from rlnli.errors import InputError


def download_models(folder: Path) -> None:
    """Fetch the default model of each processor that we use, with the files that it needs.

    stanza checks each file against its published MD5, and skips those that it already has.
    """
    # stanza reads these variables only when it is first imported.
    resources_url = os.environ.get("STANZA_RESOURCES_URL", DEFAULT_RESOURCES_URL)
    model_url = os.environ.get("STANZA_MODEL_URL", DEFAULT_MODEL_URL)
    try:
        with logging_to():
            stanza.download(
                LANGUAGE,
                model_dir=str(folder),
                processors=list(NAMES),
                resources_url=resources_url,
                model_url=model_url,
            )
    except Exception as error:  # requests and the hub's client share no base class of errors.
        if isinstance(error, OSError) and error.filename:
            raise InputError(f"{error.filename} cannot be written: {error.strerror}.") from error
        if mismatch := re.match(r"md5 for (.+) is \w+, expected", str(error)):
            Path(mismatch[1]).unlink()  # stanza leaves it where it would pass for a model.
            raise InputError(
                f"{mismatch[1]} did not arrive with its published checksum, so it was not kept. "
                "Run this again."
            ) from error
        raise InputError(
            f"stanza's models could not be downloaded ({type(error).__name__}). Check the "
            "connection and run this again, or train small ones with `rlnli train-stanza`."
        ) from error
    models = ModelFolder(folder)
    for processor in NAMES:
        models.files(processor)
