"""A new network and its task, fitted to its corpus, its word vectors and its pretrained encoder."""

import hashlib
import logging
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor

from rlnli.config import Config
from rlnli.data.columns import TokenColumns, tag_columns
from rlnli.data.tagging import Provenance, all_rows_have, has_annotator
from rlnli.data.vectors import read_vectors
from rlnli.data.vocabulary import Vocabulary, characters_of, frequent_words, word_table
from rlnli.errors import InputError
from rlnli.layers.embedder import TAG_WIDTHS
from rlnli.models import MODELS
from rlnli.models.base import Model
from rlnli.models.marker import MarkerModel
from rlnli.saved_model import Blueprint, find_labeller, load_model
from rlnli.tasks.base import Task
from rlnli.tasks.classification import PairClassification
from rlnli.tasks.roles import RoleLabelling
from rlnli.training.splits import Splits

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


def _annotators(columns: list[str], splits: Splits) -> dict[str, Provenance]:
    records = {
        column: splits.annotators[column] for column in columns if column in splits.annotators
    }
    if "srl" in records:  # The model will hold a copy of its labeller, so that must be here.
        records["srl"] = replace(records["srl"], path=str(find_labeller(records["srl"])))
    return records


def _pretrained_words(
    path: Path, counts: Mapping[str, int], splits: Splits, keep_words: int
) -> tuple[list[str], Tensor]:
    seen = {*counts, *TokenColumns(splits.dev, "tokens").values}
    logger.info("Reading word vectors from %s", path)
    vectors = read_vectors(path, wanted=seen | set(map(str.lower, seen)), keep_first=keep_words)
    covered = sum(n for word, n in counts.items() if word in vectors or word.lower() in vectors)
    if not covered:
        raise InputError(f"{path} has no vector for any word of the corpus.")
    logger.info("They cover %.1f%% of training tokens.", 100 * covered / sum(counts.values()))
    return list(vectors), torch.from_numpy(word_table(vectors))


def load_encoder(path: Path) -> tuple[Blueprint, MarkerModel]:
    blueprint, network = load_model(path)
    if not isinstance(network, MarkerModel):
        raise InputError(
            f"{path} holds the model {blueprint.name}. --encoder takes a run of 'rlnli pretrain'."
        )
    return blueprint, network


def assemble(
    name: str, config: Config, splits: Splits, encoder: Path | None
) -> tuple[Blueprint, Model]:
    source_blueprint, source = load_encoder(encoder) if encoder else (None, None)
    tags = _tags_in_use(config, splits)
    counts = TokenColumns(splits.train, "tokens").counts()
    settled: dict[str, object] = {tag: tag in tags for tag in TAG_WIDTHS}
    if config.vectors:
        words, table = _pretrained_words(
            Path(config.vectors), counts, splits, config.embedder.keep_words
        )
        settled["width"] = table.shape[1]
    else:
        logger.warning("No vectors=FILE: learning word vectors from nothing, which scores lower.")
        words, table = frequent_words(counts), None
        settled["tune_words"] = True
    lemmas = config.embedder.match and _missing_for("lemma", splits) is None
    blueprint = Blueprint(
        name=name,
        labels=splits.labels,
        model=config.model,
        embedder=config.embedder.model_copy(update=settled),
        max_length=config.max_length,
        lemmas=lemmas,
        vocabulary=Vocabulary(
            words, characters_of(counts) if config.embedder.characters else [], tags
        ),
        encoder=source_blueprint,
    )
    annotators = _annotators(blueprint.featurizer().annotations, splits)
    blueprint = replace(blueprint, annotators=annotators)
    network = blueprint.build(source)
    if table is not None:
        with torch.no_grad():
            network.embedder.words.table.copy_(table)
    return blueprint, network


def make_task(splits: Splits, blueprint: Blueprint, config: Config) -> Task:
    if blueprint.name not in MODELS:
        return RoleLabelling(
            splits.train,
            splits.dev,
            labels=splits.labels,
            featurizer=blueprint.featurizer(),
            batch_size=config.batch_size,
            seed=config.seed,
        )
    return PairClassification(
        splits.train,
        splits.dev,
        labels=splits.labels,
        featurizer=blueprint.featurizer(),
        objective=config.objective,
        batch_size=config.batch_size,
        seed=config.seed,
    )


def fingerprint(module: torch.nn.Module) -> str:
    digest = hashlib.sha256()
    for tensor in module.state_dict().values():
        digest.update(tensor.cpu().contiguous().numpy().data)
    return digest.hexdigest()
