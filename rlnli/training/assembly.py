"""A new network, fitted to its corpus, its word vectors and its pretrained encoder."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor

from rlnli.features.columns import tag_columns
from rlnli.features.contextual import ContextualEncoder
from rlnli.features.pretrained import shareable_name
from rlnli.features.vocabulary import (
    FIRST_WORD_ROW,
    Vocabulary,
    characters_of,
    frequent_words,
    word_table,
)
from rlnli.layers.embedder import TAG_WIDTHS
from rlnli.models import has_backbone
from rlnli.models.base import Network
from rlnli.models.blueprint import Blueprint, around_backbone
from rlnli.models.config import Config
from rlnli.saved.checksums import verify_checksums
from rlnli.saved.model_folder import DESCRIPTION
from rlnli.saved.unfinished import warn_if_unfinished
from rlnli.tasks import task_named
from rlnli.tasks.splits import Splits
from rlnli.training.settling import settle, why_unusable
from rlnli.training.sources import Sources, annotators_for
from rlnli.training.warm_start import warm_start

logger = logging.getLogger(__name__)


def _first_words(config: Config, sources: Sources) -> tuple[list[str], Tensor | None]:
    if not config.vectors:
        logger.warning("No vectors=FILE: learning word vectors from nothing, which scores lower.")
        return frequent_words(sources.counts), None
    vectors = sources.vectors()
    table = torch.from_numpy(word_table(vectors))
    if config.embedder.zero_unknown:
        table[:FIRST_WORD_ROW] = 0
    return list(vectors), table


def _around_embedder(config: Config, sources: Sources) -> tuple[Blueprint, Network]:
    name, splits = sources.model, sources.splits
    source_blueprint, source = sources.encoder
    in_use = [tag for tag in TAG_WIDTHS if getattr(config.embedder, tag)]
    tags = {tag: sorted(tag_columns(splits.train, tag).values) for tag in in_use}
    found: dict[str, object] = {}  # The keys that the files decide.
    contextual = None
    if place := config.embedder.contextual:
        if (Path(place) / DESCRIPTION).is_file():
            verify_checksums(Path(place), required=False)
        warn_if_unfinished(Path(place))
        contextual = ContextualEncoder.open(place, config.embedder.contextual_layers)
        found["contextual"] = shareable_name(place)
    words, table = _first_words(config, sources)
    if table is None:
        found |= {"tune_words": True, "fixed_copy": False}
    else:
        found["width"] = table.shape[1]
    blueprint = Blueprint(
        name=name,
        task=splits.task,
        labels=splits.labels,
        model=config.model,
        embedder=config.embedder.model_copy(update=found),
        max_length=config.max_length,
        lemmas=config.embedder.match and why_unusable("lemma", splits) is None,
        vocabulary=Vocabulary(
            words, characters_of(sources.counts) if config.embedder.characters else [], tags
        ),
        # Its annotators become the new model's own.
        encoder=source_blueprint and replace(source_blueprint, annotators={}),
        contextual=contextual,
    )
    annotators = annotators_for(blueprint.featurizer().annotations, splits, source_blueprint)
    blueprint = replace(blueprint, annotators=annotators)
    network = blueprint.build(source)
    with torch.no_grad():
        for vectors in (network.embedder.words, network.embedder.fixed_words):
            if vectors is not None and table is not None:
                vectors.table.copy_(table)
    return blueprint, network


class Assembly(NamedTuple):
    blueprint: Blueprint
    network: Network
    config: Config  # With no auto left.
    settled: dict[str, Any]  # What each auto came to.


def assemble(
    name: str,
    config: Config,
    splits: Splits,
    encoder: Path | None = None,
    earlier: Mapping[str, Any] | None = None,
) -> Assembly:
    """A resumed run passes what it settled ``earlier``."""
    sources = Sources(name, config, splits, encoder)
    config, settled = settle(sources, earlier or {})
    network: Network
    if has_backbone(name):
        blueprint, network = around_backbone(
            sources.backbone,
            config.model.model_copy(update={"backbone": shareable_name(config.model.backbone)}),
            labels=splits.labels,
            task=splits.task,
            max_length=config.max_length,
            one_logit=task_named(splits.task).training.ranks,
        )
    elif config.init:
        blueprint, network = warm_start(config, sources)
    else:
        blueprint, network = _around_embedder(config, sources)
    return Assembly(replace(blueprint, label_shares=splits.label_shares), network, config, settled)
