"""A new network and its task, fitted to its corpus, its word vectors and its pretrained encoder."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor

from rlnli.data.tagging import all_rows_have, has_annotator
from rlnli.errors import InputError
from rlnli.features.columns import tag_columns, word_counts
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
from rlnli.models import DCN, SRL, TRANSFORMER, model_class
from rlnli.models.backbone import Backbone
from rlnli.models.base import Network
from rlnli.models.blueprint import Blueprint, around_backbone
from rlnli.models.config import Config
from rlnli.saved.model_folder import DESCRIPTION
from rlnli.saved.models import load_model
from rlnli.saved.unfinished import warn_if_unfinished
from rlnli.support.checksums import verify_checksums
from rlnli.tasks.pairs.calibration_rows import calibration_rows
from rlnli.tasks.pairs.splits import Splits
from rlnli.tasks.pairs.training import PairClassification
from rlnli.tasks.roles.training import RoleLabelling
from rlnli.tasks.spans.training import SpanAnswering
from rlnli.tasks.training import Task
from rlnli.training.sources import annotators_for, load_encoder, load_start
from rlnli.training.warm_start import warm_start
from rlnli.training.word_tables import corpus_vectors

logger = logging.getLogger(__name__)


def _missing_for(tag: str, splits: Splits) -> str | None:
    """Say why a tag cannot be used. Raw text must get at prediction what all rows had here."""
    if not (all_rows_have(splits.train, tag) and all_rows_have(splits.dev, tag)):
        return "not every train and dev row has these tags"
    if tag not in splits.annotators and not has_annotator(tag):
        return "no annotator is on record that could tag raw text at prediction"
    return None


def check_annotations(config: Config, splits: Splits) -> None:
    for tag in TAG_WIDTHS:
        if getattr(config.embedder, tag) is True and (missing := _missing_for(tag, splits)):
            raise InputError(
                f"embedder.{tag}=true cannot be met: {missing}. "
                f"Run: rlnli annotate CORPUS --with {tag}"
            )


def _tags_in_use(config: Config, splits: Splits) -> dict[str, list[str]]:
    check_annotations(config, splits)
    tags = {}
    for tag in TAG_WIDTHS:
        wish = getattr(config.embedder, tag)
        if not wish:
            continue
        missing = _missing_for(tag, splits)
        if missing is None:
            tags[tag] = sorted(tag_columns(splits.train, tag).values)
        else:
            logger.info("embedder.%s is off: %s.", tag, missing)
    return tags


def _first_words(
    config: Config, counts: Mapping[str, int], splits: Splits
) -> tuple[list[str], Tensor | None]:
    if not config.vectors:
        logger.warning("No vectors=FILE: learning word vectors from nothing, which scores lower.")
        return frequent_words(counts), None
    vectors = corpus_vectors(config, counts, splits)
    table = torch.from_numpy(word_table(vectors))
    if config.embedder.zero_unknown:
        table[:FIRST_WORD_ROW] = 0
    return list(vectors), table


def _backbone(source: str) -> Backbone:
    """One of our own transformers is checked, and taken without its temperature."""
    if (Path(source) / DESCRIPTION).is_file() and (
        backbone := load_model(Path(source))[0].backbone
    ):
        return backbone
    return Backbone.open(source)


def _transformer(config: Config, splits: Splits) -> tuple[Blueprint, Network]:
    if config.init:
        source, _ = load_start(Path(config.init), TRANSFORMER)
        backbone, name = source.backbone, source.model.model_dump()["backbone"]
        if shareable_name(config.model.backbone) != name:
            raise InputError("--init brings the whole model, so model.backbone cannot change.")
        assert backbone
    else:
        backbone, name = _backbone(config.model.backbone), shareable_name(config.model.backbone)
    backbone.relabel(splits.labels, splits.task)
    return around_backbone(
        backbone,
        config.model.model_copy(update={"backbone": name}),
        labels=splits.labels,
        task=splits.task,
        max_length=config.max_length,
    )


def assemble(
    name: str, config: Config, splits: Splits, encoder: Path | None
) -> tuple[Blueprint, Network]:
    if name == TRANSFORMER:
        return _transformer(config, splits)
    if config.init:
        return warm_start(name, config, splits)
    source_blueprint, source = load_encoder(encoder) if encoder else (None, None)
    tags = _tags_in_use(config, splits)
    settled: dict[str, object] = {tag: tag in tags for tag in TAG_WIDTHS}
    contextual = None
    if place := config.embedder.contextual:
        if (Path(place) / DESCRIPTION).is_file():
            verify_checksums(Path(place), required=False)
        warn_if_unfinished(Path(place))
        contextual = ContextualEncoder.open(place, config.embedder.contextual_layers)
        settled["contextual"] = shareable_name(place)
    counts = word_counts(splits.train)
    words, table = _first_words(config, counts, splits)
    if table is None:
        settled |= {"tune_words": True, "fixed_copy": False}
    else:
        settled["width"] = table.shape[1]
    blueprint = Blueprint(
        name=name,
        task=splits.task,
        labels=splits.labels,
        model=model_class(name).for_task(config.model, splits.task),
        embedder=config.embedder.model_copy(update=settled),
        max_length=config.max_length,
        lemmas=config.embedder.match and _missing_for("lemma", splits) is None,
        vocabulary=Vocabulary(
            words, characters_of(counts) if config.embedder.characters else [], tags
        ),
        # Its annotators become the new model's own.
        encoder=source_blueprint and replace(source_blueprint, annotators={}),
        contextual=contextual,
    )
    annotators = annotators_for(blueprint.featurizer().annotations, splits, source_blueprint)
    blueprint = replace(blueprint, annotators=annotators)
    network = blueprint.build(source)
    with torch.no_grad():
        for own in (network.embedder.words, network.embedder.fixed_words):
            if own is not None and table is not None:
                own.table.copy_(table)
    return blueprint, network


def make_task(splits: Splits, blueprint: Blueprint, config: Config) -> Task:
    if blueprint.name == DCN:
        return SpanAnswering(
            splits.train,
            splits.dev,
            featurizer=blueprint.featurizer(training=True),
            batch_size=config.batch_size,
            seed=config.seed,
        )
    if blueprint.name == SRL:
        return RoleLabelling(
            splits.train,
            splits.dev,
            labels=splits.labels,
            featurizer=blueprint.featurizer(),
            batch_size=config.batch_size,
            seed=config.seed,
        )
    train, calibration = calibration_rows(splits, config)
    return PairClassification(
        train,
        splits.dev,
        labels=splits.labels,
        task=splits.task,
        reader=blueprint.reader(training=True),
        calibration=calibration,
        calibration_prior=config.calibration_prior,
        objective=config.objective,
        batch_size=config.batch_size,
        seed=config.seed,
    )
