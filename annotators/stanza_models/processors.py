"""stanza's processors, each loaded when first needed and run on our own tokens."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import stanza
from stanza.models.common.foundation_cache import FoundationCache

from annotators.stanza_models.folder import LANGUAGE, NAMES, ModelFolder
from annotators.stanza_models.isolation import logging_to, random_state_kept, without_onednn
from rlnli.errors import InputError

# In sentences, but for the lemmatiser and dependency parser, which count words. A model would
# otherwise use the batches that it was trained with.
_BATCH_SIZES = {"pos": 200, "lemma": 500, "depparse": 2000, "constituency": 200, "ner": 200}


class Processors:
    def __init__(self, folder: ModelFolder, device: str | None) -> None:
        self._folder, self._device = folder, device
        self._shared = FoundationCache()  # Word vectors and character models, loaded once.
        self._pipelines: dict[str, Any] = {}

    def pipeline(self, processor: str) -> Any:
        """Return a pipeline of this one processor, for documents that have what it reads."""
        if processor not in self._pipelines:
            self._pipelines[processor] = self._load(processor)
        return self._pipelines[processor]

    def _load(self, processor: str) -> Any:
        files = self._folder.files(processor)
        options: dict[str, object] = {f"{kind}_path": str(path) for kind, path in files.items()}
        options |= {"pretagged": True, "batch_size": _BATCH_SIZES[processor]}
        with tempfile.TemporaryDirectory() as empty:
            # With no resources listed, stanza loads just the files named here.
            Path(empty, "resources.json").write_text("{}")
            try:
                return stanza.Pipeline(
                    LANGUAGE,
                    dir=empty,
                    processors=["tokenize", processor],
                    tokenize_pretokenized=True,
                    allow_unknown_language=True,
                    download_method=None,
                    device=self._device,  # With None, stanza takes a GPU if there is one.
                    foundation_cache=self._shared,
                    **{f"{processor}_{name}": value for name, value in options.items()},
                )
            except Exception as error:  # A damaged model can raise nearly anything.
                raise InputError(
                    f"The stanza {NAMES[processor]} cannot be loaded from "
                    f"{' and '.join(map(str, files.values()))} ({type(error).__name__}). A file is "
                    "damaged, or holds something else. Download or train it again."
                ) from error

    def run(self, texts: Sequence[Sequence[str]], processors: Sequence[str]) -> list[Any]:
        """Return a stanza sentence for each text. No text may be empty."""
        words = [[{"id": n, "text": token} for n, token in enumerate(text, 1)] for text in texts]
        with logging_to(), random_state_kept():
            document = stanza.Document(words)
            for processor in processors:
                if processor == "depparse" and "lemma" not in processors:
                    document.set("lemma", document.get("text"))
                if processor == "constituency":
                    self._add_trees(document.sentences)
                else:
                    self.pipeline(processor)(document)
        return document.sentences

    def _add_trees(self, sentences: list[Any]) -> None:
        """Parse, leaving no tree on a sentence that the parser gets stuck in."""
        document = stanza.Document([])
        document.sentences = sentences
        pipeline = self.pipeline("constituency")
        try:
            with without_onednn():
                pipeline(document)
        except (AssertionError, AttributeError, IndexError, RecursionError, ValueError):
            # stanza drops such a sentence and then loses its place in the batch. Narrow it down.
            if half := len(sentences) // 2:
                self._add_trees(sentences[:half])
                self._add_trees(sentences[half:])
