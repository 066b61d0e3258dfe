"""Carrying a plan out: the network, its task and the loop, and what they leave in the folder."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from rlnli.data.records import TEACHERS
from rlnli.data.targets import gold_and_votes, vote_shares
from rlnli.metrics.calibration import Calibration
from rlnli.models import PAIR_MODELS
from rlnli.models.base import Model, Network
from rlnli.models.blueprint import Blueprint
from rlnli.models.config import Config
from rlnli.saved.calibration import warn_of_ousted
from rlnli.saved.model_card import model_card
from rlnli.saved.model_folder import find_model, holds_model
from rlnli.saved.model_record import ModelRecord, read_description
from rlnli.saved.models import (
    adopt_labeller,
    fingerprint,
    model_checksum,
    own_labeller,
    save_model,
)
from rlnli.saved.run_folder import RunFolder, tensorboard_hint
from rlnli.saved.unfinished import mark_unfinished
from rlnli.settings import flatten
from rlnli.support.outputs import require_no_link_out
from rlnli.support.precision import training_dtype
from rlnli.support.processes import is_writer, processes, wait_for_all
from rlnli.support.scratch import standing_folder
from rlnli.tasks.pairs.splits import Splits
from rlnli.training.assembly import assemble, make_task
from rlnli.training.loop import Loop
from rlnli.training.seen_pairs import record_seen
from rlnli.training.updater import Updater

if TYPE_CHECKING:
    from rlnli.training.plan import Plan

logger = logging.getLogger(__name__)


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
        "hold-out rule": splits.hold_out_version,
    }
    if not isinstance(network, Model):
        return found | {"backbone": fingerprint(network)}
    transferred, contextual = network.embedder.transferred, blueprint.contextual
    return found | {
        "word vectors": fingerprint(network.embedder.words) if config.vectors else None,
        "encoder weights": fingerprint(transferred) if transferred is not None else None,
        "contextual encoder": contextual.record.checksum if contextual else None,
    }


def _label_shares(splits: Splits) -> list[float] | None:
    """Return the mean vote shares of the rows that people labelled, if there are any."""
    votes = gold_and_votes(splits.train)[1]
    voted = votes[votes.sum(axis=1) > 0]
    return vote_shares(voted).mean(axis=0).tolist() if len(voted) else None


def _fitted_in_training(folder: RunFolder) -> Calibration:
    dev = folder.read_metrics()["dev"] if folder.metrics.exists() else {}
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


def reopen_model(folder: RunFolder) -> None:
    """Mark the model of a run that goes on, so that a copy of it says so too."""
    require_no_link_out(folder.model, folder.path)
    if holds_model(folder.model):
        mark_unfinished(folder.model)


def carry_out(plan: "Plan", splits: Splits) -> None:
    config, folder = _settled(plan.config, splits), plan.folder
    splits = replace(
        splits, annotators=own_labeller(standing_folder(folder.model), splits.annotators)
    )
    is_taught = config.objective.learns_votes and config.objective.teacher_votes
    if TEACHERS in splits.train.column_names and not is_taught:
        splits = replace(splits, train=splits.train.drop_columns(TEACHERS))
    torch.manual_seed(config.seed)
    blueprint, network = assemble(plan.model, config, splits, plan.encoder)
    if plan.model in PAIR_MODELS:
        blueprint = replace(blueprint, label_shares=_label_shares(splits))
    if blueprint.backbone and config.optimizer.lr == "auto":
        optimizer = config.optimizer.model_copy(update={"lr": blueprint.backbone.usual_rate})
        config = config.model_copy(update={"optimizer": optimizer})
        logger.info(f"optimizer.lr is {optimizer.lr:g} for this backbone.")
    fingerprints = _fingerprints(blueprint, network, config, splits)
    if plan.resuming:
        folder.require_same_inputs(fingerprints)
        blueprint = _as_started(blueprint, folder.model)
    task = make_task(splits, blueprint, config)
    dtype = training_dtype(config.precision)
    updater = Updater(network, config.optimizer, dtype, config.batch_size // config.accumulation)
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
        ousted = save_model(
            folder.model,
            blueprint,
            weights,
            model_card(blueprint, shown, metrics),
            temperature=summary["dev"].get("temperature", 1.0),
            finished=summary["finished"],
        )
        if ousted and ousted != _fitted_in_training(folder):
            warn_of_ousted(ousted, folder.model)
        folder.write_metrics(metrics)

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
            record_seen(plan, splits)
        reopen_model(folder)
        adopt_labeller(folder.model, blueprint)  # Now, since it may move during the first epoch.
        logger.info(tensorboard_hint(folder.tensorboard))
        folder.mark_unfinished()
        loop.run(shown)
