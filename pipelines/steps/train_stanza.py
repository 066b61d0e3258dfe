"""``rlnli train-stanza``: treebanks into a folder of small stanza models."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from annotators.stanza_models.folder import NAMES
from annotators.stanza_models.training.sizes import SIZES
from pipelines.readers.folders import find_files
from pipelines.readers.treebanks import stanza_data as treebanks
from pipelines.sources.downloads import VECTORS, fetch
from rlnli.data.rows.options import ReadOptions
from rlnli.errors import InputError, suggest
from rlnli.support.files import require_file

logger = logging.getLogger(__name__)

Found = list[list[tuple[Path, str]]]  # For each split, its files and their encodings.


class Files(NamedTuple):
    train: Sequence[Path] = ()
    dev: Sequence[Path] = ()
    test: Sequence[Path] = ()


def _found(files: Files, prefix: str, suffixes: Sequence[str], options: ReadOptions) -> Found:
    if any(files) and not (files.train and files.dev):
        raise InputError(
            f"--{prefix}train and --{prefix}dev go together: dev chooses the model that is kept."
        )
    return [
        [
            (file, options.of(prefix.replace("-", "_") + split, index).encoding)
            for index, path in enumerate(paths)
            for file in find_files([path], suffixes)
        ]
        for split, paths in zip(files._fields, files, strict=True)
    ]


def _read(files: Found, reader: Callable[[Path, str], Iterator[Any]]) -> list[list[Any]]:
    splits: list[list[Any]] = []
    for paths in files:
        splits.append([])
        for path, encoding in paths:
            if not (sentences := list(reader(path, encoding))):
                raise InputError(f"{path} holds no sentences.")
            splits[-1] += sentences
    return splits


@dataclass
class TrainStanza:
    out: Path
    words: Files
    trees: Files
    entities: Files
    vectors: str | None = None
    size: str = "small"
    options: ReadOptions = field(default_factory=ReadOptions)

    def check(self) -> None:
        if self.size not in SIZES:
            raise InputError(f"Unknown --size '{self.size}'. {suggest(self.size, SIZES)}")
        if not self.words.train:
            raise InputError("Name CoNLL-U files with --train and --dev.")
        self._words = _found(self.words, "", treebanks.CONLLU_SUFFIXES, self.options)
        self._trees = _found(self.trees, "trees-", treebanks.TREE_SUFFIXES, self.options)
        self._entities = _found(self.entities, "entities-", treebanks.ENTITY_SUFFIXES, self.options)
        if self.vectors and self.vectors not in VECTORS:
            require_file(Path(self.vectors).expanduser())

    def run(self) -> Iterator[str]:
        from annotators.stanza_models.training.models_folder import (
            FolderTraining,
            Splits,
            Treebanks,
        )

        data = Treebanks(
            Splits(*_read(self._words, treebanks.read_dependency_trees)),
            Splits(*_read(self._trees, treebanks.read_bracketed_trees)),
            Splits(*_read(self._entities, treebanks.read_entities)),
        )
        training = FolderTraining(self.out, data, size=self.size, vectors=self._vectors_file())
        if "lemma" not in training.processors:
            logger.warning("The treebank has no lemmas, so no lemmatiser is trained.")
        for processor in training.processors:
            if training.is_finished(processor):
                logger.info("The %s is already trained.", NAMES[processor])
                continue
            logger.info("Training the %s.", NAMES[processor])
            try:
                training.train(processor)
            except KeyboardInterrupt as stop:
                raise KeyboardInterrupt("Run the same command again to go on.") from stop
        scores = training.finish()
        yield f"Saved {self.out}: {', '.join(NAMES[name] for name in training.processors)}."
        if scores:
            yield "Test: " + ", ".join(f"{name} {score:.4f}" for name, score in scores.items())
        yield f"Use it with --stanza {self.out}, or set RLNLI_STANZA."

    def _vectors_file(self) -> Path | None:
        if self.vectors in VECTORS:
            return fetch(VECTORS[self.vectors])
        return Path(self.vectors).expanduser() if self.vectors else None
