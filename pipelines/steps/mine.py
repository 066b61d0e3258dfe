"""``rlnli mine``: prose or treebanks into a corpus of marker pairs."""

import hashlib
import logging
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from annotators.markers.lexicon import DMAN_MARKERS
from annotators.stanza_models.annotator import StanzaAnnotator
from pipelines.mining import Record, mine_documents
from pipelines.readers.marker_list import read_markers
from pipelines.readers.prose import Document, find_prose, is_conllu, read_documents
from rlnli.corpus.exclusion import read_excluded
from rlnli.corpus.splitting import parse_shares, split_of
from rlnli.corpus.storage import describe_corpus, open_corpus, write_corpus
from rlnli.data.records import pair_features
from rlnli.data.rows.labels import list_labels
from rlnli.data.rows.options import ReadOptions
from rlnli.data.sameness import comparable
from rlnli.errors import InputError
from rlnli.support.outputs import require_vacant
from rlnli.support.progress import progress_bar

logger = logging.getLogger(__name__)


def _digest(*texts: str) -> bytes:
    return hashlib.blake2b("\n".join(texts).encode(), digest_size=12).digest()


@dataclass
class Mine:
    out: Path
    prose: Sequence[str]
    markers: Sequence[str] | Path = DMAN_MARKERS
    split: str = "90/5/5"
    seed: int = 0
    exclude: Sequence[Path] = ()
    max_per_marker: int | None = None
    max_documents: int | None = None
    workers: int | None = None
    text_column: str = "text"
    options: ReadOptions = field(default_factory=ReadOptions)
    parser: bool = False
    stanza: Path | None = None

    def check(self) -> None:
        self._markers = read_markers(self.markers, self.options.of("markers").encoding)
        self._sources = find_prose(self.prose)
        self._shares = parse_shares(self.split)
        if self.options.names_columns_or_labels and all(map(Path.is_dir, self.exclude)):
            raise InputError(
                "The flags for columns describe a file of --exclude, and none is given."
            )
        if self.stanza and not self.parser:
            raise InputError("--stanza names the parser's models. Add --parser to use them.")
        needs_trees = self.parser and not all(map(is_conllu, self._sources))
        self._parser = StanzaAnnotator(self.stanza) if needs_trees else None
        # A folder that is not there may be an earlier step's output.
        if self._parser and (self.stanza is None or self._parser.folder.exists()):
            self._parser.checksum("dep")

    def run(self) -> Iterator[str]:
        require_vacant(self.out)
        if self._parser:
            self._parser.checksum("dep")
        notes: dict[str, Counter[str]] = defaultdict(Counter)
        how = " with a dependency parser" if self._parser else ""
        record = write_corpus(
            self.out,
            self._records(notes),
            features=pair_features(self._markers),
            sources=[f"marker pairs mined from {Path(name).name}{how}" for name in self.prose],
            notes=notes,
        )
        if missing := [split for split in self._shares if split not in record["splits"]]:
            logger.warning("Too few documents for a %s split.", " or ".join(missing))
        counts = zip(*(split["label_counts"] for split in record["splits"].values()), strict=True)
        if unused := [m for m, found in zip(self._markers, counts, strict=True) if not any(found)]:
            logger.warning("Markers that gave no pair: %s", list_labels(unused))
        yield from describe_corpus(self.out, record)

    def _documents(self, notes: dict[str, Counter[str]]) -> Iterator[Document]:
        encodings = self.options.encodings("prose", self.prose)
        documents = read_documents(self._sources, encoding=encodings, text_column=self.text_column)
        one_each = all(isinstance(file, Path) and not is_conllu(file) for file in self._sources)
        limits = [self.max_documents, len(self._sources) if one_each else None]
        total = min(filter(None, limits), default=None)
        seen = set()
        for document in progress_bar("Mining", "document", islice(documents, total), total=total):
            digest = _digest(*document.text.split())
            if digest in seen:
                notes[split_of(document.id, self._shares, self.seed)]["repeated documents"] += 1
            else:
                seen.add(digest)
                yield document

    def _mined(self, notes: dict[str, Counter[str]]) -> Iterator[Record]:
        mined = mine_documents(self._documents(notes), self._markers, self._parser, self.workers)
        for records, too_long in mined:
            for document, count in too_long.items():
                split = split_of(document, self._shares, self.seed)
                notes[split]["sentences too long to parse"] += count
            yield from records

    def _excluded_texts(self) -> Iterator[str]:
        for index, path in enumerate(self.exclude):
            if path.is_dir():
                for split, rows in open_corpus(path).items():
                    names = {"text", "text_a", "text_b"}.intersection(rows.column_names)
                    if split != "train":
                        yield from (text for name in names for text in rows[name])
            else:
                for pair in read_excluded(path, self.options.of("exclude", index)):
                    yield from (pair.text_a, pair.text_b)

    def _records(self, notes: dict[str, Counter[str]]) -> Iterator[tuple[str, Record]]:
        excluded = set(map(comparable, self._excluded_texts()))
        seen: set[bytes] = set()
        homes: dict[bytes, str] = {}  # The split of each first text.
        in_train: Counter[int] = Counter()
        # Until a document falls to train, the others wait: one or two books must still train.
        waiting: list[tuple[str, Record]] = []
        for record in self._mined(notes):
            split = split_of(record["group"], self._shares, self.seed)
            texts = comparable(record["text_a"]), comparable(record["text_b"])
            if excluded.intersection(texts):
                notes[split]["pairs with a text named by --exclude"] += 1
            elif (digest := _digest(*texts)) in seen:
                notes[split]["repeated pairs"] += 1
            elif homes.get(first := _digest(texts[0]), split) != split:
                notes[split]["pairs whose first text is in another split"] += 1
            elif split == "train" and in_train[record["label"]] == self.max_per_marker:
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
            has_trees = self._parser or any(map(is_conllu, self._sources))
            raise InputError(
                "The input gave no marker pairs. Mining needs running English text."
                + " In trees, finite verbs need Penn tags or VerbForm=Fin." * bool(has_trees)
            )
        if waiting:
            logger.warning("No document fell to train by its name, so all are put there.")
            yield from (("train", record) for _, record in waiting)
