"""What a new run builds on: an encoder, a model to start from, a backbone, word vectors."""

import logging
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from rlnli.data.tagging import Provenance
from rlnli.errors import InputError
from rlnli.features.columns import word_counts
from rlnli.features.pretrained import shareable_name
from rlnli.features.vectors import read_vectors
from rlnli.models.backbone import Backbone
from rlnli.models.base import Network, PairModel
from rlnli.models.blueprint import Blueprint
from rlnli.models.config import Config
from rlnli.models.srl import RoleModel
from rlnli.saved.ensembles import load_members
from rlnli.saved.model_folder import DESCRIPTION, find_model
from rlnli.saved.models import find_labeller, load_model
from rlnli.support.wording import option
from rlnli.tasks import task_named
from rlnli.tasks.splits import Splits

logger = logging.getLogger(__name__)


def load_encoder(path: Path) -> tuple[Blueprint, Network]:
    blueprint, network = load_model(path)
    if blueprint.backbone:
        raise InputError(
            f"{path} holds a transformer. A matcher reads its states through "
            f"embedder.contextual={find_model(path)}, and its answers through 'rlnli teach'."
        )
    if not isinstance(network, PairModel):
        raise InputError(
            f"{path} holds the model {blueprint.name}. {option('encoder')} takes a run of "
            "'rlnli pretrain', or a matcher's."
        )
    if getattr(blueprint.model, "encoder_only", False):
        raise InputError(f"{path} was trained with model.encoder_only, so it has no token states.")
    return blueprint, network


def load_start(path: Path, model: str) -> tuple[Blueprint, Network]:
    """Open the model that a run starts from. Each member of him takes its own kind."""
    members = load_members(path)
    alike = [member for member in members if member.blueprint.name == model]
    if isinstance(members[0].network, RoleModel):
        raise InputError(
            f"{path} holds a role labeller. {option('init')} takes a model of pairs, or dcn."
        )
    if len(alike) != 1:
        held = " and ".join(member.blueprint.name for member in members)
        fault = f"{option('init')} needs one {model} model, and {path} holds {held}."
        if isinstance(members[0].network, PairModel):
            fault += f" Between different models, use {option('encoder')}."
        raise InputError(fault)
    return alike[0].blueprint, alike[0].network


@dataclass
class Sources:
    """What one run builds on. Each is opened once, when it is first needed."""

    model: str
    config: Config
    splits: Splits
    encoder_path: Path | None

    @cached_property
    def encoder(self) -> tuple[Blueprint, Network] | tuple[None, None]:
        return load_encoder(self.encoder_path) if self.encoder_path else (None, None)

    @cached_property
    def start(self) -> tuple[Blueprint, Network]:
        assert self.config.init
        return load_start(Path(self.config.init), self.model)

    @cached_property
    def backbone(self) -> Backbone:
        """With the corpus's labels. One of our own is checked, and taken without temperature."""
        place, ours = self.config.model.backbone, None
        if self.config.init:
            if shareable_name(place) != self.start[0].model.model_dump()["backbone"]:
                raise InputError(
                    f"{option('init')} brings the whole model, so model.backbone cannot change."
                )
            ours = self.start[0].backbone
        elif (Path(place) / DESCRIPTION).is_file():
            ours = load_model(Path(place))[0].backbone
        backbone = ours or Backbone.open(place)
        side = task_named(self.splits.task).training
        backbone.take_labels(side.label_space(self.splits.labels), ranks=side.ranks)
        return backbone

    @cached_property
    def counts(self) -> dict[str, int]:
        return word_counts(self.splits.train)

    def vectors(self) -> dict[str, np.ndarray]:
        """Read the vectors of the corpus's words, and of the file's most frequent."""
        config, counts, path = self.config, self.counts, Path(self.config.vectors or "")
        seen = {*counts, *word_counts(self.splits.dev)}
        logger.info("Reading word vectors from %s", path)
        vectors = read_vectors(
            path,
            wanted=seen | set(map(str.lower, seen)),
            keep_first=config.embedder.keep_words,
            encoding=config.vectors_encoding,
        )
        covered = sum(n for word, n in counts.items() if word in vectors or word.lower() in vectors)
        if not covered:
            raise InputError(f"{path} has no vector for any word of the corpus.")
        logger.info("They cover %.1f%% of training tokens.", 100 * covered / sum(counts.values()))
        return vectors


def annotators_for(
    columns: list[str], splits: Splits, source: Blueprint | None
) -> dict[str, Provenance]:
    """Record who fills each column. A source goes on reading those that it learnt from."""
    inherited = source.annotators if source else {}
    for column, record in inherited.items():
        if splits.annotators.get(column, record).checksum != record.checksum:
            raise InputError(
                f"The corpus has {column} from another annotator than the pretrained model's. "
                "Use the corpus without it: the model then annotates for itself."
            )
    known = splits.annotators | inherited
    records = {column: known[column] for column in columns if column in known}
    if "srl" in records:  # The model will hold a copy of its labeller, so that must be here.
        records["srl"] = replace(records["srl"], path=str(find_labeller(records["srl"])))
    return records
