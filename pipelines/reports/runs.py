"""A run, whether or not it has finished, or a model folder."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pipelines.reports.layout import aligned, as_setting, fields, section
from pipelines.reports.presets import preset_values
from rlnli.data.label_space import list_labels
from rlnli.errors import InputError
from rlnli.metrics.names import headline
from rlnli.models import ENSEMBLES, model_class, source_of_settings
from rlnli.saved.calibration import read_calibration
from rlnli.saved.ensembles import load_members
from rlnli.saved.exports import is_export
from rlnli.saved.model_folder import MEMBERS, find_model, holds_model, read_whole
from rlnli.saved.model_record import EnsembleRecord, read_description
from rlnli.saved.run_folder import RunFolder
from rlnli.settings import flatten
from rlnli.tasks import task_named
from rlnli.training.checkpoint import read_progress

Facts = dict[str, Any]


def _changed(settings: Mapping[str, Any], model: str, preset: str) -> Facts:
    usual = preset_values(model, preset)
    return {
        key: {"value": value, "preset": usual[key]}
        for key, value in settings.items()
        # Runs of earlier releases store the metric that auto stands for.
        if key in usual and value != usual[key] and (key, value) != ("select", "accuracy")
    }


def _described(folder: Path) -> Facts:
    """Return what a model folder says of itself, without opening its weights."""
    record = read_description(folder)
    calibration = read_calibration(folder).model_dump(exclude_defaults=True)
    if isinstance(record, EnsembleRecord):
        members = [_described(folder / MEMBERS / str(n + 1)) for n in range(record.members)]
        return {
            "kind": record.name,
            "model": record.name,
            "task": members[0]["task"],
            "labels": record.labels,
            "calibration": calibration,
            "members": members,
        }
    settings = flatten(record.model_dump(include={"model", "embedder"}))
    changed = _changed({"max_length": record.max_length} | settings, record.name, "default")
    return {
        "kind": "model",
        "model": record.name,
        "task": record.task,
        "labels": record.labels,
        "encoder": record.encoder and record.encoder.name,
        "annotations": list(record.annotators),
        "calibration": calibration,
        "preset": "default",
        # A model holds what "auto" came to, which is nothing that the user changed.
        "changed_settings": {key: to for key, to in changed.items() if to["preset"] != "auto"},
    }


def run_or_model_facts(path: Path) -> Facts:
    if (run := RunFolder(path)).started:
        return run_facts(run)
    try:
        folder = find_model(path)
    except InputError as error:
        advice = "" if is_export(path) else " Name a corpus, a run or a model folder."
        raise InputError(f"{error}{advice}") from error
    parameters = sum(member.network.count_parameters() for member in load_members(path))
    return _described(folder) | {"parameters": parameters}


def _checkpoint_progress(path: Path) -> Facts:
    progress = read_progress(path)
    return {
        "steps": progress.step,
        "epochs": progress.epochs,
        "train_seconds": progress.seconds,
        "train_pairs_per_second": progress.pairs / max(progress.seconds, 1e-9),
    }


def run_facts(run: RunFolder) -> Facts:
    record = run.record()
    model, preset = record.model, record.preset
    facts: Facts = dict.fromkeys(("task", "labels", "parameters", "encoder", "dev"))
    facts |= {"finished": False, "epochs": []}
    if holds_model(run.path):
        facts |= read_whole(run.path, _described)
    if run.metrics.exists():
        facts |= run.results().facts()
    if not facts["finished"] and run.checkpoint.exists():
        # metrics.json is written only when the dev score improves.
        saved = _checkpoint_progress(run.checkpoint)
        facts |= saved if saved["steps"] >= facts.get("steps", 0) else {}
    if model in ENSEMBLES:
        members = map(run.member, ENSEMBLES[model])
        facts["members"] = [run_facts(member) for member in members if member.started]
    return facts | {
        "kind": "run",
        "model": model,
        "preset": preset,
        "encoder_path": record.encoder,
        "changed_settings": _changed(record.settings, model, preset),
    }


def _state(facts: Facts) -> str | None:
    if "finished" not in facts:
        return None
    steps = facts.get("steps")
    if not facts["finished"]:
        return "not finished" + (f"; last saved at step {steps:,}" if steps else "")
    limit = facts["changed_settings"].get("max_steps", {}).get("value")
    if limit and limit in (run.get("steps") for run in (facts, *facts.get("members", []))):
        return f"stopped at max_steps={limit}"
    return "finished" + (f" after {steps:,} steps" if steps else "")


def _speed(facts: Facts) -> str | None:
    if "train_seconds" not in facts:
        return None
    unit = task_named(model_class(source_of_settings(facts["model"])).tasks[0]).training.unit
    where = f", {facts['dtype']} on {facts['device']}" if "device" in facts else ""
    return (
        f"{facts['train_pairs_per_second']:,.0f} {unit} a second, for "
        f"{facts['train_seconds'] / 60:,.1f} minutes of updates{where}"
    )


def _epoch_lines(facts: Facts) -> Iterator[str]:
    if epochs := facts.get("epochs"):
        names = ["step", *(name for name, value in epochs[0].items() if isinstance(value, float))]
        best = facts.get("best_step")
        rows = (
            [number, *map(epoch.get, names), "kept" if epoch["step"] == best else ""]
            for number, epoch in enumerate(epochs, start=1)
        )
        yield from aligned([["epoch", *names, ""], *rows])


def run_lines(facts: Facts, *, settings: bool = True) -> Iterator[str]:
    step = f" at step {facts['best_step']:,}" if "best_step" in facts else ""
    encoder = (facts.get("encoder"), facts.get("encoder_path"))
    yield from fields(
        {
            "Kind": facts["kind"],
            "Model": facts["model"],
            "Task": facts["task"],
            "Labels": list_labels(facts["labels"] or []),
            "Parameters": facts.get("parameters") and f"{facts['parameters']:,} besides words",
            "Encoder": ", from ".join(filter(None, encoder)),
            "Annotations": ", ".join(facts.get("annotations", [])),
            "Calibration": ", ".join(
                f"{k} {v:.4f}" for k, v in flatten(facts.get("calibration", {})).items()
            ),
            "State": _state(facts),
            "Dev": facts.get("dev") and headline(facts["dev"]) + step,
            "Speed": _speed(facts),
        }
    )
    yield from section("Dev scores by epoch", _epoch_lines(facts))
    if settings and "preset" in facts:
        rows = (
            [f"{key}={as_setting(change['value'])}", f"not {as_setting(change['preset'])}"]
            for key, change in facts["changed_settings"].items()
        )
        title = f"Settings that differ from the {facts['preset']} preset"
        yield from section(title, list(aligned(rows)) or ["none"])
    for number, member in enumerate(facts.get("members", []), start=1):
        # The members of a run share its settings.
        yield from section(f"Member {number}", run_lines(member, settings=facts["kind"] != "run"))
