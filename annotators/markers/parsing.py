"""Trees for those sentences of some prose that can give a marker pair."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from annotators.markers.paragraphs import paragraphs
from annotators.markers.sentences import sentences
from annotators.markers.trees import Paragraph, TreeMiner
from annotators.syntax import Word
from rlnli.data.tokenizer import Span, tokenize

if TYPE_CHECKING:
    from annotators.stanza_models.annotator import StanzaAnnotator


class ParsedDocument(NamedTuple):
    paragraphs: Sequence[Paragraph]
    too_long: int  # Sentences that the parser refused.


def _spaced(tree: Sequence[Word], spans: Sequence[Span]) -> list[Word]:
    """The parser sees tokens alone, so their spacing has to come from the text."""
    starts = {start for start, _ in spans}
    return [
        word._replace(space_after=end not in starts)
        for word, (_, end) in zip(tree, spans, strict=True)
    ]


def parse_documents(
    documents: Sequence[str], miner: TreeMiner, parser: "StanzaAnnotator"
) -> list[ParsedDocument]:
    split = [[sentences(part) for part in paragraphs(document)] for document in documents]
    needed = {
        part[number]: tokenize(part[number])
        for document in split
        for part in document
        for number in sorted(miner.needed(part))
    }
    parsed = parser.parse([list(tokens) for tokens, _ in needed.values()]) if needed else []
    trees = {
        text: _spaced(tree, spans)
        for (text, (_, spans)), tree in zip(needed.items(), parsed, strict=True)
        if tree
    }
    refused = needed.keys() - trees.keys()
    return [
        ParsedDocument(
            [[trees.get(text) for text in part] for part in document],
            too_long=sum(text in refused for part in document for text in part),
        )
        for document in split
    ]
