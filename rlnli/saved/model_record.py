"""What ``model.json`` holds, and how each earlier format becomes the next."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import NonNegativeFloat, PositiveInt, ValidationError, model_validator

from rlnli.data.pair_tasks import PairTask
from rlnli.data.tagging import Provenance
from rlnli.errors import InputError
from rlnli.features.contextual import ContextualRecord
from rlnli.saved.model_folder import DESCRIPTION
from rlnli.settings import EmbedderSettings, Settings
from rlnli.support.checksums import verify_checksums
from rlnli.support.files import read_versioned
from rlnli.support.outputs import write_json

FORMAT_VERSION = 5
ENSEMBLE = "ensemble"
_FIRST_WITH_CHECKSUMS = 5

Raw = dict[str, Any]


class ModelRecord(Settings):
    name: str
    task: PairTask
    labels: list[str]
    label_shares: list[NonNegativeFloat] | None
    model: dict[str, Any]  # The settings of the network that ``name`` stands for.
    embedder: EmbedderSettings
    max_length: PositiveInt
    lemmas: bool
    encoder: "ModelRecord | None"
    contextual: ContextualRecord | None
    annotators: dict[str, Provenance]

    @model_validator(mode="after")
    def _a_share_for_each_label(self) -> Self:
        if self.label_shares is not None and len(self.label_shares) != len(self.labels):
            raise ValueError("label_shares does not fit the labels")
        return self


class EnsembleRecord(Settings):
    name: Literal["ensemble"] = "ensemble"
    labels: list[str]
    members: PositiveInt


def _to_5(raw: Raw) -> Raw:
    """Two positions of any contextual encoder went unused."""
    contextual = raw["contextual"] and raw["contextual"] | {"unused_positions": 2}
    return raw | {"label_shares": None, "contextual": contextual}


# By the format that each makes. Format 4 brought transformers, and no key.
_UPGRADES: dict[int, Callable[[Raw], Raw]] = {
    2: lambda raw: {"annotators": {}} | raw,
    3: lambda raw: {"task": "nli", "contextual": None} | raw,
    4: lambda raw: raw,
    5: _to_5,
}


def _upgraded(raw: Raw, version: int) -> Raw:
    for newer in range(version + 1, FORMAT_VERSION + 1):
        raw = _UPGRADES[newer](raw)
    return raw | {"encoder": raw["encoder"] and _upgraded(raw["encoder"], version)}


def read_description(folder: Path, *, verify: bool = True) -> ModelRecord | EnsembleRecord:
    """With ``verify``, also check every file of the folder against its checksum."""
    path = folder / DESCRIPTION
    raw = read_versioned(path, FORMAT_VERSION)
    version = raw.pop("format_version")
    if verify:
        verify_checksums(folder, required=version >= _FIRST_WITH_CHECKSUMS)
    try:
        if raw["name"] == ENSEMBLE:
            return EnsembleRecord.model_validate(raw)
        return ModelRecord.model_validate(_upgraded(raw, version))
    except ValidationError as error:
        fault = error.errors()[0]
        key = ".".join(map(str, fault["loc"]))
        raise InputError(f"{path} is damaged: {key}: {fault['msg']}.") from error
    except (KeyError, TypeError, RecursionError) as error:
        raise InputError(f"{path} is damaged: {error!r}.") from error


def write_description(folder: Path, record: ModelRecord | EnsembleRecord) -> None:
    write_json(folder / DESCRIPTION, {"format_version": FORMAT_VERSION, **record.model_dump()})
