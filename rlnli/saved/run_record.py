"""What a run's ``run.json`` and ``metrics.json`` hold."""

from pathlib import Path
from typing import Any, ClassVar

from pydantic import ConfigDict, Field

from rlnli.errors import InputError
from rlnli.saved.old_settings import with_old_values
from rlnli.saved.records import Raw, Record
from rlnli.settings import flatten
from rlnli.support.yaml_files import read_yaml

CONFIG = "config.yaml"

Scores = dict[str, int | float]


def _to_2(raw: Raw, folder: Path) -> Raw:
    """The settings lay in config.yaml alone, and only a binary task was named."""
    if not (settings := flatten(read_yaml(folder / CONFIG))):
        raise InputError(f"{folder / CONFIG} is damaged: it is empty.")
    if settings.get("calibrate", "auto") == "auto":
        settings["calibrate"] = "with-target"  # Several votes on dev were not reason enough.
    fingerprints = raw["fingerprints"]
    task = fingerprints.get("task") or {"dcn": "span", "srl": "srl"}.get(raw["model"], "nli")
    added = {"settings": settings, "settled": {}, "sha256": {}}
    return raw | added | {"fingerprints": fingerprints | {"task": task}}


class RunRecord(Record):
    FILE = "run.json"
    VERSION = 2
    UPGRADES: ClassVar = {2: _to_2}
    SEALED_SINCE = 2

    model: str
    preset: str
    encoder: str | None
    fingerprints: dict[str, str | None]  # Of its inputs, by what a message calls each.
    versions: dict[str, str]
    settings: dict[str, Any]  # Every dotted key, as config.yaml has it.
    settled: dict[str, Any]  # What each auto among them came to.
    reasons: list[str] = Field(default_factory=list)  # For what was picked, if no model was named.
    sha256: dict[str, list[str]]  # Of config.yaml and metrics.json. A kill may leave either.

    @classmethod
    def upgraded(cls, raw: Raw, version: int, folder: Path) -> Raw:
        raw = super().upgraded(raw, version, folder)
        return raw | {"settings": with_old_values(raw["model"], raw["settings"])}

    @property
    def encoder_path(self) -> Path | None:
        return Path(self.encoder) if self.encoder else None


class Metrics(Record):
    """Its other keys are a task's counts of what it trained on."""

    FILE = "metrics.json"
    VERSION = None
    model_config = ConfigDict(extra="allow")

    finished: bool
    dev: Scores
    parameters: int
    train_seconds: float
    train_pairs_per_second: float
    # A single model has these, and an ensemble has members.
    steps: int | None = None
    best_step: int | None = None
    epochs: list[Scores] = Field(default_factory=list)
    members: dict[str, "Metrics"] = Field(default_factory=dict)

    def facts(self) -> dict[str, Any]:
        return self.model_dump(exclude_unset=True)
