"""One model's run, with its settings and its folder checked before any work starts."""

import logging
import random
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from rlnli.data.scripts import is_unspaced
from rlnli.errors import InputError
from rlnli.loading import Place
from rlnli.metrics.names import OF_RUNS
from rlnli.models import TRANSFORMER, has_backbone, model_class, models_for
from rlnli.models.config import Config, build_config, layered_config
from rlnli.saved.model_folder import holds_model
from rlnli.saved.run_folder import PATH_KEYS, PRETRAINED_KEYS, RunFolder, files_named
from rlnli.saved.unfinished import mark_unfinished
from rlnli.settings import flatten
from rlnli.support.files import require_file
from rlnli.support.outputs import require_no_link_out
from rlnli.support.precision import training_dtype
from rlnli.support.processes import is_writer
from rlnli.support.wording import option
from rlnli.tasks import hold_out, task_named
from rlnli.tasks.reward_function import Reward
from rlnli.tasks.splits import Splits
from rlnli.training.execution import Run
from rlnli.training.reward_checks import check_function, check_reward
from rlnli.training.sources import load_start
from rlnli.training.warm_start import inherited_settings

logger = logging.getLogger(__name__)

_ROWS_SAMPLED, _MOST_UNSPACED = 1000, 0.2


def _require_spaces(model: str, splits: Splits) -> None:
    train = splits.train
    rows = random.Random(0).sample(range(len(train)), min(len(train), _ROWS_SAMPLED))
    names = [name for name in train.column_names if name.startswith("tokens")]
    verdicts = [is_unspaced(train[name][row].as_py() or ()) for name in names for row in rows]
    if verdicts and (share := sum(verdicts) / len(verdicts)) > _MOST_UNSPACED:
        advice = "Put spaces between the words."
        if TRANSFORMER in models_for(splits.task):
            advice = (
                f"Use {option('model', TRANSFORMER)} with a multilingual backbone, such as "
                "model.backbone=FacebookAI/xlm-roberta-base, or put spaces between the words."
            )
        raise InputError(
            f"{share:.0%} of the texts of train are written without spaces, as Chinese, Japanese "
            f"and Thai are, so {model} would read whole phrases as single words. {advice}"
        )


@dataclass(frozen=True)
class Request:
    """A run as it was asked for."""

    out: Place | RunFolder
    model: str | None  # With none, the corpus's task chooses.
    encoder: Place | None
    init: Place | None
    preset: str | None
    settings: Mapping[str, Any]
    resume: bool
    overwrite: bool
    reward: Reward | None = None  # Only a Python caller has one: no setting names code.

    @property
    def folder(self) -> RunFolder:
        out = self.out
        return out if isinstance(out, RunFolder) else RunFolder(Path(out).expanduser())

    @property
    def keys(self) -> dict[str, Any]:
        """The settings by dotted key, with their paths expanded."""
        keys = flatten(self.settings) | ({"init": self.init} if self.init else {})
        if self.reward is not None:
            keys.setdefault("objective.reward", "custom")
        for key in PATH_KEYS:
            if keys.get(key):
                keys[key] = str(Path(str(keys[key])).expanduser())
        for key in PRETRAINED_KEYS:
            if place := keys.get(key):
                folder = Path(str(place)).expanduser()
                keys[key] = str(folder.absolute() if folder.is_dir() else place)
        return keys

    def __post_init__(self) -> None:
        if self.resume and self.overwrite:
            both = f"{option('resume', True)} or {option('overwrite', True)}"
            raise InputError(f"Give {both}, not both.")

    def require_room(self) -> None:
        if not ((self.resume or self.overwrite) and self.folder.started):
            self.folder.require_new()


@dataclass(frozen=True)
class Plan:
    """A run whose settings and output folder have been checked."""

    model: str
    preset: str
    config: Config
    folder: RunFolder
    encoder: Path | None
    resuming: bool
    replacing: bool
    hold_out_rule: str | None
    reasons: list[str] = field(default_factory=list, kw_only=True)  # For what was picked.

    @property
    def vectors(self) -> str | None:
        return None if has_backbone(self.model) else self.config.vectors

    def with_vectors(self, path: str) -> Self:
        return replace(self, config=self.config.model_copy(update={"vectors": path}))

    def check_inputs(self, splits: Splits) -> None:
        if not (has_backbone(self.model) or self.resuming):
            _require_spaces(self.model, splits)
        if self.vectors:
            require_file(Path(self.vectors))
        elif self.config.vectors:
            logger.warning(f"{self.model} has its own word pieces, so vectors is not read.")
        select, offered = self.config.select, task_named(splits.task).training.selectable
        if select not in ("auto", *OF_RUNS, *offered):
            raise InputError(f"select={select}: the task {splits.task} has {', '.join(offered)}.")
        check_reward(self.config, [splits.task], f"the task {splits.task}")
        if self.replacing:
            inputs = [*files_named(flatten(self.config.model_dump())), self.encoder]
            inputs += [record.path for record in splits.annotators.values()]
            self.folder.require_replaceable(filter(None, [*inputs, *splits.corpora]))

    def execute(self, splits: Splits) -> None:
        self.check_inputs(splits)
        Run(self, splits).train()

    def locked(self) -> AbstractContextManager[None]:
        is_new = not (self.resuming or self.replacing)
        return self.folder.locked(new=is_new) if is_writer() else nullcontext()

    def begin(self, fingerprints: Mapping[str, str | None], settled: Mapping[str, Any]) -> None:
        """Make the first change to the folder, under its lock."""
        folder = self.folder
        if self.replacing:
            folder.clear()
        require_no_link_out(folder.model, folder.path)
        folder.write_start(
            self.model, self.preset, self.config, self.encoder, fingerprints, settled, self.reasons
        )
        folder.mark_unfinished()
        if holds_model(folder.model):  # So that a copy of it says so too.
            mark_unfinished(folder.model)


def _check_settings(model: str, config: Config) -> None:
    served = model_class(model).tasks
    if config.task and task_named(config.task).name not in served:
        raise InputError(f"task={config.task}: {model} trains for {', '.join(served)}.")
    sides = [task_named(task).training for task in served]
    offered = dict.fromkeys(name for side in sides for name in side.selectable)
    if config.select not in ("auto", *OF_RUNS, *offered):
        raise InputError(f"select={config.select}: {model} has {', '.join(offered)}.")
    if config.select == "consensus" != config.objective.target:
        raise InputError("select=consensus needs objective.target=consensus.")
    check_reward(config, [config.task] if config.task else served, model)
    if config.optimizer.lr == "auto" and not has_backbone(model):
        raise InputError(f"optimizer.lr=auto is for transformer, and {model} needs a number.")
    task_named(config.task or served[0]).training.check(model, config)
    training_dtype(config.precision)


def plan_run(model: str, request: Request, *, presets_of: str | None = None) -> Plan:
    """A member of an ensemble has the ``presets_of`` another model."""
    folder, settings, preset = request.folder, request.keys, request.preset
    encoder = Path(request.encoder).expanduser() if request.encoder else None
    rule: str | None = hold_out.VERSION
    reasons: list[str] = []
    if resuming := request.resume and folder.started:
        record = folder.require_same_model(model, preset)
        folder.require_checkpoint()
        # A pause is not kept: resuming without max_steps goes on to the end.
        config = layered_config(model, record.settings | {"max_steps": None}, settings)
        folder.require_same_settings(layered_config(model, record.settings), config)
        preset, rule = record.preset, record.fingerprints.get("hold-out rule")
        encoder, reasons = encoder or record.encoder_path, record.reasons
    else:
        config = build_config(presets_of or model, preset, settings)
        request.require_room()
    network = model_class(model)
    if not config.init:
        network.check(config.model, config.embedder, has_encoder=encoder is not None)
    elif encoder:
        raise InputError(
            f"{option('init')} brings the whole model, so it takes no {option('encoder')}."
        )
    elif not resuming and holds_model(Path(config.init)):  # A recipe may still have to make it.
        source, _ = load_start(Path(config.init), model)
        config = build_config(presets_of or model, preset, inherited_settings(source), settings)
        network.check(config.model, config.embedder, has_encoder=source.encoder is not None)
    check_function(config, request.reward)
    _check_settings(model, config)
    replacing = request.overwrite and folder.started
    preset = preset or "default"
    return Plan(model, preset, config, folder, encoder, resuming, replacing, rule, reasons=reasons)
