"""The self-contained model folder: JSON, safetensors and a card. Opening one runs no code."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from pydantic import TypeAdapter
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor

from rlnli.data.batches import Featurizer
from rlnli.data.vocabulary import Vocabulary
from rlnli.errors import InputError
from rlnli.files import read_json, read_versioned, replacing, write_json, write_text
from rlnli.layers.embedder import Embedder
from rlnli.models import model_class
from rlnli.models.base import PairModel
from rlnli.models.marker import MarkerModel
from rlnli.settings import EmbedderSettings, ModelSettings

FORMAT_VERSION = 1
_DESCRIPTION, _VOCABULARY, _WEIGHTS = "model.json", "vocabulary.json", "weights.safetensors"


@dataclass(frozen=True)
class Blueprint:
    """Everything about a model but its weights."""

    name: str
    labels: list[str]
    model: ModelSettings
    embedder: EmbedderSettings
    max_length: int
    lemmas: bool
    vocabulary: Vocabulary
    encoder: "Blueprint | None" = None

    def featurizer(self) -> Featurizer:
        return Featurizer(
            vocabulary=self.vocabulary,
            max_length=self.max_length,
            characters=self.embedder.characters,
            match=self.embedder.match,
            lemmas=self.lemmas,
            encoder_vocabulary=self.encoder.vocabulary if self.encoder else None,
        )

    def build(self, source: PairModel | None = None) -> PairModel:
        """Return an untrained network, around the encoder of ``source`` if one is given."""
        if source is None and self.encoder:
            source = self.encoder.build()
        transferred = source.for_transfer() if isinstance(source, MarkerModel) else None
        embedder = Embedder(self.embedder, self.vocabulary, transferred)
        return model_class(self.name)(self.model, embedder, len(self.labels))


def _describe(blueprint: Blueprint) -> dict[str, Any]:
    return {
        "name": blueprint.name,
        "labels": blueprint.labels,
        "model": blueprint.model.model_dump(),
        "embedder": blueprint.embedder.model_dump(),
        "max_length": blueprint.max_length,
        "lemmas": blueprint.lemmas,
        "encoder": _describe(blueprint.encoder) if blueprint.encoder else None,
    }


def _vocabularies(blueprint: Blueprint | None) -> list[dict[str, Any]]:
    """List the model's own vocabulary, then its encoder's."""
    return [asdict(blueprint.vocabulary), *_vocabularies(blueprint.encoder)] if blueprint else []


def _restore(description: Mapping[str, Any], vocabularies: list[Vocabulary]) -> Blueprint:
    encoder = description["encoder"]
    return Blueprint(
        name=description["name"],
        labels=description["labels"],
        model=model_class(description["name"]).Settings(**description["model"]),
        embedder=EmbedderSettings(**description["embedder"]),
        max_length=description["max_length"],
        lemmas=description["lemmas"],
        vocabulary=vocabularies[0],
        encoder=_restore(encoder, vocabularies[1:]) if encoder else None,
    )


def save_model(
    folder: Path, blueprint: Blueprint, weights: Mapping[str, Tensor], card: str
) -> None:
    with replacing(folder / _WEIGHTS) as partial:
        partial.write_bytes(save({name: tensor.cpu() for name, tensor in weights.items()}))
    write_text(folder / _VOCABULARY, json.dumps(_vocabularies(blueprint)))
    write_text(folder / "README.md", card)
    # Written last, so that a folder with a description is whole.
    write_json(folder / _DESCRIPTION, {"format_version": FORMAT_VERSION, **_describe(blueprint)})


def find_model(path: Path) -> Path:
    """Return the model folder that ``path`` is, or that the run at ``path`` holds."""
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    for folder in (path, path / "model"):
        if (folder / _DESCRIPTION).is_file():
            return folder
    inside = sorted(str(found.parents[1]) for found in path.glob(f"*/model/{_DESCRIPTION}"))
    hint = f" These do: {', '.join(inside)}." if inside else ""
    raise InputError(f"{path} holds no trained model.{hint}")


def load_model(path: Path) -> tuple[Blueprint, PairModel]:
    folder = find_model(path)
    description = read_versioned(folder / _DESCRIPTION, FORMAT_VERSION)
    vocabularies = read_json(folder / _VOCABULARY)
    try:
        weights = load_file(folder / _WEIGHTS)
    except (SafetensorError, OSError) as error:
        raise InputError(f"{folder / _WEIGHTS} is not a safetensors file: {error}.") from error
    try:
        known = TypeAdapter(list[Vocabulary]).validate_python(vocabularies)
        blueprint = _restore(description, known)
        with torch.random.fork_rng(devices=[]):  # Loading must not move the caller's generator.
            network = blueprint.build()
        network.load_state_dict(weights)
    except (LookupError, TypeError, ValueError, RuntimeError) as error:
        reason = " ".join(str(error).split())[:300]
        raise InputError(
            f"{folder} is damaged: its files do not fit together ({reason})"
        ) from error
    return blueprint, network.eval()
