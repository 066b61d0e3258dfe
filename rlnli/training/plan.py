"""One model's run, with its settings and its folder checked before any work starts."""

import logging
import random
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pyarrow as pa
from datasets import Dataset

from rlnli.data.overlap import describe_overlap
from rlnli.data.pair_tasks import PairTask
from rlnli.data.scripts import is_unspaced
from rlnli.errors import InputError
from rlnli.metrics.labels import metric_names
from rlnli.models import DCN, PAIR_MODELS, TRANSFORMER, model_class
from rlnli.models.config import Config, build_config, layered_config
from rlnli.saved.models import (
    holds_model,
)
from rlnli.saved.run_folder import PATH_KEYS, PRETRAINED_KEYS, RunFolder
from rlnli.settings import ObjectiveSettings, flatten
from rlnli.support.files import require_file
from rlnli.support.precision import training_dtype
from rlnli.support.processes import is_writer, wait_for_all
from rlnli.tasks import hold_out, task_named
from rlnli.tasks.pairs.splits import Splits, make_splits
from rlnli.tasks.roles.splits import make_role_splits
from rlnli.tasks.spans.splits import make_span_splits
from rlnli.training.assembly import check_annotations
from rlnli.training.execution import carry_out
from rlnli.training.sources import load_start
from rlnli.training.warm_start import inherited_settings

logger = logging.getLogger(__name__)

_ROWS_SAMPLED, _MOST_UNSPACED = 1000, 0.2


def splits_for(
    model: str,
    data: Dataset,
    dev: Dataset | None,
    task: PairTask | None = None,
    version: str | None = hold_out.VERSION,
) -> Splits:
    if model in PAIR_MODELS:
        splits = make_splits(data, dev, task, version)
    else:
        splits = (make_span_splits if model == DCN else make_role_splits)(data, dev, version)
    return replace(splits, hold_out_version=version)


def _require_spaces(model: str, train: pa.Table) -> None:
    rows = random.Random(0).sample(range(len(train)), min(len(train), _ROWS_SAMPLED))
    names = [name for name in ("tokens", "tokens_a", "tokens_b") if name in train.column_names]
    verdicts = [is_unspaced(train[name][row].as_py() or ()) for name in names for row in rows]
    if (share := sum(verdicts) / len(verdicts)) > _MOST_UNSPACED:
        advice = "Put spaces between the words."
        if model in PAIR_MODELS:
            advice = (
                "Use --model transformer with a multilingual backbone, such as "
                "model.backbone=FacebookAI/xlm-roberta-base, or put spaces between the words."
            )
        raise InputError(
            f"{share:.0%} of the texts of train are written without spaces, as Chinese, Japanese "
            f"and Thai are, so {model} would read whole phrases as single words. {advice}"
        )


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
        if self.model != TRANSFORMER and not self.resuming:
            _require_spaces(self.model, splits.train)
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
        version = hold_out.VERSION
        if self.resuming:
            version = self.folder.record()["fingerprints"].get("hold-out rule")
        return splits_for(self.model, data, dev, self.config.task, version)

    def execute(self, data: Dataset, dev: Dataset | None) -> None:
        splits = self.splits(data, dev)
        self.check_inputs(splits)
        if is_writer():
            names = splits.train.column_names
            name = splits.task if "label" in names else "span" if "questions" in names else "srl"
            keys = task_named(name).corpus.keys
            for line in describe_overlap({"train": splits.train, "dev": splits.dev}, keys):
                logger.warning(line)
        carry_out(self, splits)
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
    names = [f"objective.{key}" for key in changed]
    return [*names, "calibrate"] if config.calibrate in ("dev", "held-out") else names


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
