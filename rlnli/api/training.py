"""Training from Python. The command line comes through here too."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from datasets import Dataset

from rlnli.loading import load
from rlnli.models import ENSEMBLES
from rlnli.saved.run_folder import RunFolder
from rlnli.support.processes import processes
from rlnli.tasks.pairs.predictor import Predictor
from rlnli.training.ensemble_plan import EnsemblePlan, plan_ensemble
from rlnli.training.plan import Plan, plan_run


def plan_training(
    *,
    model: str,
    out: Path,
    encoder: Path | None,
    preset: str | None,
    settings: Mapping[str, Any],
    resume: bool,
) -> Plan | EnsemblePlan:
    """Check a run's settings and its folder."""
    return (plan_ensemble if model in ENSEMBLES else plan_run)(
        model=model,
        folder=RunFolder(out.expanduser()),
        encoder=encoder.expanduser() if encoder else None,
        preset=preset,
        settings=settings,
        resume=resume,
    )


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
    init: str | os.PathLike[str] | None = None,
    task: str | None = None,
) -> Predictor | Any:
    """Train a model, write the run to ``out``, and return the weights that did best on dev.

    Args:
        data: rows with ``text_a`` and ``text_b`` (or ``premise`` and ``hypothesis``), ``label``
            and, optionally, ``votes``: counts in the order of a ``ClassLabel``. For ``"srl"``,
            rows with ``tokens`` and ``srl``; the result is then a ``Labeller``. For ``"dcn"``,
            rows with ``context``, ``question`` and ``answers``; the result is an ``Answerer``.
        model: a name that ``--model`` takes, or ``"marker"`` to pretrain an encoder.
        out: the run's folder.
        dev: rows to choose the weights on. Without them, part of ``data`` is held out.
        encoder: the run of a marker encoder or a matcher, whose states the model also reads.
        preset: ``"paper"`` for the published sizes, optimiser and schedule.
        settings: keys as on the command line, such as ``{"model.hidden": 100}``.
        resume: go on from the last checkpoint in ``out``.
        init: a run of the same model to start from.
        task: ``"paraphrase"`` or ``"ranking"``, for data that ``rlnli prepare`` did not make.
    """
    device = processes().device  # First, since under a launcher this selects the process's GPU.
    given = {key: value for key, value in (("init", init), ("task", task)) if value}
    plan = plan_training(
        model=model,
        out=Path(out),
        encoder=Path(encoder) if encoder else None,
        preset=preset,
        settings={**(settings or {}), **given},
        resume=resume,
    )
    plan.execute(data, dev)
    return load(plan.folder.path, device=str(device))
