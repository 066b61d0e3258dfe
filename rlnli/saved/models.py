"""The self-contained model folder: JSON, safetensors and a card. Opening one runs no code."""

import hashlib
import json
import logging
import os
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

from rlnli.crowd.opinions import Opinions
from rlnli.data.tagging import Provenance
from rlnli.errors import InputError, brief
from rlnli.features.contextual import ContextualEncoder
from rlnli.features.pretrained import require_finite
from rlnli.features.vocabulary import Vocabulary
from rlnli.metrics.calibration import Calibration
from rlnli.models import model_class
from rlnli.models.backbone import Backbone
from rlnli.models.base import Model, Network
from rlnli.models.blueprint import Blueprint, around_backbone
from rlnli.models.transformer import TransformerSettings
from rlnli.saved.calibration import read_calibration, store_calibration
from rlnli.saved.cards import CARD
from rlnli.saved.folded_head import fold_head
from rlnli.saved.model_folder import (
    BACKBONE_WEIGHTS,
    CONTEXTUAL,
    DESCRIPTION,
    HEAD,
    LABELLER,
    MEMBERS,
    VOCABULARY,
    WEIGHTS,
    copy_model,
    find_model,
    model_checksum,
    read_whole,
    revising,
    weights_checksum,
)
from rlnli.saved.model_record import EnsembleRecord, ModelRecord, read_description
from rlnli.saved.opinions import store_opinions
from rlnli.saved.unfinished import MARK, mark_unfinished, warn_if_unfinished
from rlnli.support.files import read_json
from rlnli.support.outputs import require_no_link_out, write_bytes, write_text
from rlnli.support.scratch import scratch_beside, standing_folder
from rlnli.support.sizes import built_on_meta
from rlnli.support.wording import either, option

logger = logging.getLogger(__name__)

PATIENCE = 300  # Seconds that training waits for a calibration to be written.


def _with_labeller_at(blueprint: Blueprint, path: Path) -> Blueprint:
    if "srl" not in blueprint.annotators:
        return blueprint
    moved = replace(blueprint.annotators["srl"], path=str(path))
    return replace(blueprint, annotators=blueprint.annotators | {"srl": moved})


def _describe(blueprint: Blueprint) -> ModelRecord:
    shared = {name: getattr(blueprint, name) for name in ModelRecord.model_fields}
    shared["model"] = blueprint.model.model_dump()
    shared["encoder"] = blueprint.encoder and _describe(blueprint.encoder)
    shared["contextual"] = blueprint.contextual and blueprint.contextual.record
    return ModelRecord(**shared)


def _vocabularies(blueprint: Blueprint | None) -> list[dict[str, Any]]:
    """List the model's own vocabulary, then its encoder's."""
    return [asdict(blueprint.vocabulary), *_vocabularies(blueprint.encoder)] if blueprint else []


def _restore(record: ModelRecord, vocabularies: list[Vocabulary], folder: Path) -> Blueprint:
    contextual = None
    if record.contextual:
        place = folder.absolute() / CONTEXTUAL / record.contextual.checksum
        if not place.is_dir():
            raise ValueError(f"{place} is missing")
        contextual = ContextualEncoder(str(place), record.contextual)
    shared: dict[str, Any] = dict(record) | {"contextual": contextual}
    shared["model"] = model_class(record.name).Settings(**record.model)
    shared["encoder"] = record.encoder and _restore(record.encoder, vocabularies[1:], folder)
    return Blueprint(**shared, vocabulary=vocabularies[0])


def _write_network(folder: Path, blueprint: Blueprint, weights: Mapping[str, Tensor]) -> Path:
    """Return the file of its weights."""
    _describe(_with_labeller_at(blueprint, Path(LABELLER))).write(folder)
    if blueprint.backbone:
        blueprint.backbone.save(folder, weights, blueprint.max_length)
        return folder / BACKBONE_WEIGHTS
    write_bytes(folder / WEIGHTS, save({name: tensor.cpu() for name, tensor in weights.items()}))
    write_text(folder / VOCABULARY, json.dumps(_vocabularies(blueprint)))
    return folder / WEIGHTS


def _calibrate(folder: Path, blueprint: Blueprint | None, calibration: Calibration) -> None:
    store_calibration(folder, calibration)
    if blueprint and blueprint.backbone:
        fold_head(folder, blueprint, calibration.temperature)


def standing_calibration(folder: Path) -> Calibration | None:
    """Return the calibration of a model that is about to be replaced, if it is there and whole."""
    if not (folder / DESCRIPTION).exists():
        return None
    try:
        read_description(folder)
        return read_calibration(folder)
    except InputError as error:
        logger.warning(f"The saved model and any calibration of it are replaced: {error}")
        return None


def save_model(
    folder: Path,
    blueprint: Blueprint,
    weights: Mapping[str, Tensor],
    card: str,
    *,
    temperature: float = 1.0,
    finished: bool = True,
    opinions: Opinions | None = None,
) -> Calibration | None:
    """Publish weights and temperature together. Return the calibration of weights that they oust.

    A folder that holds these very weights keeps its files, its checksum and its calibration.
    """
    with revising(folder, patience=PATIENCE) as partial:
        standing = standing_calibration(partial)
        with scratch_beside(partial / "network") as fresh:
            new = _write_network(fresh, blueprint, weights)
            old = partial / new.name
            if standing and old.exists() and weights_checksum(old) == weights_checksum(new):
                calibration, ousted = standing, None
            else:
                calibration, ousted = Calibration(temperature=temperature), standing
                (partial / HEAD).unlink(missing_ok=True)
                for file in fresh.iterdir():
                    file.replace(partial / file.name)
        write_text(partial / CARD, card)
        store_opinions(partial, opinions)
        (partial / MARK).unlink(missing_ok=True)
        if not finished:
            mark_unfinished(partial)
        adopt_labeller(partial, blueprint)
        for encoder in blueprint.contextual_encoders:
            if (partial / CONTEXTUAL).is_symlink():
                (partial / CONTEXTUAL).unlink()
            if not (place := partial / CONTEXTUAL / encoder.record.checksum).exists():
                encoder.save(place)
        _calibrate(partial, blueprint, calibration)
    return ousted


def recalibrate(path: Path, calibration: Calibration, *, fitted_on: str | None = None) -> None:
    """Give a saved model another calibration, in one piece.

    ``fitted_on`` is the ``model_checksum`` from before the model was loaded for fitting.
    """
    require_no_link_out(path / "model", path)
    found = find_model(path)
    folder = (path if found == standing_folder(path) else path / "model").resolve()
    if folder.parent.name == MEMBERS and (folder.parents[1] / DESCRIPTION).exists():
        raise InputError(
            f"{path} is part of an ensemble. Calibrate the whole, or pass {option('out')}."
        )
    with revising(folder) as partial:
        record = read_description(folder)
        if fitted_on and model_checksum(folder) != fitted_on:
            raise InputError(
                f"{path} got other weights while it was being calibrated, so nothing is changed. "
                "Calibrate it once training has ended."
            )
        has_head = isinstance(record, ModelRecord) and _has_backbone(record)
        _calibrate(partial, read_model(folder, record)[0] if has_head else None, calibration)


def fingerprint(module: torch.nn.Module) -> str:
    digest = hashlib.sha256()
    for tensor in module.state_dict().values():
        digest.update(tensor.cpu().contiguous().numpy().data)
    return digest.hexdigest()


def adopt_labeller(folder: Path, blueprint: Blueprint) -> None:
    if "srl" in blueprint.annotators and not (folder / LABELLER).exists():
        copy_model(Path(blueprint.annotators["srl"].path), folder / LABELLER)


def own_labeller(folder: Path, records: dict[str, Provenance]) -> dict[str, Provenance]:
    """Point the records at the copy of their labeller that a model folder holds, if it does."""
    copy = folder / LABELLER
    if "srl" in records and copy.exists():
        if model_checksum(copy) != records["srl"].checksum:
            raise InputError(f"{folder} was trained on roles from another labeller.")
        return records | {"srl": replace(records["srl"], path=str(copy))}
    return records


def find_labeller(record: Provenance) -> Path:
    """Return the folder of the labeller that a corpus or a model was annotated with."""
    for place in (record.path, os.environ.get("RLNLI_LABELLER")):
        with suppress(InputError):
            if place and model_checksum(Path(place).expanduser()) == record.checksum:
                return find_model(Path(place).expanduser())
    train = either(shell="'rlnli train CORPUS --model srl'", python="rlnli.train(..., model='srl')")
    raise InputError(
        f"The role labeller at {record.path} is gone or has changed. Set RLNLI_LABELLER to where "
        f"it is now, or train one with {train} and annotate with that."
    )


def _read_tensors(path: Path) -> dict[str, Tensor]:
    try:
        tensors = load_file(path)
    except (SafetensorError, OSError) as error:
        raise InputError(f"{path} is not a safetensors file: {error}.") from error
    require_finite(tensors, path)
    return tensors


def _has_backbone(record: ModelRecord) -> bool:
    return not issubclass(model_class(record.name), Model)


def _load_around_backbone(folder: Path, record: ModelRecord) -> tuple[Blueprint, Network]:
    backbone = Backbone.open(str(folder))
    if (folder / HEAD).exists():
        head = {name: rows.clone() for name, rows in _read_tensors(folder / HEAD).items()}
        backbone.set_head(head, record.labels)
    if backbone.labels != record.labels:
        raise ValueError(f"config.json and {DESCRIPTION} have different labels")
    return around_backbone(
        backbone,
        TransformerSettings(**record.model),
        labels=record.labels,
        task=record.task,
        max_length=record.max_length,
        one_logit=record.one_logit,
    )


def _load_ours(folder: Path, record: ModelRecord) -> tuple[Blueprint, Network]:
    vocabularies = TypeAdapter(list[Vocabulary]).validate_python(read_json(folder / VOCABULARY))
    weights = _read_tensors(folder / WEIGHTS)
    blueprint = _restore(record, vocabularies, folder)
    for name, wanted in built_on_meta(blueprint.build, len(weights)).state_dict().items():
        if name not in weights or weights[name].shape != wanted.shape:
            raise ValueError(f"{DESCRIPTION} needs {name} of shape {list(wanted.shape)}")
    with torch.random.fork_rng(devices=[]):  # Loading must not move the caller's generator.
        network = blueprint.build()
    network.load_state_dict(weights)
    return _with_labeller_at(blueprint, folder.absolute() / LABELLER), network


def read_model(folder: Path, record: ModelRecord | EnsembleRecord) -> tuple[Blueprint, Network]:
    if isinstance(record, EnsembleRecord):
        raise InputError(f"{folder} holds an ensemble, and a single model is needed here.")
    load = _load_around_backbone if _has_backbone(record) else _load_ours
    try:
        blueprint, network = load(folder, record)
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, RuntimeError, OverflowError) as error:
        raise InputError(
            f"{folder} is damaged: its files do not fit together ({brief(error)})"
        ) from error
    return replace(blueprint, label_shares=record.label_shares), network.eval()


def load_model(path: Path) -> tuple[Blueprint, Network]:
    model = read_whole(path, lambda folder: read_model(folder, read_description(folder)))
    warn_if_unfinished(find_model(path))
    return model
