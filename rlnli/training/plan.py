"""One model's run: checked first, and then carried out."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
from datasets import Dataset
from torch import Tensor

from rlnli.calibration import Calibration, write_calibration
from rlnli.config import Config, build_config, layered_config
from rlnli.data.pair_tasks import PairTask
from rlnli.data.records import TEACHERS
from rlnli.errors import InputError
from rlnli.files import read_record, require_file
from rlnli.metrics import metric_names
from rlnli.models import DCN, PAIR_MODELS, TRANSFORMER, model_class
from rlnli.models.base import Model, Network
from rlnli.outputs import write_json
from rlnli.precision import training_dtype
from rlnli.processes import is_writer, processes, wait_for_all
from rlnli.saved_model import (
    Blueprint,
    adopt_labeller,
    fingerprint,
    holds_model,
    model_checksum,
    own_labeller,
    save_model,
)
from rlnli.seen import pair_digests, read_seen, write_seen
from rlnli.settings import ObjectiveSettings, flatten
from rlnli.training.assembly import assemble, check_annotations, make_task
from rlnli.training.loop import Loop
from rlnli.training.model_card import model_card
from rlnli.training.role_splits import make_role_splits
from rlnli.training.run_folder import PATH_KEYS, PRETRAINED_KEYS, RunFolder, tensorboard_hint
from rlnli.training.sources import load_start
from rlnli.training.span_splits import make_span_splits
from rlnli.training.splits import Splits, make_splits
from rlnli.training.updater import Updater
from rlnli.training.warm_start import inherited_settings

logger = logging.getLogger(__name__)


def splits_for(
    model: str, data: Dataset, dev: Dataset | None, task: PairTask | None = None
) -> Splits:
    if model in PAIR_MODELS:
        return make_splits(data, dev, task)
    return (make_span_splits if model == DCN else make_role_splits)(data, dev)


@dataclass(frozen=True)
class Plan:
    """A run whose settings and output folder have been checked."""

    model: str
    preset: str
    config: Config
    folder: RunFolder
    encoder: Path | None
    resuming: bool

    @property
    def vectors(self) -> str | None:
        return None if self.model == TRANSFORMER else self.config.vectors

    def with_vectors(self, path: Path) -> "Plan":
        return replace(self, config=self.config.model_copy(update={"vectors": str(path)}))

    def check_inputs(self, splits: Splits) -> None:
        if self.vectors:
            require_file(Path(self.vectors))
        elif self.config.vectors:
            logger.warning("transformer has its own word pieces, so vectors is not read.")
        if not self.config.init:  # Else the model annotates what the corpus lacks.
            check_annotations(self.config, splits)
        select, names = self.config.select, metric_names(splits.task)
        if self.model in PAIR_MODELS and select not in ("auto", *names):
            offered = [name for name in model_class(self.model).selectable if name in names]
            raise InputError(f"select={select}: the task {splits.task} has {', '.join(offered)}.")

    def splits(self, data: Dataset, dev: Dataset | None) -> Splits:
        return splits_for(self.model, data, dev, self.config.task)

    def execute(self, data: Dataset, dev: Dataset | None) -> None:
        splits = self.splits(data, dev)
        self.check_inputs(splits)
        _train(self, splits)
        wait_for_all()


def _with_paths_expanded(settings: Mapping[str, Any]) -> dict[str, Any]:
    settings = flatten(settings)
    for key in PATH_KEYS:
        if settings.get(key):
            settings[key] = str(Path(str(settings[key])).expanduser())
    for key in PRETRAINED_KEYS:
        if place := settings.get(key):
            folder = Path(str(place)).expanduser()
            settings[key] = str(folder.absolute() if folder.is_dir() else place)
    return settings


def _keys_of_votes(config: Config) -> list[str]:
    """List the keys that were changed and that mean nothing without votes."""
    usual = ObjectiveSettings()
    keys = ("reward", "target", "vote_weighting", "max_votes")
    changed = [key for key in keys if getattr(config.objective, key) != getattr(usual, key)]
    calibrates = config.calibrate not in ("auto", "none")
    return [*(f"objective.{key}" for key in changed), *["calibrate"] * calibrates]


def plan_run(
    *,
    model: str,
    folder: RunFolder,
    encoder: Path | None,
    preset: str | None,
    settings: Mapping[str, Any],
    resume: bool,
    presets_of: str | None = None,
) -> Plan:
    presets_of = presets_of or model
    settings = _with_paths_expanded(settings)
    resuming = resume and folder.started
    if resuming:
        preset = folder.require_same_model(model, preset)
        folder.require_checkpoint()
        stored = folder.stored_settings()
        # A pause is not kept: resuming without max_steps goes on to the end.
        config = layered_config(model, stored | {"max_steps": None}, settings)
        folder.require_same_settings(layered_config(model, stored), config)
        encoder = encoder or folder.stored_encoder()
    else:
        config = build_config(presets_of, preset, settings)
        folder.require_new()
    network = model_class(model)
    if config.init:
        if encoder:
            raise InputError("--init brings the whole model, so it takes no --encoder.")
        # In a recipe's check, an earlier step may still have to make it.
        if not resuming and holds_model(Path(config.init)):
            source, _ = load_start(Path(config.init), model)
            config = build_config(presets_of, preset, inherited_settings(source), settings)
            network.check(config.model, config.embedder, has_encoder=source.encoder is not None)
    else:
        network.check(config.model, config.embedder, has_encoder=encoder is not None)
    if config.select not in network.selectable:
        raise InputError(f"select={config.select}: {model} has {', '.join(network.selectable)}.")
    if model == DCN and config.objective.consistency_weight:
        raise InputError("objective.consistency_weight is for models that label pairs.")
    if model != TRANSFORMER and config.optimizer.lr == "auto":
        raise InputError(f"optimizer.lr=auto is for transformer, and {model} needs a number.")
    if model not in PAIR_MODELS and config.task:
        raise InputError(
            f"task={config.task} is for labelled pairs, and {model} has a task of its own."
        )
    if model not in PAIR_MODELS and (keys := _keys_of_votes(config)):
        raise InputError(f"{keys[0]} needs votes on pairs, and {model} has none.")
    training_dtype(config.precision)
    return Plan(model, preset or "default", config, folder, encoder, resuming)


def _settled(config: Config, splits: Splits) -> Config:
    """Read the keys whose auto depends on the data."""
    objective, select = config.objective, config.select
    if objective.target == "auto":
        is_taught = TEACHERS in splits.train.column_names and objective.teacher_votes
        target = "votes" if objective.learns_votes or is_taught else "gold"
        objective = objective.model_copy(update={"target": target})
    if select == "auto":
        select = (
            "map" if splits.task == "ranking" else "kl" if objective.learns_votes else "accuracy"
        )
    return config.model_copy(update={"objective": objective, "select": select})


def _fingerprints(
    blueprint: Blueprint, network: Network, config: Config, splits: Splits
) -> dict[str, str | None]:
    found = {
        "data": splits.fingerprint(blueprint.reader().annotations, raw=bool(blueprint.backbone)),
        "starting weights": model_checksum(Path(config.init)) if config.init else None,
        "task": splits.task if splits.task != "nli" else None,
    }
    if not isinstance(network, Model):
        return found | {"backbone": fingerprint(network)}
    transferred, contextual = network.embedder.transferred, blueprint.contextual
    return found | {
        "word vectors": fingerprint(network.embedder.words) if config.vectors else None,
        "encoder weights": fingerprint(transferred) if transferred is not None else None,
        "contextual encoder": contextual.record.checksum if contextual else None,
    }


def _record_seen(plan: Plan, splits: Splits) -> None:
    """A run has also seen what the runs that it builds on saw."""
    init = Path(plan.config.init) if plan.config.init else None
    runs = filter(None, (plan.folder.path, plan.encoder, init))
    own = {"train": pair_digests(splits.train), "dev": pair_digests(splits.dev)}
    write_seen(plan.folder.path, [own, *map(read_seen, runs)])


def _train(plan: Plan, splits: Splits) -> None:
    config, folder = _settled(plan.config, splits), plan.folder
    splits = replace(splits, annotators=own_labeller(folder.model, splits.annotators))
    is_taught = config.objective.learns_votes and config.objective.teacher_votes
    if TEACHERS in splits.train.column_names and not is_taught:
        splits = replace(splits, train=splits.train.drop_columns(TEACHERS))
    torch.manual_seed(config.seed)
    blueprint, network = assemble(plan.model, config, splits, plan.encoder)
    if blueprint.backbone and config.optimizer.lr == "auto":
        optimizer = config.optimizer.model_copy(update={"lr": blueprint.backbone.usual_rate})
        config = config.model_copy(update={"optimizer": optimizer})
        logger.info(f"optimizer.lr is {optimizer.lr:g} for this backbone.")
    fingerprints = _fingerprints(blueprint, network, config, splits)
    if plan.resuming:
        folder.require_same_inputs(fingerprints)
    task = make_task(splits, blueprint, config)
    dtype = training_dtype(config.precision)
    updater = Updater(network, config.optimizer, dtype)
    facts: dict[str, Any] = {
        "parameters": network.count_parameters(),
        "device": updater.device.type,
        "processes": processes().num_processes,
        "dtype": str(dtype).removeprefix("torch."),
        **task.counts,
    }
    logger.info("{parameters:,} parameters besides words; {dtype} on {device}.".format_map(facts))
    settled = {"model": blueprint.model, "embedder": blueprint.embedder, "task": splits.task}
    shown = {"model": plan.model, "encoder": blueprint.encoder is not None}
    shown |= flatten(config.model_copy(update=settled).model_dump()) | {"init": bool(config.init)}

    def publish(trained: Mapping[str, Tensor], summary: dict[str, Any]) -> None:
        metrics = summary | facts
        weights = network.state_dict() | dict(trained)
        # What 'rlnli calibrate' has fitted since holds for as long as the weights do.
        saved = read_record(folder.metrics) if folder.metrics.exists() else {}
        save_model(folder.model, blueprint, weights, model_card(blueprint, shown, metrics))
        if saved.get("best_step") != summary["best_step"]:
            temperature = summary["dev"].get("temperature", 1.0)
            write_calibration(folder.model, Calibration(temperature=temperature))
        write_json(folder.metrics, metrics)

    wait_for_all()  # Each has checked the folder before one writes to it.
    if not is_writer():
        Loop(task, updater, config, folder, publish=lambda *_: None).run(shown)
        return
    with folder.locked(new=not plan.resuming):
        loop = Loop(task, updater, config, folder, publish)
        folder.write_start(
            model=plan.model,
            preset=plan.preset,
            settings=plan.config.model_dump(),
            encoder=plan.encoder,
            fingerprints=fingerprints,
        )
        if plan.model in PAIR_MODELS:
            _record_seen(plan, splits)
        adopt_labeller(folder.model, blueprint)  # Now, since it may move during the first epoch.
        logger.info(tensorboard_hint(folder.tensorboard))
        folder.mark_unfinished()
        loop.run(shown)
