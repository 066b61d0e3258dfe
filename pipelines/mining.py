"""Documents into marker records, on all cores and in order."""

import os
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from typing import Any

from annotators.markers.rules import MarkerMiner
from annotators.markers.trees import TreeMiner
from pipelines.readers.prose import Document
from rlnli.data.records import text_columns

_CHARACTERS_PER_TASK = 200_000
Record = dict[str, Any]


def bundles(documents: Iterable[Document]) -> Iterator[list[Document]]:
    """Bundle short documents, which would cost more to send to a worker than to mine."""
    bundle: list[Document] = []
    size = 0
    for document in documents:
        bundle.append(document)
        size += len(document.text)
        if size >= _CHARACTERS_PER_TASK:
            yield bundle
            bundle, size = [], 0
    yield bundle


def _mine_bundle(documents: list[Document], markers: Sequence[str]) -> list[Record]:
    from_text, from_trees = MarkerMiner(markers), TreeMiner(markers)
    return [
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


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def mine_records(
    documents: Iterable[Document], markers: Sequence[str], workers: int | None
) -> Iterator[Record]:
    """Use a document's trees if it has any, and read only a little ahead of the workers."""
    workers = workers or _cores()
    pending: deque[Future[list[Record]]] = deque()
    with ProcessPoolExecutor(workers) as pool:
        for bundle in bundles(documents):
            pending.append(pool.submit(_mine_bundle, bundle, markers))
            if len(pending) > 2 * workers:
                yield from pending.popleft().result()
        for future in pending:
            yield from future.result()
