"""Variants of a run, each trained with several seeds, in a folder that can be resumed."""

import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from pipelines.readers.folders import folder_digest
from pipelines.recipes.fingerprint import Fingerprint, Fingerprinter, first_change
from pipelines.steps.train import Train
from rlnli.corpus.storage import corpus_record
from rlnli.errors import InputError
from rlnli.saved.models import find_model
from rlnli.saved.run_folder import RunFolder
from rlnli.settings import flatten, parse_assignments
from rlnli.support.files import read_versioned
from rlnli.support.outputs import require_vacant, write_json
from rlnli.support.yaml_files import read_yaml

logger = logging.getLogger(__name__)

FORMAT_VERSION = 2
_RECORD = "grid.json"
_MOST_VARIANTS = 1000

Keys = dict[str, Any]  # Settings, and model, preset, encoder and corpus.


def _named_rows(path: Path) -> dict[str, Keys]:
    rows = read_yaml(path)
    if not rows or not all(isinstance(keys, dict | None) for keys in rows.values()):
        raise InputError(f"{path} must hold lines such as 'Brier: {{objective.reward: brier}}'.")
    return {str(name): flatten(keys or {}) for name, keys in rows.items()}


def variants_of(common: Keys, file: Path | None, vary: Sequence[str]) -> dict[str, Keys]:
    """Cross the file's rows with the values of each --vary."""
    axes = [_named_rows(file)] if file else []
    for assignment in vary:
        key, _, values = assignment.partition("=")
        if not values:
            raise InputError(f"--vary takes KEY=A,B, not '{assignment}'.")
        named = (f"{key}={value.strip()}" for value in values.split(","))
        axes.append({name: dict(parse_assignments([name])) for name in named})
    variants: dict[str, Keys] = {}
    for parts in product(*(axis.items() for axis in axes)):
        keys = common | {key: value for _, row in parts for key, value in row.items()}
        if "seed" in keys:
            raise InputError("A grid sets seed itself. Pass --seeds N.")
        if not keys.get("model"):
            raise InputError("Name the model with --model, or in each row of --grid.")
        variants[" ".join(name for name, _ in parts) or str(keys["model"])] = keys
        if len(variants) > _MOST_VARIANTS:
            raise InputError(f"A grid has at most {_MOST_VARIANTS:,} rows.")
    return variants


def _folder_name(variant: str) -> str:
    return re.sub(r"[^\w.=+]+", "-", variant.lower()).strip("-.")[:200] or "row"


@dataclass
class Grid:
    corpus: Path
    variants: dict[str, Keys]
    seeds: int
    out: Path

    def _run(self, name: str, seed: int) -> Path:
        return self.out / "runs" / _folder_name(name) / f"seed-{seed}"

    def runs(self) -> dict[str, list[Path]]:
        return {name: [self._run(name, n) for n in range(self.seeds)] for name in self.variants}

    def _step(self, name: str, seed: int) -> Train:
        keys: Keys = self.variants[name] | {"seed": seed}
        corpus, model = Path(str(keys.pop("corpus", None) or self.corpus)), str(keys.pop("model"))
        encoder, preset = keys.pop("encoder", None), keys.pop("preset", None)
        source = Path(str(encoder)) if encoder else None
        return Train(self._run(name, seed), corpus, model, keys, source, preset, True)

    def _unfinished(self) -> Iterator[tuple[str, Train]]:
        """Yield every row's first seed first, so that a stopped grid already says something."""
        for seed, name in product(range(self.seeds), self.variants):
            if not RunFolder(self._run(name, seed)).finished:
                yield name, self._step(name, seed)

    def _fingerprint(self, name: str) -> Fingerprint:
        step = self._step(name, 0)
        corpus_record(step.corpus)
        # The corpus goes by its content alone, so it may move.
        inputs = self._fingerprinter.of(step).items()
        return {"corpus" if key == str(step.corpus) else key: digest for key, digest in inputs}

    def _check_row(self, name: str) -> None:
        """Refuse runs that other settings or inputs have made, and record the present ones."""
        row, inputs = _folder_name(name), self._fingerprint(name)
        now = {key: str(value) for key, value in self.variants[name].items() if key != "corpus"}
        before, seen = self._rows.get(row, now), self._inputs.get(row, inputs)
        compared = dict(now)
        if "corpus" in before:  # Version 1 has a digest of the shards, and of no other input.
            shards = sorted(self._step(name, 0).corpus.glob("*/data-*.arrow"))
            compared["corpus"] = " ".join(map(folder_digest, shards))
        keys = sorted(key for key in before | compared if before.get(key) != compared.get(key))
        changed = keys[0] if keys else first_change(seen, inputs)
        folder = self.out / "runs" / row
        if changed and folder.exists():
            raise InputError(
                f"{folder} was trained with another {changed}. Remove it, or choose another --out."
            )
        self._rows[row], self._inputs[row] = now, seen | inputs

    def _write_record(self) -> None:
        record = {"format_version": FORMAT_VERSION, "rows": self._rows, "inputs": self._inputs}
        write_json(self.out / _RECORD, record)

    def check(self) -> None:
        stored: Mapping[str, Any] = {"rows": {}}
        if (self.out / _RECORD).exists():
            stored = read_versioned(self.out / _RECORD, FORMAT_VERSION)
        else:
            require_vacant(self.out, "It holds no grid to go on with. Choose another --out.")
        self._rows: dict[str, Keys] = stored["rows"]
        self._inputs: dict[str, Fingerprint] = stored.get("inputs", {})
        self._fingerprinter = Fingerprinter(self.out)
        folders: dict[str, str] = {}
        for name in self.variants:
            if folders.setdefault(_folder_name(name), name) != name:
                raise InputError(f"The name '{name}' is too like another row's.")
            self._check_row(name)
        for name, step in self._unfinished():
            try:
                step.check()
                for source in filter(None, (step.encoder, step.settings.get("init"))):
                    find_model(Path(str(source)).expanduser())
            except InputError as error:
                raise InputError(f"Row {name}: {error}") from error

    def train(self) -> None:
        self._write_record()
        steps = list(self._unfinished())
        for number, (name, step) in enumerate(steps, start=1):
            logger.info(f"[{number}/{len(steps)}] {name}, seed {step.settings['seed']}")
            try:
                for line in step.run():
                    logger.info(line)
            except KeyboardInterrupt as stop:
                raise KeyboardInterrupt("Run the same command again to go on.") from stop
            finally:  # A hub model has a revision only once a run has fetched it.
                row = _folder_name(name)
                self._inputs[row] = self._fingerprint(name) | self._inputs[row]
                self._write_record()
