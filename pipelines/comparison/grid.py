"""Variants of a run, each trained with several seeds, in a folder that can be resumed."""

import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from pipelines.corpus import corpus_record
from pipelines.readers.folders import folder_digest
from pipelines.steps.train import Train
from rlnli.errors import InputError
from rlnli.files import read_versioned
from rlnli.outputs import require_vacant, write_json
from rlnli.saved_model import find_model
from rlnli.settings import flatten, parse_assignments
from rlnli.training.run_folder import RunFolder
from rlnli.yaml_files import read_yaml

logger = logging.getLogger(__name__)

FORMAT_VERSION = 1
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
        keys = common | {key: value for _, own in parts for key, value in own.items()}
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

    def runs(self) -> dict[str, list[Path]]:
        return {
            name: [self.out / "runs" / _folder_name(name) / f"seed-{n}" for n in range(self.seeds)]
            for name in self.variants
        }

    def _unfinished(self) -> Iterator[tuple[str, Train]]:
        """Yield every row's first seed first, so that a stopped grid already says something."""
        runs = self.runs()
        for seed, (name, keys) in product(range(self.seeds), self.variants.items()):
            if not RunFolder(runs[name][seed]).finished:
                keys = keys | {"seed": seed}
                corpus, model = (
                    Path(str(keys.pop("corpus", None) or self.corpus)),
                    str(keys.pop("model")),
                )
                encoder, preset = keys.pop("encoder", None), keys.pop("preset", None)
                source = Path(str(encoder)) if encoder else None
                yield name, Train(runs[name][seed], corpus, model, keys, source, preset, True)

    def _described(self) -> dict[str, Keys]:
        digests: dict[Path, str] = {}
        rows: dict[str, Keys] = {}
        for name, keys in self.variants.items():
            corpus = Path(str(keys.get("corpus") or self.corpus))
            if corpus not in digests:
                corpus_record(corpus)
                # Not whole folders, in which datasets leaves its caches.
                shards = sorted(corpus.glob("*/data-*.arrow"))
                digests[corpus] = " ".join(map(folder_digest, shards))
            if _folder_name(name) in rows:
                raise InputError(f"The name '{name}' is too like another row's.")
            own = {key: str(value) for key, value in keys.items()}
            rows[_folder_name(name)] = own | {"corpus": digests[corpus]}
        return rows

    def check(self) -> None:
        stored: Mapping[str, Keys] = {}
        if (self.out / _RECORD).exists():
            stored = read_versioned(self.out / _RECORD, FORMAT_VERSION)["rows"]
        else:
            require_vacant(self.out, "It holds no grid to go on with. Choose another --out.")
        described = self._described()
        for name, now in described.items():
            folder, before = self.out / "runs" / name, stored.get(name, now)
            changed = sorted(key for key in before | now if before.get(key) != now.get(key))
            if changed and folder.exists():
                raise InputError(
                    f"{folder} was trained with another {changed[0]}. Remove it, or choose another "
                    "--out."
                )
        self._rows = {**stored, **described}
        for name, step in self._unfinished():
            try:
                step.check()
                for source in filter(None, (step.encoder, step.settings.get("init"))):
                    find_model(Path(str(source)).expanduser())
            except InputError as error:
                raise InputError(f"Row {name}: {error}") from error

    def train(self) -> None:
        write_json(self.out / _RECORD, {"format_version": FORMAT_VERSION, "rows": self._rows})
        steps = list(self._unfinished())
        for number, (name, step) in enumerate(steps, start=1):
            logger.info(f"[{number}/{len(steps)}] {name}, seed {step.settings['seed']}")
            try:
                for line in step.run():
                    logger.info(line)
            except KeyboardInterrupt as stop:
                raise KeyboardInterrupt("Run the same command again to go on.") from stop
