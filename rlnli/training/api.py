"""Training from Python. The command line comes through here too."""

import logging
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from datasets import Dataset
from torch import Tensor

from rlnli.config import Config, build_config
from rlnli.errors import InputError
from rlnli.files import require_file, write_json
from rlnli.models import model_class
from rlnli.predictor import Predictor, load
from rlnli.saved_model import save_model
from rlnli.settings import flatten
from rlnli.training.assembly import assemble, fingerprint, make_task
from rlnli.training.loop import Loop
from rlnli.training.model_card import model_card
from rlnli.training.precision import training_dtype
from rlnli.training.run_folder import RunFolder, tensorboard_hint
from rlnli.training.splits import make_splits
from rlnli.training.updater import Updater

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Plan:
    """A run whose settings and output folder have been checked."""

    model: str
    preset: str
    config: Config
    folder: RunFolder
    encoder: Path | None
    resuming: bool


def plan_run(
    *,
    model: str,
    out: Path,
    encoder: Path | None,
    preset: str | None,
    settings: Mapping[str, Any],
    resume: bool,
) -> Plan:
    folder = RunFolder(out.expanduser())
    encoder = encoder.expanduser() if encoder else None
    settings = flatten(settings)
    if settings.get("vectors"):
        settings["vectors"] = str(Path(str(settings["vectors"])).expanduser())
    resuming = resume and folder.started
    if resuming:
        record, stored = folder.record(), folder.stored_settings()
        if record["model"] != model or preset not in (None, record["preset"]):
            raise InputError(
                f"Cannot resume {out}: it trains {record['model']} from the "
                f"{record['preset']} preset."
            )
        preset = record["preset"]
        # A pause is not kept: resuming without max_steps goes on to the end.
        config = build_config(model, None, stored | {"max_steps": None}, settings)
        folder.require_same_settings(build_config(model, None, stored), config)
        encoder = encoder or (Path(record["encoder"]) if record["encoder"] else None)
    else:
        config = build_config(model, preset, settings)
        folder.require_new()
    model_class(model).check(config.model, config.embedder, has_encoder=encoder is not None)
    training_dtype(config.precision)
    return Plan(model, preset or "default", config, folder, encoder, resuming)


def execute(plan: Plan, data: Dataset, dev: Dataset | None) -> None:
    config, folder = plan.config, plan.folder
    if config.vectors:
        require_file(Path(config.vectors))
    splits = make_splits(data, dev)
    torch.manual_seed(config.seed)
    blueprint, network = assemble(plan.model, config, splits, plan.encoder)
    transferred = network.embedder.transferred
    fingerprints = {
        "data": splits.fingerprint(),
        "word vectors": fingerprint(network.embedder.words) if config.vectors else None,
        "encoder weights": fingerprint(transferred) if transferred is not None else None,
    }
    if plan.resuming:
        folder.require_same_inputs(fingerprints)
    task = make_task(splits, blueprint, config)
    dtype = training_dtype(config.precision)
    updater = Updater(network, config.optimizer, dtype)
    facts: dict[str, Any] = {
        "parameters": network.count_parameters(),
        "device": updater.device.type,
        "dtype": str(dtype).removeprefix("torch."),
        **task.counts,
    }
    logger.info("{parameters:,} parameters besides words; {dtype} on {device}.".format_map(facts))
    in_effect = config.model_copy(update={"embedder": blueprint.embedder}).model_dump()
    shown = {"model": plan.model, "encoder": plan.encoder is not None} | flatten(in_effect)

    def publish(trained: Mapping[str, Tensor], summary: dict[str, Any]) -> None:
        metrics = summary | facts
        weights = network.state_dict() | dict(trained)
        save_model(folder.model, blueprint, weights, model_card(blueprint, shown, metrics))
        write_json(folder.metrics, metrics)

    if not plan.resuming:
        folder.require_new()  # Again: another run may have claimed it while the vectors loaded.
    with folder.locked():
        loop = Loop(task, updater, config, folder, publish)
        folder.write_start(
            model=plan.model,
            preset=plan.preset,
            config=config,
            encoder=plan.encoder,
            fingerprints=fingerprints,
        )
        logger.info(tensorboard_hint(folder.tensorboard))
        loop.run(shown)


def train(
    data: Dataset,
    *,
    model: str,
    out: str | os.PathLike[str],
    dev: Dataset | None = None,
    encoder: str | os.PathLike[str] | None = None,
    preset: str | None = None,
    settings: Mapping[str, Any] | None = None,
    resume: bool = False,
) -> Predictor:
    """Train a model, write the run to ``out``, and return the weights that did best on dev.

    Args:
        data: rows with ``text_a`` and ``text_b`` (or ``premise`` and ``hypothesis``), ``label``
            and, optionally, ``votes``: counts in the order of a ``ClassLabel``.
        model: ``"dman"``, ``"esim"``, or ``"marker"`` to pretrain an encoder.
        out: the run's folder.
        dev: rows to choose the weights on. Without them, part of ``data`` is held out.
        encoder: the run of a marker encoder.
        preset: ``"paper"`` for the published sizes, optimiser and schedule.
        settings: keys as on the command line, such as ``{"model.hidden": 100}``.
        resume: go on from the last checkpoint in ``out``.
    """
    plan = plan_run(
        model=model,
        out=Path(out),
        encoder=Path(encoder) if encoder else None,
        preset=preset,
        settings=settings or {},
        resume=resume,
    )
    execute(plan, data, dev)
    return load(plan.folder.path)
