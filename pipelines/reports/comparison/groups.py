"""Finished runs, grouped into rows by everything but their seeds."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeGuard

from pipelines.reports.layout import as_setting
from rlnli.errors import InputError, suggest
from rlnli.models import ENSEMBLES
from rlnli.saved.calibration import read_calibration
from rlnli.saved.model_folder import find_model
from rlnli.saved.run_folder import RunFolder

_NO_EFFECT = ("seed", "checkpoint_every", "log_every")

Source = Path | str  # A folder, a file of predictions, or hf:OWNER/NAME.
Rows = Mapping[str, Sequence[Source]]


def is_run(source: Source) -> TypeGuard[Path]:
    return isinstance(source, Path) and RunFolder(source).started


def seed_of(run: Source) -> int | None:
    return RunFolder(run).record().settings["seed"] if is_run(run) else None


def data_of(run: Path) -> str:
    folder = RunFolder(run)
    model = folder.record().model
    single = folder.member(ENSEMBLES[model][0]) if model in ENSEMBLES else folder
    return str(single.record().fingerprints["data"])[:6]


def is_recalibrated(run: Path) -> bool:
    """Say whether 'rlnli calibrate' has changed the model since its dev scores were taken."""
    trained = {"temperature": RunFolder(run).results().dev.get("temperature", 1.0)}
    return read_calibration(find_model(run)).model_dump(exclude_none=True) != trained


def _identity(run: Source) -> dict[str, Any]:
    if not is_run(run):  # An ensemble, a calibrated copy or a hub model.
        return {"path": str(run)}
    folder = RunFolder(run)
    if not folder.finished:
        raise InputError(f"{run} has not finished. Go on with it with --resume.")
    record = folder.record()
    settings = record.settings
    return {
        "model": record.model,
        "data": data_of(run),
        "encoder": record.encoder,
        "calibrated": is_recalibrated(run),
        **{key: value for key, value in settings.items() if key not in _NO_EFFECT},
    }


def _name(identity: dict[str, Any], everyone: Sequence[dict[str, Any]]) -> str:
    """Name a row by what tells it from the other runs of its model."""
    if "path" in identity:
        return identity["path"]
    alike = [other for other in everyone if other.get("model") == identity["model"]]
    words = [
        f"{key}={as_setting(value)}"
        for key, value in identity.items()
        if any(other[key] != value for other in alike)
    ]
    if len(alike) < len(everyone) or not words:
        words.insert(0, identity["model"])
    return " ".join(words)


def grouped(runs: Sequence[Source]) -> Rows:
    identities = [_identity(run) for run in runs]
    distinct = list({json.dumps(identity): identity for identity in identities}.values())
    rows: dict[str, list[Source]] = {}
    for run, identity in zip(runs, identities, strict=True):
        row = rows.setdefault(_name(identity, distinct), [])
        if twins := [other for other in row if seed_of(other) == seed_of(run)]:
            raise InputError(f"{twins[0]} and {run} have the same settings and seed. Give one.")
        row.append(run)
    return {name: sorted(row, key=lambda run: seed_of(run) or 0) for name, row in rows.items()}


def baseline_of(rows: Rows, given: str | None) -> str:
    """Return the row that is named, or whose run is."""
    if given is None or given in rows:
        return given or next(iter(rows))
    for name, runs in rows.items():
        if Path(given).resolve() in (Path(run).resolve() for run in runs):
            return name
    raise InputError(f"--baseline: no row or run '{given}'. {suggest(given, rows)}")
