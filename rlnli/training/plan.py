"""One model's run: checked first, and then carried out."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
from datasets import Dataset
from torch import Tensor

from rlnli.config import Config, build_config, layered_config
from rlnli.errors import InputError
from rlnli.files import require_file, write_json
from rlnli.metrics import metric_names
from rlnli.models import MODELS, model_class
from rlnli.saved_model import adopt_labeller, holds_model, model_checksum, own_labeller, save_model
from rlnli.settings import flatten
from rlnli.training.assembly import assemble, check_annotations, fingerprint, make_task
from rlnli.training.loop import Loop
from rlnli.training.model_card import model_card
from rlnli.training.precision import training_dtype
from rlnli.training.role_splits import make_role_splits
from rlnli.training.run_folder import PATH_KEYS, RunFolder, tensorboard_hint
from rlnli.training.sources import load_start
from rlnli.training.splits import Splits, make_splits
from rlnli.training.updater import Updater
from rlnli.training.warm_start import inherited_settings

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

    @property
    def vectors(self) -> str | None:
        return self.config.vectors

    def with_vectors(self, path: Path) -> "Plan":
        return replace(self, config=self.config.model_copy(update={"vectors": str(path)}))

    def check_inputs(self, splits: Splits) -> None:
        if self.vectors:
            require_file(Path(self.vectors))
        if not self.config.init:  # Else the model annotates what the corpus lacks.
            check_annotations(self.config, splits)
        select, names = self.config.select, metric_names(splits.task)
        if self.model in MODELS and select not in ("auto", *names):
            offered = [name for name in model_class(self.model).selectable if name in names]
            raise InputError(f"select={select}: the task {splits.task} has {', '.join(offered)}.")

    def splits(self, data: Dataset, dev: Dataset | None) -> Splits:
        if self.model in MODELS:
            return make_splits(data, dev, self.config.task)
        return make_role_splits(data, dev)

    def execute(self, data: Dataset, dev: Dataset | None) -> None:
        splits = self.splits(data, dev)
        self.check_inputs(splits)
        _train(self, splits)


def _with_paths_expanded(settings: Mapping[str, Any]) -> dict[str, Any]:
    settings = flatten(settings)
    for key in PATH_KEYS:
        if settings.get(key):
            settings[key] = str(Path(str(settings[key])).expanduser())
    if place := settings.get("embedder.contextual"):  # A folder, or else a name on the hub.
        folder = Path(str(place)).expanduser()
        settings["embedder.contextual"] = str(folder.absolute() if folder.is_dir() else place)
    return settings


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
    if model not in MODELS and config.task:
        raise InputError(f"task={config.task} is for pairs, and {model} reads sentences.")
    if model not in MODELS and config.objective.reward != "none":
        raise InputError(f"objective.reward needs votes on pairs, and {model} has none.")
    training_dtype(config.precision)
    return Plan(model, preset or "default", config, folder, encoder, resuming)


def _train(plan: Plan, splits: Splits) -> None:
    config, folder = plan.config, plan.folder
    splits = replace(splits, annotators=own_labeller(folder.model, splits.annotators))
    torch.manual_seed(config.seed)
    blueprint, network = assemble(plan.model, config, splits, plan.encoder)
    transferred, contextual = network.embedder.transferred, blueprint.contextual
    if config.select == "auto":
        select = "map" if splits.task == "ranking" else "accuracy"
        config = config.model_copy(update={"select": select})
    fingerprints = {
        "data": splits.fingerprint(blueprint.featurizer().annotations),
        "word vectors": fingerprint(network.embedder.words) if config.vectors else None,
        "encoder weights": fingerprint(transferred) if transferred is not None else None,
        "starting weights": model_checksum(Path(config.init)) if config.init else None,
        "contextual encoder": contextual.record.checksum if contextual else None,
        "task": splits.task if splits.task != "nli" else None,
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
    settled = {"model": blueprint.model, "embedder": blueprint.embedder, "task": splits.task}
    shown = {"model": plan.model, "encoder": blueprint.encoder is not None}
    shown |= flatten(config.model_copy(update=settled).model_dump()) | {"init": bool(config.init)}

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
            settings=plan.config.model_dump(),
            encoder=plan.encoder,
            fingerprints=fingerprints,
        )
        adopt_labeller(folder.model, blueprint)  # Now, since it may move during the first epoch.
        logger.info(tensorboard_hint(folder.tensorboard))
        loop.run(shown)
