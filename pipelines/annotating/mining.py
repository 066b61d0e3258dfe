"""Documents into marker records, on all cores and in order."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import Any

from annotators.markers.parsing import parse_documents
from annotators.markers.rules import MarkerMiner
from annotators.markers.trees import TreeMiner
from annotators.stanza_models.annotator import StanzaAnnotator
from annotators.workers import Workers
from pipelines.readers.prose import Document
from rlnli.data.records import text_columns

_CHARACTERS_PER_TASK = 200_000
Record = dict[str, Any]
Mined = tuple[list[Record], Counter[str]]  # With each document's sentences too long to parse.


def _bundles(documents: Iterable[Document]) -> Iterator[list[Document]]:
    """Bundle short documents, which would cost more to send to a worker than to mine."""
    bundle: list[Document] = []
    size = 0
    for document in documents:
        bundle.append(document)
        size += len(document.text)
        if size >= _CHARACTERS_PER_TASK:
            yield bundle
            bundle, size = [], 0
    if bundle:
        yield bundle


def _mine_bundle(
    documents: list[Document], markers: Sequence[str], parser: StanzaAnnotator | None
) -> Mined:
    from_text, from_trees = MarkerMiner(markers), TreeMiner(markers)
    too_long: Counter[str] = Counter()
    if parser:
        plain = [number for number, document in enumerate(documents) if document.trees is None]
        parsed = parse_documents([documents[number].text for number in plain], from_trees, parser)
        for number, parse in zip(plain, parsed, strict=True):
            documents[number] = documents[number]._replace(trees=parse.paragraphs)
            too_long[documents[number].id] += parse.too_long
    records = [
        {
            "id": f"{name}:{pair.paragraph}.{pair.sentence}:{pair.rule}",
            "group": name,
            "label": markers.index(pair.marker),
            "votes": [int(marker == pair.marker) for marker in markers],
            **text_columns(pair.first, "a"),
            **text_columns(pair.second, "b"),
        }
        for name, text, trees in documents
        for pair in (from_text.mine(text) if trees is None else from_trees.mine(trees))
    ]
    return records, too_long


def mine_documents(
    documents: Iterable[Document],
    markers: Sequence[str],
    parser: StanzaAnnotator | None,
    workers: int | None,
) -> Iterator[Mined]:
    """Use a document's trees if it has any, else the parser if there is one, else the rules."""
    with closing(Workers(workers, with_models=parser is not None)) as pool:
        mine = partial(_mine_bundle, markers=markers, parser=parser)
        yield from pool.map(mine, _bundles(documents))
