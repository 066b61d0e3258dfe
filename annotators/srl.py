"""Importing this module registers a trained role labeller as the stanza processor ``srl``.

``stanza.Pipeline("en", processors="tokenize,srl", srl_model_path="runs/srl")`` then gives each
sentence the attribute ``srl``: its frames, whose spans index ``sentence.words``.
"""

from pathlib import Path
from typing import Any

from stanza.models.common.doc import Document, Sentence
from stanza.pipeline.processor import Processor, register_processor

from annotators.roles import RoleAnnotator
from rlnli.data.tokenizer import straighten

__all__: list[str] = []

Sentence.add_property(
    "srl",
    default=None,
    getter=lambda sentence: sentence._srl,
    setter=lambda sentence, value: setattr(sentence, "_srl", value),
)


@register_processor("srl")
class _RoleProcessor(Processor):
    PROVIDES_DEFAULT = frozenset(["srl"])
    REQUIRES_DEFAULT = frozenset(["tokenize"])

    def __init__(self, config: dict[str, Any], pipeline: Any, device: Any) -> None:
        super().__init__(config, pipeline, device)
        # Stanza makes up a path of its own for a processor that was given none.
        named = config.get("model_path")
        run = None if not named or str(named).endswith("default.pt") else Path(named)
        self._labeller = RoleAnnotator(run, device=str(device)).labeller

    def bulk_process(self, docs: list[Document]) -> list[Document]:
        sentences = [sentence for doc in docs for sentence in doc.sentences]
        texts = [[straighten(word.text) for word in sentence.words] for sentence in sentences]
        for sentence, frames in zip(sentences, self._labeller.frames(texts), strict=True):
            sentence.srl = frames
        return docs

    def process(self, doc: Document) -> Document:
        return self.bulk_process([doc])[0]
