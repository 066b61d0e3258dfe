"""Mined pairs into a corpus: each document in one split, with no text repeated or leaked."""

import hashlib
import logging
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from annotators.markers.pairs import MarkerPair
from annotators.workers import Workers
from pipelines.annotating.mining import Mined
from pipelines.readers.prose import Document
from pipelines.readers.tables.pairs import file_table
from rlnli.api.preparing import summary
from rlnli.corpus.building import write_corpus
from rlnli.corpus.exclusion import read_excluded
from rlnli.corpus.request import Records
from rlnli.corpus.splitting import split_of
from rlnli.corpus.storage import open_corpus
from rlnli.data.label_space import list_labels
from rlnli.data.records import pair_features, text_columns
from rlnli.data.rows.options import ReadOptions
from rlnli.data.sameness import comparable
from rlnli.errors import InputError
from rlnli.support.progress import progress_bar
from rlnli.tasks.pairs import NLI

logger = logging.getLogger(__name__)

_PAIRS_PER_TASK = 2000
_ALWAYS_KEPT = 100  # Of each marker. Evening out a small corpus would leave next to nothing.
Kept = tuple[str, str, MarkerPair]  # With its split and its document.


class Limits(NamedTuple):
    """How much of train one marker may have."""

    pairs: int | None
    share: float

    def cap(self, counts: Sequence[int]) -> tuple[int, str]:
        """Return the most pairs that a marker keeps, and the flag that decides it."""

        def is_over(cap: int) -> bool:
            return cap > self.share * sum(min(count, cap) for count in counts)

        most = max(counts, default=0)
        # With too few markers no cap gives the share, and then none is cut.
        by_share = bisect_left(range(1, most + 1), True, key=is_over) or most
        by_share = max(by_share, _ALWAYS_KEPT)
        if self.pairs and self.pairs <= by_share:
            return self.pairs, "--max-per-marker"
        return by_share, "--max-share"


def _records(kept: list[Kept], markers: Sequence[str]) -> list[tuple[str, dict[str, Any]]]:
    records = []
    for split, document, pair in kept:
        record = {
            "id": f"{document}:{pair.paragraph}.{pair.sentence}:{pair.rule}",
            "group": document,
            "label": markers.index(pair.marker),
            "votes": [int(marker == pair.marker) for marker in markers],
        }
        record |= text_columns(pair.first, "a") | text_columns(pair.second, "b")
        records.append((split, record))
    return records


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
                yield from filter(None, (pair.text_a, pair.text_b))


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

    def _placed(
        self, mined: Iterable[Mined], unwanted: Iterable[str]
    ) -> tuple[list[str | None], dict[str, list[tuple[bytes, int]]]]:
        """Return each pair's split, if it has one, and by marker train's digests and places."""
        excluded, notes = set(map(comparable, unwanted)), self._notes
        seen: set[bytes] = set()
        homes: dict[bytes, str] = {}  # The split of each first text.
        splits: list[str | None] = []
        in_train = defaultdict(list)
        for document, pairs, too_long in mined:
            split = self._split_of(document)
            notes[split]["sentences too long to parse"] += too_long
            for pair in pairs:
                texts = comparable(pair.first), comparable(pair.second)
                splits.append(None)
                if excluded.intersection(texts):
                    notes[split]["pairs with a text named by --exclude"] += 1
                elif (digest := _digest(*texts)) in seen:
                    notes[split]["repeated pairs"] += 1
                elif homes.setdefault(_digest(texts[0]), split) != split:
                    notes[split]["pairs whose first text is in another split"] += 1
                else:
                    seen.add(digest)
                    splits[-1] = split
                    if split == "train":
                        in_train[pair.marker].append((digest, len(splits) - 1))
        return splits, in_train

    def select(
        self, mined: Iterable[Mined], unwanted: Iterable[str], limits: Limits, *, has_trees: bool
    ) -> Iterator[Kept]:
        """Read ``mined`` twice, since a marker's cap depends on the counts of all."""
        splits, in_train = self._placed(mined, unwanted)
        if not any(splits):
            advice = " In trees, finite verbs need Penn tags or VerbForm=Fin." if has_trees else ""
            raise InputError(
                f"The input gave no marker pairs. Mining needs running English text.{advice}"
            )
        if not in_train:  # One or two books must still train.
            logger.warning("No document fell to train by its name, so all are put there.")
            splits = [split and "train" for split in splits]
        cap, flag = limits.cap(list(map(len, in_train.values())))
        for found in in_train.values():
            # By digest, so that a common marker is kept from all documents and not the first few.
            for _, place in sorted(found)[cap:]:
                splits[place] = None
                self._notes["train"][f"pairs past {flag}"] += 1
        pairs = ((document, pair) for document, pairs, _ in mined for pair in pairs)
        return ((split, *pair) for split, pair in zip(splits, pairs, strict=True) if split)

    def write(
        self, out: Path, kept: Iterator[Kept], sources: list[str], workers: Workers
    ) -> Iterator[str]:
        """Write the corpus, and yield the lines that describe it."""
        chunks = iter(lambda: list(islice(kept, _PAIRS_PER_TASK)), [])
        tokenised = workers.map(partial(_records, markers=self._markers), chunks)
        records = progress_bar("Writing", "pair", chain.from_iterable(tokenised))
        mined = Records(pair_features(self._markers), records, sources, self._notes)
        record = write_corpus(out, mined, NLI.name, NLI.corpus)
        if missing := [split for split in self._shares if split not in record.splits]:
            logger.warning("Too few documents for a %s split.", " or ".join(missing))
        counts = zip(*(split.get("label_counts") for split in record.splits.values()), strict=True)
        if unused := [m for m, found in zip(self._markers, counts, strict=True) if not any(found)]:
            logger.warning("Markers that gave no pair: %s", list_labels(unused))
        yield from summary(record, out)
