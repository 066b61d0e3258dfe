"""Tags, lemmas, entities and trees from stanza, one result for each text of our own tokens."""

import hashlib
import logging
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from annotators.stanza_models import columns as read
from annotators.stanza_models.folder import NAMES, ModelFolder, named_folder, stanzas_own_folder
from annotators.syntax import Word
from annotators.workers import once_per_worker
from rlnli.data.tagging import Texts
from rlnli.data.trees import full_binary_tree
from rlnli.data.windows import windows
from rlnli.errors import InputError, suggest
from rlnli.support.checksums import file_checksum

if TYPE_CHECKING:
    from annotators.stanza_models.processors import Processors

logger = logging.getLogger(__name__)

MAX_PARSED_TOKENS = 200
# Character models pad every word of a batch to the longest.
MAX_TOKEN_CHARACTERS = 100
PROCESSORS = {
    "pos": ("pos",),
    "lemma": ("pos", "lemma"),
    "ner": ("ner",),
    "dep": ("pos", "lemma", "depparse"),
    "tree": ("pos", "constituency"),
}
_PARSED_COLUMNS = ("dep", "tree")
_REVISION = 1  # Raise it when the same models come to give other values.
_TOKENS_PER_DOCUMENT = 10_000


class StanzaAnnotator:
    """Runs the stanza models of one folder, offline. Each is loaded when first needed."""

    def __init__(self, folder: Path | None = None, device: str | None = None) -> None:
        self._named, self._device = named_folder(folder), device
        self._digests: dict[Path, bytes] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return once_per_worker, (StanzaAnnotator, self.folder, self._device)

    @cached_property
    def folder(self) -> Path:
        # Only stanza knows its default folder, and it is slow to import.
        return self._named or stanzas_own_folder()

    @cached_property
    def _models(self) -> ModelFolder:
        return ModelFolder(self.folder)

    @cached_property
    def processors(self) -> "Processors":
        from annotators.stanza_models.processors import Processors

        return Processors(self._models, self._device)

    @cached_property
    def _parses_without_lemmas(self) -> bool:
        lacking = self._models.has("depparse") and not self._models.has("lemma")
        if lacking:
            logger.warning(
                "%s has no lemmatiser, so the parser takes words as lemmas.", self.folder
            )
        return lacking

    def _needed(self, columns: Collection[str]) -> list[str]:
        """Return the processors for these columns, in running order. All must have models."""
        needed: set[str] = set()
        for column in columns:
            if column not in PROCESSORS:
                raise InputError(f"stanza gives no '{column}'. {suggest(column, PROCESSORS)}")
            skipped = {"lemma"} if column == "dep" and self._parses_without_lemmas else set()
            for processor in reversed(PROCESSORS[column]):
                if processor not in skipped:
                    self._models.files(processor)
                    needed.add(processor)
        return [processor for processor in NAMES if processor in needed]

    def checksum(self, column: str) -> str:
        """Digest every file that the column's values depend on, wherever the folder lies."""
        digest = hashlib.sha256()
        for processor in self._needed([column]):
            for _, path in sorted(self._models.files(processor).items()):
                if path not in self._digests:
                    self._digests[path] = bytes.fromhex(file_checksum(path))
                digest.update(self._digests[path])
        return digest.hexdigest()

    def version(self, column: str) -> str:
        """Return a key that changes whenever the column's values might."""
        ours = f"{_REVISION}.{MAX_PARSED_TOKENS}.{MAX_TOKEN_CHARACTERS}"
        return f"{self.checksum(column)}-stanza{version('stanza')}-{ours}"

    def sentences(self, texts: Texts, columns: Collection[str]) -> Iterator[tuple[int, Any]]:
        """Yield the number and stanza's sentence of each text, but for empty and long ones."""
        processors = self._needed(columns)
        documents: list[list[int]] = []
        size = _TOKENS_PER_DOCUMENT
        for number in sorted(range(len(texts)), key=lambda number: len(texts[number])):
            if processors and 0 < len(texts[number]) <= MAX_PARSED_TOKENS:
                if size >= _TOKENS_PER_DOCUMENT:
                    documents.append([])
                    size = 0
                documents[-1].append(number)
                size += len(texts[number])
        for numbers in documents:
            shown = [[token[:MAX_TOKEN_CHARACTERS] or "_" for token in texts[n]] for n in numbers]
            yield from zip(numbers, self.processors.run(shown, processors), strict=True)

    def annotate(self, texts: Texts, columns: Collection[str]) -> dict[str, list[Any]]:
        """Return, for each column, a value for each text.

        A text of over ``MAX_PARSED_TOKENS`` is tagged in windows, and gets the full binary tree
        and a dependency tree that hangs every word on the first.
        """
        found: dict[str, list[Any]] = {column: [[] for _ in texts] for column in columns}
        for number, sentence in self.sentences(texts, found):
            for column, values in found.items():
                values[number] = self._value(column, sentence, texts[number])
        for number, text in enumerate(texts):
            if len(text) > MAX_PARSED_TOKENS:
                for column, value in self._fallbacks(text, found).items():
                    found[column][number] = value
        return found

    def _value(self, column: str, sentence: Any, tokens: Sequence[str]) -> list[Any]:
        match column:
            case "pos":
                return read.pos_tags(sentence)
            case "lemma":
                return read.lemmas(sentence, tokens)
            case "ner":
                return read.entity_tags(sentence)
            case "dep":
                return read.dependencies(sentence)
        if sentence.constituency is None:
            logger.warning("The parser found no tree for '%.40s'.", " ".join(tokens))
            return full_binary_tree(len(tokens))
        return read.binary_tree(sentence.constituency)

    def _fallbacks(self, text: Sequence[str], columns: Collection[str]) -> dict[str, list[Any]]:
        parts = [text[window] for window in windows(len(text), MAX_PARSED_TOKENS, "even")]
        tagged = self.annotate(parts, [c for c in columns if c not in _PARSED_COLUMNS])
        values = {c: [tag for tags in each for tag in tags] for c, each in tagged.items()}
        values |= {"dep": read.flat_dependencies(len(text)), "tree": full_binary_tree(len(text))}
        return {column: values[column] for column in columns}

    def parse(self, texts: Texts) -> list[list[Word] | None]:
        """Return each text's dependency tree, or None for one of over ``MAX_PARSED_TOKENS``."""
        parses: list[list[Word] | None] = [
            [] if len(text) <= MAX_PARSED_TOKENS else None for text in texts
        ]
        for number, sentence in self.sentences(texts, ["dep"]):
            parses[number] = read.words(sentence, texts[number])
        return parses
