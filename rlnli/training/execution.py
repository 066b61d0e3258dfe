"""Carrying a plan out: the network, its workload and the loop, and the files that they leave."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor
from tqdm import tqdm

from rlnli.data.records import TEACHERS
from rlnli.metrics.calibration import Calibration
from rlnli.models.base import Model
from rlnli.models.blueprint import Blueprint
from rlnli.saved.calibration import warn_of_ousted
from rlnli.saved.model_card import model_card
from rlnli.saved.model_folder import find_model, holds_model, model_checksum
from rlnli.saved.model_record import ModelRecord, read_description
from rlnli.saved.models import (
    adopt_labeller,
    fingerprint,
    own_labeller,
    save_model,
)
from rlnli.saved.run_folder import PRETRAINED_KEYS, RunFolder, tensorboard_hint
from rlnli.saved.run_record import Metrics
from rlnli.saved.seen import read_seen, write_seen
from rlnli.settings import flatten
from rlnli.support.precision import training_dtype
from rlnli.support.processes import is_writer, processes, wait_for_all
from rlnli.support.scratch import standing_folder
from rlnli.support.wording import command
from rlnli.tasks import task_named
from rlnli.tasks.splits import Splits
from rlnli.training.assembly import Assembly, assemble
from rlnli.training.frozen_source import encoding_once
from rlnli.training.loop import Loop
from rlnli.training.updater import Updater

if TYPE_CHECKING:
    from rlnli.training.plan import Plan

logger = logging.getLogger(__name__)


def _fingerprints(plan: "Plan", made: Assembly, splits: Splits) -> dict[str, str | None]:
    blueprint, network, config, _ = made
    found = {
        "data": splits.fingerprint(blueprint.reader().annotations, raw=bool(blueprint.backbone)),
        "starting weights": model_checksum(Path(config.init)) if config.init else None,
        "task": splits.task,
        "hold-out rule": plan.hold_out_rule,
    }
    if config.objective.target == "consensus":
        found["annotators"] = splits.fingerprint_of_ballots()
    if not isinstance(network, Model):
        return found | {"backbone": fingerprint(network)}
    transferred, contextual = network.embedder.transferred, blueprint.contextual
    return found | {
        "word vectors": fingerprint(network.embedder.words) if config.vectors else None,
        "encoder weights": fingerprint(transferred) if transferred is not None else None,
        "contextual encoder": contextual.record.checksum if contextual else None,
    }


def _fitted_in_training(folder: RunFolder) -> Calibration:
    dev = folder.results().dev if folder.metrics.exists() else {}
    return Calibration(temperature=dev.get("temperature", 1.0))


def _as_started(blueprint: Blueprint, model: Path) -> Blueprint:
    """A resumed run reads as much as it did, which before format 5 could be two pieces less."""
    if not (blueprint.backbone or blueprint.contextual) or not holds_model(model):
        return blueprint
    record = read_description(find_model(model), verify=False)
    if not isinstance(record, ModelRecord):
        return blueprint
    if blueprint.contextual and blueprint.contextual.record == record.contextual:
        blueprint.contextual.record = record.contextual or blueprint.contextual.record
    return replace(blueprint, max_length=min(blueprint.max_length, record.max_length))


class Run:
    """Making one finds every fault in the inputs, and writes nothing."""

    def __init__(self, plan: "Plan", splits: Splits) -> None:
        self._plan, self._side, folder = plan, task_named(splits.task).training, plan.folder
        self._lost_calibration = False
        earlier = {}
        if plan.resuming:
            earlier = folder.record().settled
            annotators = own_labeller(standing_folder(folder.model), splits.annotators)
            splits = replace(splits, annotators=annotators)
        torch.manual_seed(plan.config.seed)
        made = assemble(plan.model, plan.config, splits, plan.encoder, earlier)
        self._blueprint, self._network, self._config, self._settled = made
        objective = made.config.objective
        is_taught = objective.learns_votes and objective.teacher_votes
        if TEACHERS in splits.train.column_names and not is_taught:
            splits = replace(splits, train=splits.train.drop_columns(TEACHERS))
        self._splits, self._fingerprints = splits, _fingerprints(plan, made, splits)
        if plan.resuming:
            is_other = folder.record().fingerprints.get("data") != self._fingerprints["data"]
            if is_other and "votes" in splits.train.column_names:
                self._fingerprints = _fingerprints(plan, made, splits.with_bare_labels())
            folder.require_same_inputs(self._fingerprints)
            self._blueprint = _as_started(made.blueprint, folder.model)
        self._workload = self._side.workload(
            splits, encoding_once(self._blueprint, self._network), made.config
        )
        if splits.reward:  # The workload has tried it out.
            self._fingerprints["rewards than this function pays"] = splits.reward.fingerprint
            if plan.resuming:
                folder.require_same_inputs(self._fingerprints)
        keys = flatten(made.config.model_dump())
        sources = [plan.encoder, made.config.init, *map(keys.get, PRETRAINED_KEYS)]
        if TEACHERS in splits.train.column_names:
            sources += splits.corpora
        self._inherited = [read_seen(source) for source in sources if source]

    def _shown(self) -> dict[str, Any]:
        """Return the settings for the card and for TensorBoard."""
        blueprint, config = self._blueprint, self._config
        found = {"model": blueprint.model, "embedder": blueprint.embedder, "task": blueprint.task}
        shown = {"model": self._plan.model, "encoder": blueprint.encoder is not None}
        shown |= flatten(config.model_copy(update=found).model_dump())
        ignored = config.objective.ignore_annotators  # A card is shared, so it names nobody.
        return shown | {"init": bool(config.init), "objective.ignore_annotators": len(ignored)}

    def _publish(self, trained: Mapping[str, Tensor], summary: dict[str, Any]) -> None:
        temperature, opinions = summary["dev"].get("temperature", 1.0), None
        if summary["finished"] and self._config.per_annotator:  # All processes share the work.
            self._network.load_state_dict(trained, strict=False)
            opinions, figures = self._side.opinions(self._workload, self._network, temperature)
            summary = summary | ({"opinions": figures} if opinions else {})
        if not is_writer():
            return
        folder, metrics = self._plan.folder, summary | self._facts
        ousted = save_model(
            folder.model,
            self._blueprint,
            self._network.state_dict() | dict(trained),
            model_card(
                self._side.card,
                self._blueprint,
                self._shown(),
                metrics,
                self._splits.language,
                self._plan.reasons,
            ),
            temperature=temperature,
            finished=summary["finished"],
            opinions=opinions,
        )
        if ousted and ousted != _fitted_in_training(folder):
            self._lost_calibration |= ousted != Calibration()
            with tqdm.external_write_mode():
                warn_of_ousted(ousted, folder.model)
        folder.write_metrics(Metrics(**metrics))

    def _begin(self) -> None:
        plan, folder = self._plan, self._plan.folder
        seen = self._side.seen(self._splits, self._inherited)
        plan.begin(self._fingerprints, self._settled)
        write_seen(folder.path, [*seen, read_seen(folder.path)])
        adopt_labeller(folder.model, self._blueprint)  # Now, since it may move during an epoch.
        logger.info(tensorboard_hint(folder.tensorboard))

    def train(self) -> None:
        plan, config = self._plan, self._config
        dtype, rows = training_dtype(config.precision), config.batch_size // config.accumulation
        if self._splits.reward:
            rows = 1  # So one team, and the user's function stays in the thread that it came from.
        updater = Updater(self._network, config.optimizer, dtype, rows)
        self._facts: dict[str, Any] = {
            "parameters": self._network.count_parameters(),
            "device": updater.device.type,
            "processes": processes().num_processes,
            "dtype": str(dtype).removeprefix("torch."),
            **self._workload.counts,
        }
        size = "{parameters:,} parameters besides words; {dtype} on {device}."
        logger.info(size.format_map(self._facts))
        loop = Loop(self._side, self._workload, updater, config, plan.folder, self._publish)
        if not (plan.resuming and plan.folder.checkpoint.exists()):
            self._side.start(self._workload, self._network)
        wait_for_all()  # Each has checked the folder before one writes to it.
        with plan.locked():
            if plan.resuming:
                loop.resume()
            if is_writer():
                self._begin()
            loop.run(self._shown())
        if self._lost_calibration:  # Many epochs may have scrolled the first warning away.
            logger.warning(f"The new weights lack the old calibration. Run {command('calibrate')}.")
        wait_for_all()
