"""``rlnli mine``: prose into a corpus of marker pairs."""

import hashlib
import logging
import os
import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from annotators.markers.rules import DMAN_MARKERS, MarkerMiner
from pipelines.corpus import describe_corpus, open_corpus, write_corpus
from pipelines.readers.exclusion import read_excluded
from pipelines.readers.pairs import ReadOptions, comparable
from pipelines.readers.prose import Document, find_prose, read_documents
from pipelines.splitting import parse_shares, split_of
from rlnli.data.records import SIDES, pair_features, text_columns
from rlnli.errors import InputError
from rlnli.files import require_vacant
from rlnli.progress import progress_bar

logger = logging.getLogger(__name__)

_CHARACTERS_PER_TASK = 200_000
Record = dict[str, Any]


def _mine_documents(documents: list[Document], markers: Sequence[str]) -> list[Record]:
    miner = MarkerMiner(markers)
    return [
        {
            "id": f"{document.id}:{pair.paragraph}.{pair.piece}:{pair.rule}",
            "group": document.id,
            "label": markers.index(pair.marker),
            "votes": [int(marker == pair.marker) for marker in markers],
            **text_columns(pair.first, "a"),
            **text_columns(pair.second, "b"),
        }
        for document in documents
        for pair in miner.mine(document.text)
    ]


def _tasks(documents: Iterable[Document]) -> Iterator[list[Document]]:
    """Bundle short documents, which would cost more to send to a worker than to mine."""
    task: list[Document] = []
    size = 0
    for document in documents:
        task.append(document)
        size += len(document.text)
        if size >= _CHARACTERS_PER_TASK:
            yield task
            task, size = [], 0
    yield task


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _digest(*texts: str) -> bytes:
    return hashlib.blake2b("\n".join(texts).encode(), digest_size=12).digest()


@dataclass
class Mine:
    out: Path
    prose: Sequence[str]
    markers: Sequence[str] = DMAN_MARKERS
    split: str = "90/5/5"
    seed: int = 0
    exclude: Sequence[Path] = ()
    max_per_marker: int | None = None
    max_documents: int | None = None
    workers: int | None = None
    text_column: str = "text"
    encoding: str = "utf-8"

    def check(self) -> None:
        self.markers = list(dict.fromkeys(" ".join(m.lower().split()) for m in self.markers))
        if len(self.markers) < 2 or not all(re.fullmatch(r"\w+( \w+)*", m) for m in self.markers):
            raise InputError("--markers takes two or more words or phrases, like but,because.")
        self._sources = find_prose(self.prose)
        self._shares = parse_shares(self.split)

    def run(self) -> Iterator[str]:
        require_vacant(self.out)
        notes: dict[str, Counter[str]] = defaultdict(Counter)
        record = write_corpus(
            self.out,
            self._records(notes),
            features=pair_features(self.markers),
            sources=[f"marker pairs mined from {Path(name).name}" for name in self.prose],
            notes=notes,
        )
        if missing := [split for split in self._shares if split not in record["splits"]]:
            logger.warning("Too few documents for a %s split.", " or ".join(missing))
        yield from describe_corpus(self.out, record)

    def _documents(self, notes: dict[str, Counter[str]]) -> Iterator[Document]:
        documents = read_documents(
            self._sources, encoding=self.encoding, text_column=self.text_column
        )
        are_files = all(isinstance(source, Path) for source in self._sources)
        limits = [self.max_documents, len(self._sources) if are_files else None]
        total = min(filter(None, limits), default=None)
        seen = set()
        for document in progress_bar("Mining", "document", islice(documents, total), total=total):
            digest = _digest(*document.text.split())
            if digest in seen:
                notes[split_of(document.id, self._shares, self.seed)]["repeated documents"] += 1
            else:
                seen.add(digest)
                yield document

    def _mined(self, documents: Iterable[Document]) -> Iterator[Record]:
        """Mine on all cores, in order, reading only a little ahead of the workers."""
        workers = self.workers or _cores()
        pending: deque[Future[list[Record]]] = deque()
        with ProcessPoolExecutor(workers) as pool:
            for task in _tasks(documents):
                pending.append(pool.submit(_mine_documents, task, self.markers))
                if len(pending) > 2 * workers:
                    yield from pending.popleft().result()
            for future in pending:
                yield from future.result()

    def _excluded_texts(self) -> Iterator[str]:
        for path in self.exclude:
            if path.is_dir():
                for split, rows in open_corpus(path).items():
                    if split != "train":
                        yield from (text for side in SIDES for text in rows[f"text_{side}"])
            else:
                for pair in read_excluded(path, ReadOptions(encoding=self.encoding)):
                    yield from (pair.text_a, pair.text_b)

    def _records(self, notes: dict[str, Counter[str]]) -> Iterator[tuple[str, Record]]:
        excluded = set(map(comparable, self._excluded_texts()))
        seen: set[bytes] = set()
        in_train: Counter[int] = Counter()
        # Until a document falls to train, the others wait: one or two books must still train.
        waiting: list[tuple[str, Record]] = []
        for record in self._mined(self._documents(notes)):
            split = split_of(record["group"], self._shares, self.seed)
            texts = comparable(record["text_a"]), comparable(record["text_b"])
            if excluded.intersection(texts):
                notes[split]["pairs with a text named by --exclude"] += 1
            elif (digest := _digest(*texts)) in seen:
                notes[split]["repeated pairs"] += 1
            elif split == "train" and in_train[record["label"]] == self.max_per_marker:
                notes[split]["pairs past --max-per-marker"] += 1
            else:
                seen.add(digest)
                if split == "train":
                    in_train[record["label"]] += 1
                waiting.append((split, record))
                if in_train:
                    yield from waiting
                    waiting.clear()
        if not seen:
            raise InputError("The prose gave no marker pairs. Mining needs running English text.")
        if waiting:
            logger.warning("No document fell to train by its name, so all are put there.")
            yield from (("train", record) for _, record in waiting)
