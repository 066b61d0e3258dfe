"""One fingerprint of everything that a step reads, for recipes and grids to reuse it by.

Every value that a step holds counts if it names something that exists, so a new flag or setting
is covered without being listed here.
"""

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path

from huggingface_hub import try_to_load_from_cache
from huggingface_hub.errors import HFValidationError

from annotators.stanza_models.annotator import StanzaAnnotator
from pipelines.readers.folders import visible_files
from pipelines.steps import Step
from pipelines.steps.annotate import Annotate
from pipelines.steps.mine import Mine
from pipelines.steps.train import Train
from rlnli.models import TRANSFORMER
from rlnli.models.config import build_config
from rlnli.saved.hub_classifier import HUB_PREFIX
from rlnli.saved.seen import SEEN_FILE
from rlnli.support.checksums import file_checksum

Fingerprint = dict[str, str]  # A digest by the name of each file, folder or hub model.

# Fields whose words would otherwise be taken for a folder that happens to have that name.
_WORDS = {"options", "name", "split", "preset", "size", "columns", "labels", "text_column"}


def _names(value: object, field: str = "") -> Iterator[str]:
    if isinstance(value, Path):
        yield str(value)
    elif isinstance(value, str):
        is_word = field in _WORDS or (value.isdecimal() and not os.path.isfile(value))  # noqa: PTH113
        if value.startswith(HUB_PREFIX) or (value and not is_word):
            yield value
    elif isinstance(value, Mapping | list | tuple | set):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _names(item, field)
    elif is_dataclass(value):
        for part in fields(value):
            if part.name != "out" and not (isinstance(value, Train) and part.name == "model"):
                yield from _names(getattr(value, part.name), field or part.name)


def _unnamed(step: Step) -> Iterator[str]:
    """Yield the models that a step finds through the environment, or by default."""
    columns = {column.lower() for column in step.columns} if isinstance(step, Annotate) else set()
    if isinstance(step, Annotate) and "srl" in columns and not step.labeller:
        yield from _names(os.environ.get("RLNLI_LABELLER"))
    if isinstance(step, Annotate) and columns - {"srl"} and not step.stanza:
        yield str(StanzaAnnotator().folder)
    if isinstance(step, Mine) and step.parser and not step.stanza:
        yield str(StanzaAnnotator().folder)
    if isinstance(step, Train) and step.model == TRANSFORMER:
        yield from _names(build_config(step.model, step.preset, step.settings).model.backbone)


def _files_read(path: Path) -> list[Path]:
    """Leave out what changes without effect: a card, a run's logs, the caches of ``datasets``."""
    if not path.is_dir():
        return [path]
    if (path / "corpus.json").is_file():
        files = [path / "corpus.json", *sorted(path.glob("*/data-*.arrow"))]
    elif models := [place for place in (path, path / "model") if _is_model(place)]:
        files = [file for file in visible_files(models[0]) if file.name != "README.md"]
    else:
        return visible_files(path)
    return [*files, path / SEEN_FILE]


def _is_model(folder: Path) -> bool:
    return (folder / "model.json").is_file() or (folder / "export.json").is_file()


def _hub_revision(name: str) -> str | None:
    """Return the commit of a hub model that this machine has, without going online."""
    try:
        config = try_to_load_from_cache(name, "config.json")
    except HFValidationError:
        return None
    return Path(config).parent.name if isinstance(config, str) else None


class Fingerprinter:
    """For the steps that write under ``out``. It reads a file once while that stays as it is."""

    def __init__(self, out: Path) -> None:
        self._out = out.resolve()
        self._checksums: dict[tuple[Path, int, int], str] = {}

    def of(self, step: Step, also: Iterable[Path] = ()) -> Fingerprint:
        """``also`` names files that were read to make the step, such as its settings."""
        found = {}
        for name in dict.fromkeys([*_names(step), *_unnamed(step), *map(str, also)]):
            name = name.removeprefix(HUB_PREFIX)
            if os.path.exists(place := os.path.expanduser(name)):  # noqa: PTH110, PTH111
                path = Path(place).resolve()
                if self._out in path.parents:  # The folder may move.
                    found[f"OUT/{path.relative_to(self._out).as_posix()}"] = self._digest(path)
                elif path != self._out:
                    found[name] = self._digest(path)
            elif revision := _hub_revision(name):
                found[name] = revision
        return found

    def _digest(self, path: Path) -> str:
        digest = hashlib.sha256()
        for file in filter(Path.is_file, _files_read(path)):
            if self._out in file.parents and self._out not in path.parents:
                continue  # An input folder may hold the outputs.
            status = file.stat()
            key = (file, status.st_size, status.st_ctime_ns)
            if key not in self._checksums:
                self._checksums[key] = file_checksum(file)
            digest.update(os.fsencode(file.relative_to(path).as_posix()))
            digest.update(self._checksums[key].encode())
        return digest.hexdigest()


def first_change(before: Fingerprint, now: Fingerprint) -> str | None:
    """Name an input that differs or is new. Raw data that has been deleted is no change."""
    return next((name for name, digest in now.items() if before.get(name) != digest), None)
