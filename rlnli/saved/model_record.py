"""What ``model.json`` holds, and how each earlier format becomes the next."""

from pathlib import Path
from typing import Any, ClassVar, Literal, Self

from pydantic import NonNegativeFloat, PositiveInt, model_validator

from rlnli.data.tagging import Provenance
from rlnli.features.contextual import ContextualRecord
from rlnli.saved.checksums import verify_checksums
from rlnli.saved.model_folder import DESCRIPTION
from rlnli.saved.old_settings import with_old_values
from rlnli.saved.records import Raw, Record, unchanged
from rlnli.settings import EmbedderSettings, flatten
from rlnli.support.files import read_object

ENSEMBLE = "ensemble"
_FIRST_WITH_CHECKSUMS = 5


def _to_2(raw: Raw, folder: Path) -> Raw:
    return {"annotators": {}} | raw


def _to_3(raw: Raw, folder: Path) -> Raw:
    return {"task": "nli", "contextual": None} | raw


def _with_later_keys(raw: Raw) -> Raw:
    sections: Raw = {"model": {}, "embedder": {}}
    stored = flatten({section: raw[section] for section in sections})
    for key, value in with_old_values(raw["name"], stored).items():
        section, _, name = key.partition(".")
        if section in sections:
            sections[section][name] = value
    return raw | sections


def _to_5(raw: Raw, folder: Path) -> Raw:
    return raw | {
        "task": {"dcn": "span", "srl": "srl"}.get(raw["name"], raw["task"]),
        "one_logit": (raw["name"], raw["task"]) == ("transformer", "ranking"),
        "label_shares": None,
        "contextual": raw["contextual"] and raw["contextual"] | {"unused_positions": 2},
    }


class ModelRecord(Record):
    FILE = DESCRIPTION
    VERSION = 5
    UPGRADES: ClassVar = {2: _to_2, 3: _to_3, 4: unchanged, 5: _to_5}

    name: str
    task: str
    labels: list[str]
    label_shares: list[NonNegativeFloat] | None
    one_logit: bool
    model: dict[str, Any]  # The settings of the network that ``name`` stands for.
    embedder: EmbedderSettings
    max_length: PositiveInt
    lemmas: bool
    encoder: "ModelRecord | None"
    contextual: ContextualRecord | None
    annotators: dict[str, Provenance]

    @classmethod
    def upgraded(cls, raw: Raw, version: int, folder: Path) -> Raw:
        encoder = raw["encoder"] and cls.upgraded(raw["encoder"], version, folder)
        return _with_later_keys(super().upgraded(raw, version, folder)) | {"encoder": encoder}

    @model_validator(mode="after")
    def _a_share_for_each_label(self) -> Self:
        if self.label_shares is not None and len(self.label_shares) != len(self.labels):
            raise ValueError("label_shares does not fit the labels")
        return self


class EnsembleRecord(Record):
    FILE = DESCRIPTION
    VERSION = ModelRecord.VERSION
    UPGRADES: ClassVar = {2: unchanged, 3: unchanged, 4: unchanged, 5: unchanged}

    name: Literal["ensemble"] = "ensemble"
    labels: list[str]
    members: PositiveInt


def read_description(folder: Path, *, verify: bool = True) -> ModelRecord | EnsembleRecord:
    """With ``verify``, also check every file of the folder against its checksum."""
    raw = read_object(path := folder / DESCRIPTION)
    record = (EnsembleRecord if raw.get("name") == ENSEMBLE else ModelRecord).parse(raw, path)
    if verify:
        verify_checksums(folder, required=record.stored_version >= _FIRST_WITH_CHECKSUMS)
    return record
