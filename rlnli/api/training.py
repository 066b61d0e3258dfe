"""Training, for Python, the commands and recipes alike."""

import logging
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from rlnli.api.preparing import as_corpus
from rlnli.data.overlap import describe_overlap
from rlnli.errors import InputError
from rlnli.loading import Place, load
from rlnli.models import ENSEMBLES, TRANSFORMER, model_class, models_for, source_of_settings
from rlnli.saved.ensembles import save_ensemble
from rlnli.saved.model_folder import find_model, holds_model
from rlnli.saved.model_record import read_description
from rlnli.saved.seen import read_seen, write_seen
from rlnli.settings import flatten
from rlnli.support.outputs import new_folder
from rlnli.support.processes import is_writer, processes
from rlnli.support.wording import option
from rlnli.tasks import task_named
from rlnli.tasks.base import Task
from rlnli.tasks.pairs import with_scale
from rlnli.tasks.reward_function import Reward, RewardFunction
from rlnli.tasks.splits import Splits
from rlnli.training.choosing import asks_for_matcher, choose
from rlnli.training.ensemble_plan import plan_ensemble
from rlnli.training.plan import Plan, Request, plan_run
from rlnli.training.sources import load_encoder

logger = logging.getLogger(__name__)


def usual_model(task: str, request: Request | None = None) -> str:
    """That is the transformer wherever it serves, unless the request only fits another model."""
    if not (serving := models_for(task_named(task).name)):
        raise InputError(f"No model serves the task {task}.")
    if request and (start := request.keys.get("init")) and holds_model(Path(start)):
        name = read_description(find_model(Path(start)), verify=False).name
        if name in serving:
            return name
    needs_matcher = request and (
        request.encoder or request.preset == "paper" or asks_for_matcher(request.keys)
    )
    if TRANSFORMER in serving and not needs_matcher:
        return TRANSFORMER
    usual = task_named(task).training.default_model
    return usual if usual in serving else serving[0]


def with_backbone(settings: Mapping[str, Any], backbone: Place | None) -> dict[str, Any]:
    keys = flatten(settings)
    if backbone and keys.get("model.backbone"):
        raise InputError(f"Give {option('backbone')} or model.backbone, not both.")
    return keys | ({"model.backbone": str(backbone)} if backbone else {})


def plan_training(request: Request, task: str | None = None) -> Plan | None:
    """Check a run's settings and its folder, unless its model hangs on a task not yet known."""
    model, task = request.model, request.keys.get("task") or task
    if not model and request.resume and request.folder.started:
        model = request.folder.record().model
    if not (model := model or (task and usual_model(str(task).lower(), request))):
        return None
    return (plan_ensemble if model in ENSEMBLES else plan_run)(model, request)


def _fitted_to_corpus(plan: Plan, request: Request, splits: Splits) -> Plan:
    device = processes().device.type
    choice = choose(splits, request.keys, max_length=plan.config.max_length, device=device)
    for reason in choice.reasons:
        logger.info(f"Picked {reason}")
    fitted = plan_run(plan.model, replace(request, settings=choice.settings | request.keys))
    return replace(fitted, reasons=choice.reasons)


def run_training(
    data: Any, request: Request, *, find_vectors: Callable[[str], str] = str, **preparing: Any
) -> Task:
    """Train, and return the task that the data turned out to be for."""
    # Where the model is known, its settings are checked before the data is read.
    plan = plan_training(request)
    served = model_class(source_of_settings(plan.model)).tasks if plan else ()
    named = plan.config.task if plan else None
    preparing["task"] = served[0] if len(served) == 1 else named
    corpus = as_corpus(data, **preparing)
    if plan and plan.resuming and corpus.labels and holds_model(plan.folder.model):
        # A run of format 1 sorted the labels of raw rows, and goes on with its own order.
        with suppress(InputError):  # The run itself reports other data, or a damaged model.
            labels = read_description(find_model(plan.folder.model), verify=False).labels
            if labels != corpus.labels:
                preparing["labels"] = labels
                corpus = as_corpus(data, **preparing)
    if "train" not in corpus:
        raise InputError(f"{corpus.folder or 'The corpus'} has no train split.")
    plan = plan or plan_training(request, corpus.task)
    assert plan
    if served and corpus.task not in served:
        raise InputError(
            f"{plan.model} does not train on {corpus.folder or 'this corpus'}, which is for the "
            f"task {corpus.task}: {task_named(corpus.task).summary}. "
            f"Use {option('model', usual_model(corpus.task))}."
        )
    task = task_named(named or corpus.task)
    if task.corpus.schema != task_named(corpus.task).corpus.schema:
        raise InputError(f"task={task.name} does not fit a corpus for the task {corpus.task}.")
    if empty := [split for split in ("train", "dev") if corpus.num_rows.get(split) == 0]:
        raise InputError(f"{empty[0]} has no rows.")
    if plan.encoder:
        find_model(plan.encoder)
    splits = task.training.splits(corpus["train"], corpus.get("dev"), plan.hold_out_rule)
    if ignored := plan.config.objective.ignore_annotators:
        splits = task.training.without_annotators(splits, ignored)
    if is_writer():
        tables = {"train": splits.train, "dev": splits.dev}
        others = [split for split in corpus if split not in tables]
        tables |= {split: corpus[split].with_format("arrow")[:] for split in others}
        given = data.get("train") if isinstance(data, Mapping) else data
        is_prepared_here = corpus.folder is None and corpus["train"] is not given
        reported = frozenset(corpus if is_prepared_here else ())
        for line in describe_overlap(tables, task.corpus.keys, reported):
            logger.warning(line)
    if plan.model == TRANSFORMER and not (request.model or plan.resuming):
        plan = _fitted_to_corpus(plan, request, splits)
    if plan.vectors:
        if plan.encoder:  # A mistake here should not cost a long download.
            load_encoder(plan.encoder)
        plan = plan.with_vectors(find_vectors(plan.vectors))
    if request.reward is not None:
        splits = replace(splits, reward=RewardFunction(request.reward))
    plan.execute(splits)
    return task


def train(
    data: Any,
    *,
    out: Place,
    model: str | None = None,
    backbone: Place | None = None,
    dev: Any = None,
    encoder: Place | None = None,
    preset: str | None = None,
    settings: Mapping[str, Any] | None = None,
    resume: bool = False,
    overwrite: bool = False,
    init: Place | None = None,
    task: str | None = None,
    reward: Reward | None = None,
    **preparing: Any,
) -> Any:
    """Train a model, write the run to ``out``, and return the weights that did best on dev.

    Args:
        data: a corpus, its folder, one of its splits, or anything that ``rlnli.prepare`` takes.
        out: the run's folder.
        model: one that ``rlnli models`` lists, or ``"marker"`` to pretrain an encoder. Without
            one, a model and its settings are picked to suit the data.
        backbone: the Hugging Face encoder, by name or folder, that a transformer starts from.
        dev: rows to choose the weights on. Without any, part of train is held out.
        encoder: the run of a marker encoder or a matcher, whose states the model also reads.
        preset: ``"paper"`` for the published sizes, optimiser and schedule.
        settings: keys as on the command line, such as ``{"model.hidden": 100}``.
        resume: go on from the last checkpoint in ``out``.
        overwrite: replace the run in ``out``, once the settings and data have passed their checks.
        init: a run of the same model to start from.
        task: such as ``"paraphrase"`` or ``"ranking"``, for data that is not yet a corpus.
        reward: ``function(rows, answers)``, which returns a number for each drawn answer.
        preparing: the keywords of ``rlnli.prepare``, for such data.
    """
    device = processes().device  # First, since under a launcher this selects the process's GPU.
    task = task and with_scale(task, preparing.get("scale"))
    keys = with_backbone(settings or {}, backbone) | ({"task": task} if task else {})
    request = Request(out, model, encoder, init, preset, keys, resume, overwrite, reward)
    if "seed" in preparing and not preparing.get("split"):
        raise InputError("seed= only seeds split=. To seed training, pass settings={'seed': ...}.")
    run_training(data, request, dev=dev, **preparing)
    return load(request.folder.path, device=str(device))


def join_runs(runs: Sequence[Path], out: Path) -> None:
    """Save a model that averages the runs' probabilities, and has seen what they saw."""
    with new_folder(out) as folder:
        save_ensemble(folder / "model", runs)
        write_seen(folder, map(read_seen, runs))
