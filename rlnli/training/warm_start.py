"""A warm start: a whole trained model, given a new corpus's labels and words."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rlnli.errors import InputError
from rlnli.features.contextual import ContextualEncoder
from rlnli.features.vocabulary import Vocabulary, characters_of, frequent_words
from rlnli.models.base import Model
from rlnli.models.blueprint import Blueprint
from rlnli.models.config import Config
from rlnli.settings import flatten
from rlnli.support.wording import option
from rlnli.training.sources import Sources, annotators_for

logger = logging.getLogger(__name__)

_FREE_IN_THE_EMBEDDER = ("tune_words", "tune_encoder", "keep_words", "dropout", "hide_words")
_WORD_TABLES = ("embedder.words.table", "embedder.fixed_words.table")
_SAME_SPACE = 0.5  # Least mean cosine. Fine-tuned vectors stay far above it, unrelated ones near 0.


def inherited_settings(source: Blueprint) -> dict[str, Any]:
    """Return the keys that shape the source. Symmetry belongs to its task, so it stays behind."""
    model = source.model.model_dump(exclude={"symmetric"})
    embedder = source.embedder.model_dump()
    return flatten({"model": model, "embedder": embedder, "max_length": source.max_length})


def _with_contextual_of(source: Blueprint, config: Config) -> Config:
    """Read any copy of the source's contextual encoder as the source's own."""
    place, named = config.embedder.contextual, source.embedder.contextual
    if not place or place == named or source.contextual is None:
        return config
    given = ContextualEncoder.open(place, source.embedder.contextual_layers)
    if given.record != source.contextual.record:
        return config
    embedder = config.embedder.model_copy(update={"contextual": named})
    return config.model_copy(update={"embedder": embedder})


def _changed(source: Blueprint, config: Config) -> list[str]:
    now = flatten(config.model_dump())
    return [key for key, value in inherited_settings(source).items() if now[key] != value]


def _refuse(keys: list[str]) -> InputError:
    return InputError(
        f"{option('init')} keeps the model's shape, so {', '.join(keys)} cannot change."
    )


def _require_same_space(
    vectors: Mapping[str, np.ndarray], vocabulary: Vocabulary, table: Tensor, path: Path
) -> None:
    shared = [word for word in vocabulary.words if word in vectors]
    alike = len(next(iter(vectors.values()))) == table.shape[1]
    if alike and shared:
        theirs = torch.from_numpy(np.stack([vectors[word] for word in shared]))
        ours = table[[vocabulary.word_row(word) for word in shared]].float()
        alike = bool(torch.cosine_similarity(theirs, ours).mean() >= _SAME_SPACE)
    if not alike:
        raise InputError(
            f"{path} holds other vectors than the model of {option('init')} was trained on. "
            "Pass the same file, or none."
        )


def _new_words(table: Tensor, config: Config, sources: Sources) -> dict[str, Tensor]:
    """Return the first vectors of the words that the source lacks."""
    vocabulary = sources.start[0].vocabulary
    known = set(vocabulary.words)
    if config.vectors:
        vectors = sources.vectors()
        _require_same_space(vectors, vocabulary, table, Path(config.vectors))
        return {word: torch.from_numpy(row) for word, row in vectors.items() if word not in known}
    lacking = [word for word in frequent_words(sources.counts) if word not in known]
    if config.embedder.tune_words:  # Each starts from the shared row that it had as an unknown.
        return {word: table[vocabulary.word_row(word)] for word in lacking}
    if lacking:
        logger.warning(
            "%d repeated words of the corpus are unknown to the model. To give them vectors, pass "
            "vectors=FILE or embedder.tune_words=true.",
            len(lacking),
        )
    return {}


def warm_start(config: Config, sources: Sources) -> tuple[Blueprint, Model]:
    (source, trained), splits = sources.start, sources.splits
    config = _with_contextual_of(source, config)
    changed = [key for key in _changed(source, config) if key != "max_length"]
    fixed = [
        key
        for key in changed
        if key.startswith("embedder.") and key.partition(".")[2] not in _FREE_IN_THE_EMBEDDER
    ]
    if fixed:
        raise _refuse(fixed)
    old = trained.state_dict()
    words = _new_words(old[_WORD_TABLES[0]], config, sources)
    before = source.vocabulary
    characters = set(characters_of(sources.counts) if config.embedder.characters else [])
    blueprint = replace(
        source,
        task=splits.task,
        labels=splits.labels,
        model=config.model,
        embedder=config.embedder,
        max_length=config.max_length,
        annotators=annotators_for(source.featurizer().annotations, splits, source),
        # New entries go last, so that every old one keeps its row.
        vocabulary=Vocabulary(
            [*before.words, *words],
            [*before.characters, *sorted(characters - set(before.characters))],
            before.tags,
        ),
    )
    network = blueprint.build()
    new = network.state_dict()
    if set(new) != set(old):
        raise _refuse(changed)
    shared = [label for label in splits.labels if label in source.labels]
    rows, old_rows = ([one.labels.index(label) for label in shared] for one in (blueprint, source))
    for key, tensor in new.items():
        if key.startswith("classify") and tensor.shape[1:] == old[key].shape[1:]:
            tensor[rows] = old[key][old_rows]
        elif key in _WORD_TABLES:
            tensor.copy_(torch.cat([old[key].float(), *(row[None] for row in words.values())]))
        elif key == "embedder.characters.embed.weight":
            tensor[: len(old[key])] = old[key]
        elif tensor.shape == old[key].shape:
            tensor.copy_(old[key])
        else:
            raise _refuse(changed)
    kept = ""
    if splits.labels:
        kept = f"{len(shared)} of {len(splits.labels)} labels keep their weights, and "
    logger.info(f"Starting from {config.init}: {kept}{len(words):,} words are new.")
    return blueprint, network
