"""The layout of a run, and the rules for starting or resuming one."""

import platform
import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, Timeout

from rlnli.errors import InputError
from rlnli.models.config import Config
from rlnli.settings import flatten
from rlnli.support.checksums import accepted_checksums, file_checksum, sealed, unsealed
from rlnli.support.files import read_record, read_versioned
from rlnli.support.outputs import (
    entries,
    json_bytes,
    recover_folder,
    require_no_link_out,
    require_vacant,
    write_bytes,
    write_json,
)
from rlnli.support.yaml_files import read_yaml

FORMAT_VERSION = 2
_LOCK = ".lock"
_VERSIONED = ("rlnli", "torch", "nltk", "numpy", "datasets", "accelerate")
PATH_KEYS = ("vectors", "init")
# These say when to stop or report, and how much memory to take.
FREE_ON_RESUME = (
    "accumulation",
    "epochs",
    "max_steps",
    "patience",
    "checkpoint_every",
    "log_every",
)
PRETRAINED_KEYS = ("embedder.contextual", "model.backbone")  # A folder, or else a name on the hub.
_MAY_MOVE = (*PATH_KEYS, *PRETRAINED_KEYS)  # Their content is compared instead.


def tensorboard_hint(folder: Path) -> str:
    return f"See the curves with: tensorboard --logdir {shlex.quote(str(folder))}"


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.model = path / "model"
        self.checkpoint = path / "checkpoints" / "last.pt"
        self.tensorboard = path / "tensorboard"
        self.config = path / "config.yaml"
        self.metrics = path / "metrics.json"
        self._record = path / "run.json"
        self._root = path  # Of a member, the ensemble's folder.

    def member(self, name: str) -> "RunFolder":
        """Return the run of one member of an ensemble. Its curves lie beside the others'."""
        member = RunFolder(self.path / "members" / name)
        member.checkpoint = self.checkpoint.parent / name / self.checkpoint.name
        member.tensorboard = self.tensorboard / name
        member._root = self._root
        return member

    @property
    def _lock(self) -> Path:
        return self.checkpoint.with_name(_LOCK)

    @property
    def started(self) -> bool:
        return self._record.exists()

    @property
    def finished(self) -> bool:
        return self.metrics.exists() and self.read_metrics()["finished"]

    def mark_unfinished(self) -> None:
        if self.metrics.exists():
            self.write_metrics(self.read_metrics() | {"finished": False})

    def read_metrics(self) -> dict[str, Any]:
        # The file before the record, which a run under way writes in the other order.
        digest = file_checksum(self.metrics)
        if not self._accepts(self.metrics, digest):
            raise InputError(f"{self.metrics} is damaged: it does not match its checksum.")
        return read_record(self.metrics)

    def write_metrics(self, metrics: Mapping[str, Any]) -> None:
        self._write_recorded(self.metrics, json_bytes(metrics), self.record())

    def _accepts(self, file: Path, digest: str) -> bool:
        recorded = self.record().get("sha256", {}) if self.started else {}
        return digest in recorded.get(file.name, [digest])  # Version 1 has no checksums.

    def _write_recorded(self, file: Path, content: bytes, record: dict[str, Any]) -> None:
        digests = record.get("sha256", {}) | {file.name: accepted_checksums(file, content)}
        write_json(self._record, sealed(record | {"sha256": digests}))
        write_bytes(file, content)

    def _is_barely_begun(self) -> bool:
        """Say whether it holds only what a run writes before its record."""
        if self.path.is_dir() and self._lock.parent.is_dir():
            return entries(self._lock.parent) <= {_LOCK} and entries(self.path) <= {"checkpoints"}
        return False

    def require_new(self) -> None:
        if self._is_barely_begun():
            return
        advice = "Pass --resume to go on with it, or choose" if self.started else "Choose"
        require_vacant(self.path, f"{advice} another --out.")

    def require_checkpoint(self) -> None:
        """Without one, resuming would start afresh and overwrite the finished model."""
        if self.finished and not self.checkpoint.exists():
            raise InputError(
                f"Cannot resume {self.path}: {self.checkpoint} is missing. A member of an ensemble "
                "resumes with the whole run."
            )

    def record(self) -> dict[str, Any]:
        record = read_versioned(self._record, FORMAT_VERSION)
        return unsealed(record, self._record, required=record["format_version"] != 1)

    def stored_settings(self) -> dict[str, Any]:
        if (record := self.record())["format_version"] != 1:
            return flatten(record["settings"])
        if not (settings := flatten(read_yaml(self.config))):
            raise InputError(f"{self.config} is damaged: it is empty.")
        if settings.get("calibrate", "auto") == "auto":
            settings["calibrate"] = "with-target"  # What auto meant in version 1.
        return settings

    def stored_encoder(self) -> Path | None:
        path = self.record()["encoder"]
        return Path(path) if path else None

    def require_same_model(self, model: str, preset: str | None) -> str:
        """Return the preset that the run started with."""
        record = self.record()
        if record["model"] != model or preset not in (None, record["preset"]):
            raise InputError(
                f"Cannot resume {self.path}: it trains {record['model']} from the "
                f"{record['preset']} preset."
            )
        if self.config.exists() and not self._accepts(self.config, file_checksum(self.config)):
            raise InputError(
                f"Cannot resume {self.path}: {self.config} is damaged or edited. Move it away, "
                "and it is written again. Give any changes as KEY=VALUE."
            )
        return record["preset"]

    def require_same_settings(self, stored: Config, given: Config) -> None:
        before, now = flatten(stored.model_dump()), flatten(given.model_dump())
        changes = [
            f"{key} was {before[key]} and is now {value}"
            for key, value in now.items()
            if key not in (*FREE_ON_RESUME, *_MAY_MOVE) and before[key] != value
        ]
        if changes:
            raise InputError(f"Cannot resume {self.path}: {'; '.join(changes)}.")

    def require_same_inputs(self, fingerprints: Mapping[str, str | None]) -> None:
        stored = self.record()["fingerprints"]
        changed = [name for name, value in fingerprints.items() if stored.get(name) != value]
        if changed:
            raise InputError(
                f"Cannot resume {self.path}: it started with other {' and '.join(changed)}."
            )

    @contextmanager
    def locked(self, *, new: bool = False) -> Iterator[None]:
        """A ``new`` run checks its folder again: another may have claimed it since the plan."""
        if new:
            self.require_new()
        for place in (self.path, self._lock, self.tensorboard):
            require_no_link_out(place, self._root)
        self._lock.parent.mkdir(parents=True, exist_ok=True)
        try:
            with FileLock(self._lock, timeout=0):
                if new:
                    self.require_new()
                recover_folder(self.model)
                yield
        except Timeout as error:
            raise InputError(f"Another process is training in {self.path}.") from error

    def write_start(
        self,
        *,
        model: str,
        preset: str,
        settings: Mapping[str, Any],
        encoder: Path | None = None,
        fingerprints: Mapping[str, str | None] | None = None,
    ) -> None:
        # Paths are stored whole, so that the run resumes from any working directory.
        paths = {key: str(Path(settings[key]).absolute()) for key in PATH_KEYS if settings[key]}
        settings = {**settings, **paths}
        record = {
            "format_version": FORMAT_VERSION,
            "model": model,
            "preset": preset,
            "encoder": str(encoder.absolute()) if encoder else None,
            "fingerprints": fingerprints or {},
            "versions": {"python": platform.python_version()}
            | {package: version(package) for package in _VERSIONED},
            "settings": settings,
            "sha256": self.record().get("sha256", {}) if self.started else {},
        }
        # The record goes first, so a config.yaml with none beside it is always a user's.
        content = yaml.safe_dump(settings, sort_keys=False).encode()
        self._write_recorded(self.config, content, record)
