"""Variants of a run, each trained with several seeds, in a folder that can be resumed."""

import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from pipelines.flags.base import Command, resumable
from pipelines.flags.keys import from_keys
from pipelines.recipes.fingerprint import Fingerprint, Fingerprinter, first_change
from pipelines.recipes.records import GridRecord, early_digest
from rlnli.corpus.storage import corpus_record
from rlnli.errors import InputError
from rlnli.saved.model_folder import find_model
from rlnli.saved.run_folder import RunFolder
from rlnli.settings import flatten, parse_assignments
from rlnli.support.outputs import require_vacant
from rlnli.support.yaml_files import read_yaml

logger = logging.getLogger(__name__)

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
        variants[" ".join(name for name, _ in parts) or str(keys.get("model") or "default")] = keys
        if len(variants) > _MOST_VARIANTS:
            raise InputError(f"A grid has at most {_MOST_VARIANTS:,} rows.")
    return variants


def _folder_name(variant: str) -> str:
    return re.sub(r"[^\w.=+]+", "-", variant.lower()).strip("-.")[:200] or "row"


@dataclass
class Grid:
    trainer: type[Command]
    corpus: Path
    variants: dict[str, Keys]
    seeds: int
    out: Path

    def _run(self, name: str, seed: int) -> Path:
        return self.out / "runs" / _folder_name(name) / f"seed-{seed}"

    def runs(self) -> dict[str, list[Path]]:
        return {name: [self._run(name, n) for n in range(self.seeds)] for name in self.variants}

    def _corpus(self, name: str) -> Path:
        return Path(str(self.variants[name].get("corpus") or self.corpus))

    def corpora(self) -> set[Path]:
        return set(map(self._corpus, self.variants))

    def _command(self, name: str, seed: int) -> Command:
        keys = self.variants[name] | {"seed": seed, "corpus": self._corpus(name)}
        return from_keys(
            self.trainer, keys, out=self._run(name, seed), resume=True, overwrite=False
        )

    def _unfinished(self) -> Iterator[tuple[int, str]]:
        """Yield every row's first seed first, so that a stopped grid already says something."""
        for seed, name in product(range(self.seeds), self.variants):
            if not RunFolder(self._run(name, seed)).finished:
                yield seed, name

    def _fingerprint(self, name: str) -> Fingerprint:
        corpus = self._corpus(name)
        corpus_record(corpus)
        # The corpus goes by its content alone, so it may move.
        inputs = self._fingerprinter.of(self._command(name, 0)).items()
        return {"corpus" if key == str(corpus) else key: digest for key, digest in inputs}

    def _check_row(self, name: str) -> None:
        """Refuse runs that other settings or inputs have made, and record the present ones."""
        row, inputs, record = _folder_name(name), self._fingerprint(name), self._record
        now = {key: str(value) for key, value in self.variants[name].items() if key != "corpus"}
        before, seen = record.rows.get(row, now), record.inputs.get(row, inputs)
        keys = sorted(key for key in before | now if before.get(key) != now.get(key))
        if digests := record.early_corpora.pop(row, None):
            shards = sorted(self._corpus(name).glob("*/data-*.arrow"))
            if digests != " ".join(map(early_digest, shards)):
                keys.append("corpus")
        changed = keys[0] if keys else first_change(seen, inputs)
        folder = self.out / "runs" / row
        if changed and folder.exists():
            raise InputError(
                f"{folder} was trained with another {changed}. Remove it, or choose another --out."
            )
        record.rows[row], record.inputs[row] = now, seen | inputs

    def check(self) -> None:
        if (self.out / GridRecord.FILE).exists():
            self._record = GridRecord.read(self.out)
        else:
            require_vacant(self.out, "It holds no grid to go on with. Choose another --out.")
            self._record = GridRecord(rows={}, inputs={}, early_corpora={})
        self._fingerprinter = Fingerprinter(self.out)
        folders: dict[str, str] = {}
        for name in self.variants:
            if folders.setdefault(_folder_name(name), name) != name:
                raise InputError(f"The name '{name}' is too like another row's.")
            self._check_row(name)
        for seed, name in self._unfinished():
            try:
                self._command(name, seed).check()
                for source in filter(None, map(self.variants[name].get, ("encoder", "init"))):
                    find_model(Path(str(source)).expanduser())
            except InputError as error:
                raise InputError(f"Row {name}: {error}") from error

    def train(self) -> None:
        self._record.write(self.out)
        waiting, inputs = list(self._unfinished()), self._record.inputs
        for number, (seed, name) in enumerate(waiting, start=1):
            logger.info(f"[{number}/{len(waiting)}] {name}, seed {seed}")
            command, row = self._command(name, seed), _folder_name(name)
            try:
                with resumable():
                    command.check()
                    for line in command.run():
                        logger.info(line)
            finally:  # A hub model has a revision only once a run has fetched it.
                inputs[row] = self._fingerprint(name) | inputs[row]
                self._record.write(self.out)
