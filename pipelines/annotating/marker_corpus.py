"""Mined pairs into a corpus: each document in one split, with no text repeated or leaked."""

import hashlib
import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path

from pipelines.annotating.mining import Mined, Record
from pipelines.readers.prose import Document
from pipelines.readers.tables.pairs import file_table
from rlnli.api.preparing import summary
from rlnli.corpus.building import write_corpus
from rlnli.corpus.exclusion import read_excluded
from rlnli.corpus.request import Records
from rlnli.corpus.splitting import split_of
from rlnli.corpus.storage import open_corpus
from rlnli.data.label_space import list_labels
from rlnli.data.records import pair_features
from rlnli.data.rows.options import ReadOptions
from rlnli.data.sameness import comparable
from rlnli.errors import InputError
from rlnli.support.progress import progress_bar
from rlnli.tasks.pairs import NLI

logger = logging.getLogger(__name__)


def _digest(*texts: str) -> bytes:
    return hashlib.blake2b("\n".join(texts).encode(), digest_size=12).digest()


def excluded_texts(paths: Sequence[Path], options: ReadOptions) -> Iterator[str]:
    for index, path in enumerate(paths):
        if path.is_dir():
            for split, rows in open_corpus(path).items():
                names = {"text", "text_a", "text_b"}.intersection(rows.column_names)
                if split != "train":
                    yield from (text for name in names for text in rows[name])
        else:
            table = file_table(path, options.of("exclude", index))
            for pair in read_excluded(table, options.columns):
                yield from (pair.text_a, pair.text_b)


class MarkerCorpus:
    """Counts by split what each stage leaves out, for the card."""

    def __init__(self, markers: Sequence[str], shares: Mapping[str, float], seed: int) -> None:
        self._markers, self._shares, self._seed = markers, shares, seed
        self._notes: dict[str, Counter[str]] = defaultdict(Counter)

    def _split_of(self, document: str) -> str:
        return split_of(document, self._shares, self._seed)

    def distinct(self, documents: Iterable[Document], limit: int | None) -> Iterator[Document]:
        seen = set()
        for document in progress_bar("Mining", "document", islice(documents, limit), total=limit):
            digest = _digest(*document.text.split())
            if digest in seen:
                self._notes[self._split_of(document.id)]["repeated documents"] += 1
            else:
                seen.add(digest)
                yield document

    def _records(self, mined: Iterable[Mined]) -> Iterator[Record]:
        for records, too_long in mined:
            for document, count in too_long.items():
                self._notes[self._split_of(document)]["sentences too long to parse"] += count
            yield from records

    def select(
        self,
        mined: Iterable[Mined],
        unwanted: Iterable[str],
        max_per_marker: int | None,
        *,
        has_trees: bool,
    ) -> Iterator[tuple[str, Record]]:
        excluded, notes = set(map(comparable, unwanted)), self._notes
        seen: set[bytes] = set()
        homes: dict[bytes, str] = {}  # The split of each first text.
        in_train: Counter[int] = Counter()
        # Until a document falls to train, the others wait: one or two books must still train.
        waiting: list[tuple[str, Record]] = []
        for record in self._records(mined):
            split = self._split_of(record["group"])
            texts = comparable(record["text_a"]), comparable(record["text_b"])
            if excluded.intersection(texts):
                notes[split]["pairs with a text named by --exclude"] += 1
            elif (digest := _digest(*texts)) in seen:
                notes[split]["repeated pairs"] += 1
            elif homes.get(first := _digest(texts[0]), split) != split:
                notes[split]["pairs whose first text is in another split"] += 1
            elif split == "train" and in_train[record["label"]] == max_per_marker:
                notes[split]["pairs past --max-per-marker"] += 1
            else:
                seen.add(digest)
                homes[first] = split
                if split == "train":
                    in_train[record["label"]] += 1
                waiting.append((split, record))
                if in_train:
                    yield from waiting
                    waiting.clear()
        if not seen:
            advice = " In trees, finite verbs need Penn tags or VerbForm=Fin." if has_trees else ""
            raise InputError(
                f"The input gave no marker pairs. Mining needs running English text.{advice}"
            )
        if waiting:
            logger.warning("No document fell to train by its name, so all are put there.")
            yield from (("train", record) for _, record in waiting)

    def write(
        self, out: Path, records: Iterable[tuple[str, Record]], sources: list[str]
    ) -> Iterator[str]:
        """Write the corpus, and yield the lines that describe it."""
        mined = Records(pair_features(self._markers), records, sources, self._notes)
        record = write_corpus(out, mined, NLI.name, NLI.corpus)
        if missing := [split for split in self._shares if split not in record.splits]:
            logger.warning("Too few documents for a %s split.", " or ".join(missing))
        counts = zip(*(split.get("label_counts") for split in record.splits.values()), strict=True)
        if unused := [m for m, found in zip(self._markers, counts, strict=True) if not any(found)]:
            logger.warning("Markers that gave no pair: %s", list_labels(unused))
        yield from summary(record, out)
