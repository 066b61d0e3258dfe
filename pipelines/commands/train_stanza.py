"""``rlnli train-stanza``: treebanks into a folder of small stanza models."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from pipelines.flags.base import resumable
from pipelines.flags.reading import ReadsFiles
from rlnli.errors import InputError, suggest

logger = logging.getLogger(__name__)

_SPLITS = ("train", "dev", "test")
Found = list[list[tuple[Path, str]]]  # For each split, its files and their encodings.


def _paths(help: str) -> Any:
    return Option(metavar="PATH", help=help)


def _read(files: Found, reader: Callable[[Path, str], Iterator[Any]]) -> list[list[Any]]:
    splits: list[list[Any]] = []
    for paths in files:
        splits.append([])
        for path, encoding in paths:
            if not (sentences := list(reader(path, encoding))):
                raise InputError(f"{path} holds no sentences.")
            splits[-1] += sentences
    return splits


@dataclass(kw_only=True)
class TrainStanza(ReadsFiles):
    """Train small stanza models from treebanks.

    Each PATH is a file or a folder, and may be repeated. A rerun skips the finished models.
    """

    files = tuple(kind + split for kind in ("", "trees_", "entities_") for split in _SPLITS)

    train: Annotated[Sequence[Path], _paths("CoNLL-U, for tags, lemmas and dependencies.")]
    dev: Annotated[Sequence[Path], _paths("CoNLL-U, to choose the models by.")]
    out: Annotated[Path, Option(metavar="FOLDER", help="The models' folder.")]
    test: Annotated[Sequence[Path], _paths("CoNLL-U, to score them on.")] = ()
    trees_train: Annotated[Sequence[Path], _paths("Bracketed trees, for constituents.")] = ()
    trees_dev: Annotated[Sequence[Path], _paths("Bracketed trees, to choose by.")] = ()
    trees_test: Annotated[Sequence[Path], _paths("Bracketed trees, to score on.")] = ()
    entities_train: Annotated[Sequence[Path], _paths("Words and BIO tags, for entities.")] = ()
    entities_dev: Annotated[Sequence[Path], _paths("Words and BIO tags, to choose by.")] = ()
    entities_test: Annotated[Sequence[Path], _paths("Words and BIO tags, to score on.")] = ()
    vectors: Annotated[
        str | None, Option(metavar="FILE", help="Word vectors, or glove.840B to download them.")
    ] = None
    size: Annotated[
        str, Option(metavar="NAME", help="small, or tiny for a trial that takes seconds.")
    ] = "small"

    def _found(self, kind: str, suffixes: Sequence[str]) -> Found:
        from pipelines.readers.folders import find_files

        train, dev, test = given = [getattr(self, kind + split) for split in _SPLITS]
        if (train or dev or test) and not (train and dev):
            flag = f"--{kind.replace('_', '-')}"
            raise InputError(
                f"{flag}train and {flag}dev go together: dev chooses the model that is kept."
            )
        return [
            [
                (file, self.options.of(kind + split, index).encoding)
                for index, path in enumerate(paths)
                for file in find_files([path], suffixes)
            ]
            for split, paths in zip(_SPLITS, given, strict=True)
        ]

    def check(self) -> None:
        from annotators.stanza_models.training.sizes import SIZES
        from pipelines.readers.treebanks import stanza_data
        from pipelines.sources.downloads import VECTORS
        from rlnli.support.files import require_file

        if self.size not in SIZES:
            raise InputError(f"Unknown --size '{self.size}'. {suggest(self.size, SIZES)}")
        self._words = self._found("", stanza_data.CONLLU_SUFFIXES)
        self._trees = self._found("trees_", stanza_data.TREE_SUFFIXES)
        self._entities = self._found("entities_", stanza_data.ENTITY_SUFFIXES)
        if self.vectors and self.vectors not in VECTORS:
            require_file(Path(self.vectors).expanduser())

    def run(self) -> Iterator[str]:
        from annotators.stanza_models.folder import NAMES
        from annotators.stanza_models.training.models_folder import (
            FolderTraining,
            Splits,
            Treebanks,
        )
        from pipelines.readers.treebanks import stanza_data
        from pipelines.sources.downloads import VECTORS, fetch

        data = Treebanks(
            Splits(*_read(self._words, stanza_data.read_dependency_trees)),
            Splits(*_read(self._trees, stanza_data.read_bracketed_trees)),
            Splits(*_read(self._entities, stanza_data.read_entities)),
        )
        vectors = Path(self.vectors).expanduser() if self.vectors else None
        if self.vectors in VECTORS:
            vectors = fetch(VECTORS[self.vectors])
        training = FolderTraining(self.out, data, size=self.size, vectors=vectors)
        if "lemma" not in training.processors:
            logger.warning("The treebank has no lemmas, so no lemmatiser is trained.")
        for processor in training.processors:
            if training.is_finished(processor):
                logger.info("The %s is already trained.", NAMES[processor])
                continue
            logger.info("Training the %s.", NAMES[processor])
            with resumable():
                training.train(processor)
        scores = training.finish()
        yield f"Saved {self.out}: {', '.join(NAMES[name] for name in training.processors)}."
        if scores:
            yield "Test: " + ", ".join(f"{name} {score:.4f}" for name, score in scores.items())
        yield f"Use it with --stanza {self.out}, or set RLNLI_STANZA."
