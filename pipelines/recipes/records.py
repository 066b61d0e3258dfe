"""What the folder of a recipe or a grid remembers, so that it can go on."""

import hashlib
from pathlib import Path
from typing import ClassVar

from pipelines.readers.folders import visible_files
from pipelines.recipes.fingerprint import Fingerprint
from rlnli.saved.records import Raw, Record
from rlnli.support.checksums import file_checksum

Described = dict[str, str]  # The keys of a step or a row.


def early_digest(path: Path, *, hidden: bool = False) -> str:
    """Digest a file or folder as version 1 did, which at first counted hidden files."""
    inside = sorted(path.rglob("*")) if hidden else visible_files(path)
    checksums = map(file_checksum, filter(Path.is_file, [path, *inside]))
    return hashlib.sha256(bytes.fromhex("".join(checksums))).hexdigest()


def _recipe_2(raw: Raw, folder: Path) -> Raw:
    """Version 1 knew a step's data files alone. Those that have changed keep a digest, which no
    fingerprint equals. The other steps are watched from now on."""
    inputs: dict[str, Fingerprint] = {}
    for step, digests in raw.get("digests", {}).items():
        for name, recorded in digests.items():
            now = (early_digest(Path(name), hidden=hidden) for hidden in (False, True))
            if Path(name).exists() and recorded not in now:
                inputs.setdefault(step, {})[name] = recorded
    return {"steps": raw["steps"], "inputs": inputs}


class RecipeRecord(Record):
    FILE = "recipe.json"
    VERSION = 2
    UPGRADES: ClassVar = {2: _recipe_2}

    steps: dict[str, Described]
    inputs: dict[str, Fingerprint]


def _grid_2(raw: Raw, folder: Path) -> Raw:
    shards = {row: keys.pop("corpus") for row, keys in raw["rows"].items()}
    return {"rows": raw["rows"], "inputs": {}, "early_corpora": shards}


class GridRecord(Record):
    FILE = "grid.json"
    VERSION = 2
    UPGRADES: ClassVar = {2: _grid_2}

    rows: dict[str, Described]
    inputs: dict[str, Fingerprint]
    early_corpora: dict[str, str]  # For rows that have no fingerprint yet: their shards' digests.
