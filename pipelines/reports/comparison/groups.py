"""Finished runs, grouped into rows by everything but their seeds."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pipelines.reports.layout import as_setting
from rlnli.errors import InputError
from rlnli.models import ENSEMBLES
from rlnli.models.config import layered_config
from rlnli.saved.calibration import read_calibration
from rlnli.saved.models import find_model
from rlnli.saved.run_folder import RunFolder
from rlnli.settings import flatten
from rlnli.support.files import read_record

_NO_EFFECT = ("seed", "checkpoint_every", "log_every")


def seed_of(run: Path) -> int | None:
    folder = RunFolder(run)
    return folder.stored_settings()["seed"] if folder.started else None


def data_of(run: Path) -> str:
    folder = RunFolder(run)
    model = folder.record()["model"]
    single = folder.member(ENSEMBLES[model][0]) if model in ENSEMBLES else folder
    return single.record()["fingerprints"]["data"][:6]


def is_recalibrated(run: Path) -> bool:
    """Say whether 'rlnli calibrate' has changed the model since its dev scores were taken."""
    trained = {"temperature": read_record(RunFolder(run).metrics)["dev"].get("temperature", 1.0)}
    return read_calibration(find_model(run)).model_dump(exclude_none=True) != trained


def _identity(run: Path) -> dict[str, Any]:
    folder = RunFolder(run)
    if not folder.started:  # An ensemble, a calibrated copy or a hub model.
        return {"path": str(run)}
    if not folder.finished:
        raise InputError(f"{run} has not finished. Go on with it with --resume.")
    record = folder.record()
    model = ENSEMBLES.get(record["model"], [record["model"]])[0]
    settings = flatten(layered_config(model, folder.stored_settings()).model_dump())
    return {
        "model": record["model"],
        "data": data_of(run),
        "encoder": record["encoder"],
        "calibrated": is_recalibrated(run),
        **{key: value for key, value in settings.items() if key not in _NO_EFFECT},
    }


def _name(own: dict[str, Any], everyone: Sequence[dict[str, Any]]) -> str:
    """Name a row by what tells it from the other runs of its model."""
    if "path" in own:
        return own["path"]
    alike = [other for other in everyone if other.get("model") == own["model"]]
    keys = [key for key, value in own.items() if any(other[key] != value for other in alike)]
    with_model = len(alike) < len(everyone) or not keys
    return " ".join([own["model"]] * with_model + [f"{k}={as_setting(own[k])}" for k in keys])


def grouped(runs: Sequence[Path]) -> dict[str, list[Path]]:
    identities = [_identity(run) for run in runs]
    distinct = list({json.dumps(own): own for own in identities}.values())
    groups: dict[str, list[Path]] = {}
    for run, identity in zip(runs, identities, strict=True):
        group = groups.setdefault(_name(identity, distinct), [])
        if twins := [other for other in group if seed_of(other) == seed_of(run)]:
            raise InputError(f"{twins[0]} and {run} have the same settings and seed. Give one.")
        group.append(run)
    return {name: sorted(own, key=lambda run: seed_of(run) or 0) for name, own in groups.items()}
