"""The self-contained model folder: JSON, safetensors and a card. Opening one runs no code."""

import hashlib
import json
import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch
from pydantic import TypeAdapter
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor

from rlnli.backbone import WEIGHTS as _BACKBONE_WEIGHTS
from rlnli.backbone import Backbone
from rlnli.blueprint import Blueprint, around_backbone
from rlnli.data.contextual import ContextualEncoder, ContextualRecord
from rlnli.data.pair_tasks import PairTask, check_task
from rlnli.data.tagging import Provenance
from rlnli.data.vocabulary import Vocabulary
from rlnli.errors import InputError, brief
from rlnli.export.folder import is_export
from rlnli.files import read_json, read_versioned
from rlnli.models import TRANSFORMER, model_class
from rlnli.models.base import Network
from rlnli.models.transformer import TransformerSettings
from rlnli.outputs import recover_folder, replacing, replacing_folder, write_json, write_text
from rlnli.settings import EmbedderSettings

FORMAT_VERSION = 5
ENSEMBLE = "ensemble"
_LABELLER, _CONTEXTUAL = "labeller", "contextual"
DESCRIPTION, _VOCABULARY, _WEIGHTS = "model.json", "vocabulary.json", "weights.safetensors"


def _with_labeller_at(blueprint: Blueprint, path: Path) -> Blueprint:
    if "srl" not in blueprint.annotators:
        return blueprint
    moved = replace(blueprint.annotators["srl"], path=str(path))
    return replace(blueprint, annotators=blueprint.annotators | {"srl": moved})


def _describe(blueprint: Blueprint) -> dict[str, Any]:
    return {
        "name": blueprint.name,
        "task": blueprint.task,
        "labels": blueprint.labels,
        "label_shares": blueprint.label_shares,
        "model": blueprint.model.model_dump(),
        "embedder": blueprint.embedder.model_dump(),
        "max_length": blueprint.max_length,
        "lemmas": blueprint.lemmas,
        "encoder": _describe(blueprint.encoder) if blueprint.encoder else None,
        "contextual": asdict(blueprint.contextual.record) if blueprint.contextual else None,
        "annotators": {column: asdict(record) for column, record in blueprint.annotators.items()},
    }


def _vocabularies(blueprint: Blueprint | None) -> list[dict[str, Any]]:
    """List the model's own vocabulary, then its encoder's."""
    return [asdict(blueprint.vocabulary), *_vocabularies(blueprint.encoder)] if blueprint else []


def _restore(
    description: Mapping[str, Any], vocabularies: list[Vocabulary], folder: Path
) -> Blueprint:
    encoder, contextual = description["encoder"], None
    if description.get("contextual"):
        record = TypeAdapter(ContextualRecord).validate_python(description["contextual"])
        place = folder.absolute() / _CONTEXTUAL / record.checksum
        if not place.is_dir():
            raise ValueError(f"{place} is missing")
        contextual = ContextualEncoder(str(place), record)
    return Blueprint(
        name=description["name"],
        labels=description["labels"],
        model=model_class(description["name"]).Settings(**description["model"]),
        embedder=EmbedderSettings(**description["embedder"]),
        max_length=description["max_length"],
        lemmas=description["lemmas"],
        vocabulary=vocabularies[0],
        encoder=_restore(encoder, vocabularies[1:], folder) if encoder else None,
        annotators=TypeAdapter(dict[str, Provenance]).validate_python(
            description.get("annotators", {})  # Version 1 has none.
        ),
        task=TypeAdapter(PairTask).validate_python(description.get("task", "nli")),
        contextual=contextual,
    )


def save_model(
    folder: Path, blueprint: Blueprint, weights: Mapping[str, Tensor], card: str
) -> None:
    if blueprint.backbone:
        blueprint.backbone.save(folder, weights, blueprint.max_length)
    else:
        with replacing(folder / _WEIGHTS) as partial:
            partial.write_bytes(save({name: tensor.cpu() for name, tensor in weights.items()}))
        write_text(folder / _VOCABULARY, json.dumps(_vocabularies(blueprint)))
    write_text(folder / "README.md", card)
    adopt_labeller(folder, blueprint)
    for encoder in blueprint.contextual_encoders:
        if not (place := folder / _CONTEXTUAL / encoder.record.checksum).exists():
            encoder.save(place)
    description = _describe(_with_labeller_at(blueprint, Path(_LABELLER)))
    # Written last, so that a folder with a description is whole.
    write_json(folder / DESCRIPTION, {"format_version": FORMAT_VERSION, **description})


def copy_model(source: Path, target: Path) -> None:
    with replacing_folder(target) as partial:
        shutil.copytree(find_model(source), partial, dirs_exist_ok=True)


def model_checksum(path: Path) -> str:
    """Digest what decides a model's answers before calibration, wherever it lies."""
    digest = hashlib.sha256()
    for file in sorted(find_model(path).rglob("*")):
        is_backbone = file.name == _BACKBONE_WEIGHTS and file.with_name(DESCRIPTION).exists()
        if is_backbone or file.name in (DESCRIPTION, _VOCABULARY, _WEIGHTS):
            with file.open("rb") as stream:
                digest.update(hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()


def fingerprint(module: torch.nn.Module) -> str:
    digest = hashlib.sha256()
    for tensor in module.state_dict().values():
        digest.update(tensor.cpu().contiguous().numpy().data)
    return digest.hexdigest()


def adopt_labeller(folder: Path, blueprint: Blueprint) -> None:
    if "srl" in blueprint.annotators and not (folder / _LABELLER).exists():
        copy_model(Path(blueprint.annotators["srl"].path), folder / _LABELLER)


def own_labeller(folder: Path, records: dict[str, Provenance]) -> dict[str, Provenance]:
    """Point the records at the copy of their labeller that a model folder holds, if it does."""
    copy = folder / _LABELLER
    if "srl" in records and copy.exists():
        if model_checksum(copy) != records["srl"].checksum:
            raise InputError(f"{folder} was trained on roles from another labeller.")
        return records | {"srl": replace(records["srl"], path=str(copy))}
    return records


def find_labeller(record: Provenance) -> Path:
    """Return the folder of the labeller that a corpus or a model was annotated with."""
    for place in filter(None, (record.path, os.environ.get("RLNLI_LABELLER"))):
        with suppress(InputError):
            if model_checksum(Path(place).expanduser()) == record.checksum:
                return find_model(Path(place).expanduser())
    raise InputError(
        f"The role labeller at {record.path} is gone or has changed. Set RLNLI_LABELLER to where "
        "it is now, or train one with 'rlnli train CORPUS --model srl' and annotate with that."
    )


def _model_in(path: Path) -> Path | None:
    recover_folder(path / "model")
    return next((own for own in (path, path / "model") if (own / DESCRIPTION).is_file()), None)


def holds_model(path: Path) -> bool:
    return _model_in(path) is not None


def find_model(path: Path) -> Path:
    """Return the model folder that ``path`` is, or that the run at ``path`` holds."""
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if folder := _model_in(path):
        return folder
    if is_export(path):
        raise InputError(f"{path} is an export. Name the run that it came from.")
    patterns = (f"*/model/{DESCRIPTION}", f"members/*/model/{DESCRIPTION}")
    inside = sorted(str(found.parents[1]) for pattern in patterns for found in path.glob(pattern))
    hint = f" These do: {', '.join(inside)}." if inside else ""
    raise InputError(f"{path} holds no trained model.{hint}")


def _load_transformer(folder: Path, description: Mapping[str, Any]) -> tuple[Blueprint, Network]:
    backbone = Backbone.open(str(folder))
    if backbone.labels != description["labels"]:
        raise ValueError(f"config.json and {DESCRIPTION} have different labels")
    return around_backbone(
        backbone,
        TransformerSettings(**description["model"]),
        labels=description["labels"],
        task=check_task(description["task"]),
        max_length=description["max_length"],
    )


def _load_ours(folder: Path, description: Mapping[str, Any]) -> tuple[Blueprint, Network]:
    vocabularies = TypeAdapter(list[Vocabulary]).validate_python(read_json(folder / _VOCABULARY))
    try:
        weights = load_file(folder / _WEIGHTS)
    except (SafetensorError, OSError) as error:
        raise InputError(f"{folder / _WEIGHTS} is not a safetensors file: {error}.") from error
    blueprint = _restore(description, vocabularies, folder)
    with torch.random.fork_rng(devices=[]):  # Loading must not move the caller's generator.
        network = blueprint.build()
    network.load_state_dict(weights)
    return _with_labeller_at(blueprint, folder.absolute() / _LABELLER), network


def load_model(path: Path) -> tuple[Blueprint, Network]:
    folder = find_model(path)
    description = read_versioned(folder / DESCRIPTION, FORMAT_VERSION)
    if description.get("name") == ENSEMBLE:
        raise InputError(f"{path} holds an ensemble, and a single model is needed here.")
    load = _load_transformer if description.get("name") == TRANSFORMER else _load_ours
    try:
        blueprint, network = load(folder, description)
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, RuntimeError) as error:
        raise InputError(
            f"{folder} is damaged: its files do not fit together ({brief(error)})"
        ) from error
    return replace(blueprint, label_shares=description.get("label_shares")), network.eval()
