"""Documents into marker pairs, on all cores, in a journal from which a stopped command goes on."""

import hashlib
import json
import logging
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from annotators import markers as rules
from annotators.markers.pairs import MarkerPair
from annotators.markers.parsing import parse_documents
from annotators.markers.rules import MarkerMiner
from annotators.markers.trees import TreeMiner
from annotators.stanza_models.annotator import StanzaAnnotator
from annotators.workers import Workers
from pipelines.readers.prose import Document
from rlnli.support.cache import cache_folder, explaining_faults, open_database
from rlnli.support.checksums import file_checksum

logger = logging.getLogger(__name__)

_CHARACTERS_PER_TASK = 200_000


class Mined(NamedTuple):
    document: str
    pairs: list[MarkerPair]
    too_long: int  # Sentences that the parser refused.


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
    job: tuple[str, list[Document]], markers: Sequence[str], parser: StanzaAnnotator | None
) -> tuple[str, str]:
    """Use a document's trees if it has any, else the parser if there is one, else the rules."""
    key, documents = job
    from_text, from_trees = MarkerMiner(markers), TreeMiner(markers)
    too_long: Counter[int] = Counter()
    if parser:
        plain = [number for number, document in enumerate(documents) if document.trees is None]
        parsed = parse_documents([documents[number].text for number in plain], from_trees, parser)
        for number, parse in zip(plain, parsed, strict=True):
            documents[number] = documents[number]._replace(trees=parse.paragraphs)
            too_long[number] = parse.too_long
    mined = []
    for number, (name, text, trees) in enumerate(documents):
        pairs = from_text.mine(text) if trees is None else from_trees.mine(trees)
        mined.append(Mined(name, list(pairs), too_long[number]))
    return key, json.dumps(mined)


class Journal:
    """What each bundle of documents gave, under a digest of all that decides it."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._keys: list[str] = []
        database.execute("CREATE TABLE IF NOT EXISTS mined (key TEXT PRIMARY KEY, pairs TEXT)")

    def _stored(self, key: str) -> tuple[str] | None:
        return self._database.execute("SELECT pairs FROM mined WHERE key = ?", [key]).fetchone()

    def mine(
        self,
        documents: Iterable[Document],
        markers: Sequence[str],
        parser: StanzaAnnotator | None,
        workers: Workers,
    ) -> None:
        """Mine what is not here yet. Each commit is whole or absent."""
        code = [file_checksum(file) for file in sorted(Path(rules.__file__).parent.glob("*.py"))]
        method = [code, markers, parser and parser.checksum("dep")]
        reused = 0

        def lacking() -> Iterator[tuple[str, list[Document]]]:
            nonlocal reused
            for bundle in _bundles(documents):
                key = hashlib.blake2b(json.dumps([method, bundle]).encode()).hexdigest()
                self._keys.append(key)
                if self._stored(key):
                    reused += len(bundle)
                else:
                    yield key, bundle

        for row in workers.map(partial(_mine_bundle, markers=markers, parser=parser), lacking()):
            with self._database:
                self._database.execute("INSERT OR REPLACE INTO mined VALUES (?, ?)", row)
        if reused:
            logger.info(f"{reused:,} documents had been mined before the command was stopped.")

    def __iter__(self) -> Iterator[Mined]:
        for key in self._keys:
            stored = self._stored(key)
            assert stored is not None
            for document, pairs, too_long in json.loads(stored[0]):
                yield Mined(document, [MarkerPair(*pair) for pair in pairs], too_long)


@contextmanager
def journal_for(out: Path) -> Iterator[Journal]:
    """The journal lies in the cache until the corpus ``out`` is written."""
    name = hashlib.blake2b(bytes(out.resolve()), digest_size=8).hexdigest()
    path = cache_folder() / "mining" / f"{name}.sqlite"
    with explaining_faults(f"mining journal {path}"), closing(open_database(path)) as database:
        yield Journal(database)
    path.unlink(missing_ok=True)
