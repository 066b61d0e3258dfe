"""The layout of a run, and the rules for starting or resuming one."""

import platform
import shlex
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, Timeout

from rlnli.errors import InputError
from rlnli.models import ENSEMBLES
from rlnli.models.config import Config
from rlnli.saved.run_record import CONFIG, Metrics, RunRecord
from rlnli.saved.seen import SEEN_FILE
from rlnli.settings import flatten
from rlnli.support.checksums import accepted_checksums, file_checksum
from rlnli.support.outputs import (
    entries,
    json_bytes,
    require_no_link_out,
    require_vacant,
    write_bytes,
)
from rlnli.support.scratch import recover_folder
from rlnli.support.wording import option

_LOCK = ".lock"
_VERSIONED = ("rlnli", "torch", "nltk", "numpy", "datasets", "accelerate")
PATH_KEYS = ("vectors", "init")
# These say when to stop or report, how much memory to take, and what to fit at the end.
FREE_ON_RESUME = (
    "accumulation",
    "epochs",
    "max_steps",
    "patience",
    "checkpoint_every",
    "log_every",
    "per_annotator",
)
PRETRAINED_KEYS = ("embedder.contextual", "model.backbone")  # A folder, or else a name on the hub.
_MAY_MOVE = (*PATH_KEYS, *PRETRAINED_KEYS)  # Their content is compared instead.


def files_named(settings: Mapping[str, Any]) -> list[str]:
    """List the files, folders and hub models that dotted settings name."""
    return [str(settings[key]) for key in _MAY_MOVE if settings.get(key)]


def tensorboard_hint(folder: Path) -> str:
    return f"See the curves with: tensorboard --logdir {shlex.quote(str(folder))}"


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.model = path / "model"
        self.checkpoint = path / "checkpoints" / "last.pt"
        self.tensorboard = path / "tensorboard"
        self.config = path / CONFIG
        self.metrics = path / Metrics.FILE
        self._record = path / RunRecord.FILE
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
        return self.metrics.exists() and self.results().finished

    def record(self) -> RunRecord:
        return RunRecord.read(self.path)

    def results(self) -> Metrics:
        # The file before the record, which a run under way writes in the other order.
        digest = file_checksum(self.metrics)
        if not self._accepts(self.metrics, digest):
            raise InputError(f"{self.metrics} is damaged: it does not match its checksum.")
        return Metrics.read(self.path)

    def read_metrics(self) -> dict[str, Any]:
        return self.results().facts()

    def write_metrics(self, metrics: Metrics) -> None:
        self._write_recorded(self.metrics, json_bytes(metrics.facts()), self.record())

    def mark_unfinished(self) -> None:
        if self.metrics.exists():
            self.write_metrics(self.results().model_copy(update={"finished": False}))

    def _accepts(self, file: Path, digest: str) -> bool:
        recorded = self.record().sha256 if self.started else {}
        return digest in recorded.get(file.name, [digest])

    def _write_recorded(self, file: Path, content: bytes, record: RunRecord) -> None:
        digests = record.sha256 | {file.name: accepted_checksums(file, content)}
        record.model_copy(update={"sha256": digests}).write(self.path)
        write_bytes(file, content)

    def _is_barely_begun(self) -> bool:
        """Say whether it holds only what a run writes before its record."""
        if self.path.is_dir() and self._lock.parent.is_dir():
            return entries(self._lock.parent) <= {_LOCK} and entries(self.path) <= {"checkpoints"}
        return False

    def require_new(self) -> None:
        if self._is_barely_begun():
            return
        advice = f"Choose another {option('out')}."
        if self.started:
            advice = (
                f"Pass {option('resume', True)} to go on with it or {option('overwrite', True)} to "
                f"replace it, or choose another {option('out')}."
            )
        require_vacant(self.path, advice)

    @property
    def _written(self) -> list[Path]:
        """All that a run writes, but for its record. The folder may hold a user's files too."""
        members = [self.member(name) for name in ENSEMBLES.get(self.record().model, ())]
        parts = [part for member in members for part in (member.path, member.checkpoint.parent)]
        seen = self.path / SEEN_FILE
        return [self.metrics, self.checkpoint, self.model, self.tensorboard, seen, *parts]

    def require_replaceable(self, inputs: Iterable[str | Path]) -> None:
        parts = [self.path.resolve() / part.relative_to(self.path) for part in self._written]
        for source in inputs:
            place = Path(source).resolve()
            if place == self.path.resolve() or any(map(place.is_relative_to, parts)):
                raise InputError(
                    f"The new run reads {source}, which {option('overwrite', True)} would delete. "
                    f"Choose another {option('out')}."
                )

    def clear(self) -> None:
        """The record stays until the next replaces it, so a kill leaves what is still a run."""
        for part in self._written:
            require_no_link_out(part.parent, self.path)
            if part.is_dir() and not part.is_symlink():
                shutil.rmtree(part)
            else:
                part.unlink(missing_ok=True)

    def require_checkpoint(self) -> None:
        """Without one, resuming would start afresh and overwrite the finished model."""
        if self.finished and not self.checkpoint.exists():
            raise InputError(
                f"Cannot resume {self.path}: {self.checkpoint} is missing. A member of an ensemble "
                "resumes with the whole run."
            )

    def require_same_model(self, model: str, preset: str | None) -> RunRecord:
        record = self.record()
        if record.model != model or preset not in (None, record.preset):
            raise InputError(
                f"Cannot resume {self.path}: it trains {record.model} from the "
                f"{record.preset} preset."
            )
        if self.config.exists() and not self._accepts(self.config, file_checksum(self.config)):
            raise InputError(
                f"Cannot resume {self.path}: {self.config} is damaged or edited. Move it away, "
                "and it is written again. Give any changes as KEY=VALUE."
            )
        return record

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
        stored = self.record().fingerprints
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
        model: str,
        preset: str,
        config: Config,
        encoder: Path | None,
        fingerprints: Mapping[str, str | None],
        settled: Mapping[str, Any],
        reasons: list[str],
    ) -> None:
        settings = config.model_dump()
        # Paths are stored whole, so that the run resumes from any working directory.
        settings |= {key: str(Path(settings[key]).absolute()) for key in PATH_KEYS if settings[key]}
        versions = {package: version(package) for package in _VERSIONED}
        record = RunRecord(
            model=model,
            preset=preset,
            encoder=str(encoder.absolute()) if encoder else None,
            fingerprints=dict(fingerprints),
            versions={"python": platform.python_version()} | versions,
            settings=flatten(settings),
            settled=dict(settled),
            reasons=reasons,
            sha256=self.record().sha256 if self.started else {},
        )
        # The record goes first, so a config.yaml with none beside it is always a user's.
        content = yaml.safe_dump(settings, sort_keys=False).encode()
        self._write_recorded(self.config, content, record)
