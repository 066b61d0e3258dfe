"""stanza's own English models, from its publishers."""

import hashlib
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import requests
from stanza.resources import common

from annotators.stanza_models.folder import LANGUAGE, NAMES, RESOURCES, ModelFolder
from annotators.stanza_models.isolation import logging_to
from rlnli.errors import InputError
from rlnli.support.downloading import WrongContent, download
from rlnli.support.files import read_json
from rlnli.support.outputs import require_no_link_out, write_bytes
from rlnli.support.scratch import scratch_beside
from rlnli.support.wording import option


def _is_published(resources: Any) -> bool:
    """Only the publishers' list says where its models are."""
    return isinstance(resources, dict) and "url" in resources and LANGUAGE in resources


def _is_listed(resources: Any, kind: str, name: str, file: Path) -> bool:
    entry = resources.get(LANGUAGE, {}).get(kind, {}).get(name, {})
    with file.open("rb") as stream:
        digest = hashlib.file_digest(stream, lambda: hashlib.md5(usedforsecurity=False))
    return digest.hexdigest() in (entry.get("md5"), entry.get("alternate_md5"))


def _needed(resources: Any) -> list[list[str]]:
    """List the kind and name of the default model of each processor, and of what it needs."""
    with logging_to():
        language, _, package, wanted = common.process_pipeline_parameters(
            LANGUAGE, "", "default", list(NAMES)
        )
        models = common.maintain_processor_list(resources, language, package, wanted, True)
        return common.flatten_processor_list(common.add_dependencies(resources, language, models))


def _fetch(url: str, target: Path, is_right: Callable[[Path], bool]) -> None:
    try:
        download(url, target, is_right)
    except WrongContent as error:
        raise InputError(
            f"{target.name} did not arrive with its published checksum, so it was not kept. "
            "Run this again."
        ) from error
    except requests.RequestException as error:
        raise InputError(
            f"stanza's models could not be downloaded ({type(error).__name__}). Check the "
            "connection and run this again, or train small ones with `rlnli train-stanza`."
        ) from error
    except OSError as error:
        raise InputError(f"{target} cannot be written: {error.strerror}.") from error


def _published_list(folder: Path) -> tuple[Any, bytes]:
    address = os.environ.get("STANZA_RESOURCES_URL", common.DEFAULT_RESOURCES_URL)
    if address.lower() in ("stanford", "stanfordnlp"):  # stanza's short names.
        address = common.STANFORDNLP_RESOURCES_URL
    url = f"{address}/resources_{common.DEFAULT_RESOURCES_VERSION}.json"
    with scratch_beside(folder / RESOURCES) as scratch:
        _fetch(url, file := scratch / RESOURCES, lambda _: True)
        try:
            resources = read_json(file)
        except InputError:
            resources = None
        if not _is_published(resources):
            raise InputError(f"{url} did not give stanza's list of models. Run this again.")
        return resources, file.read_bytes()


def _require_replaceable(path: Path, is_stanzas: bool) -> None:
    if not is_stanzas:
        raise InputError(
            f"{path} is not as stanza's publishers made it, and the download would replace it. "
            f"Choose another {option('out')}, or remove it."
        )


def download_models(folder: Path) -> None:
    """Fetch what the folder lacks. Only a file that stanza once published is ever replaced."""
    earlier: Any = {}
    if (folder / RESOURCES).exists():
        earlier = read_json(folder / RESOURCES)
        _require_replaceable(folder / RESOURCES, _is_published(earlier))
    resources, content = _published_list(folder)
    model_url = os.environ.get("STANZA_MODEL_URL", common.DEFAULT_MODEL_URL)
    template = common.expand_model_url(resources, model_url)
    if mirror := os.environ.get("HF_ENDPOINT"):  # As in stanza's own download.
        template = template.replace("https://huggingface.co", mirror.rstrip("/"), 1)
    lacking = {}
    for kind, name in _needed(resources):
        path = folder / LANGUAGE / kind / f"{name}.pt"
        if path.exists():
            if _is_listed(resources, kind, name, path):
                continue
            _require_replaceable(path, _is_listed(earlier, kind, name, path))
        require_no_link_out(path.parent, folder)
        lacking[kind, name] = path
    for (kind, name), path in lacking.items():
        url = template.format(
            resources_version=common.DEFAULT_RESOURCES_VERSION,
            lang=LANGUAGE,
            filename=f"{kind}/{name}.pt",
        )
        _fetch(url, path, partial(_is_listed, resources, kind, name))
    write_bytes(folder / RESOURCES, content)  # Last, since the earlier one vouches for old files.
    models = ModelFolder(folder)
    for processor in NAMES:
        models.files(processor)
