"""Adding annotation columns to a corpus, in place or as a copy."""

import logging
import re
import shutil
import tempfile
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from datasets import DatasetDict

from annotators.cache import AnnotationCache, Text
from annotators.stanza_models.annotator import MAX_PARSED_TOKENS
from pipelines.corpus import save_corpus, spill
from pipelines.corpus_card import corpus_card
from rlnli.data.pair_tasks import describe_task
from rlnli.data.records import ANNOTATIONS, SIDES, SUPPLIED, annotated_features
from rlnli.data.tagging import Provenance, describe_provenance
from rlnli.files import replacing_folder

Row = dict[str, Any]
_ROWS_PER_READ = 2000
_SHARD = re.compile(r"(data-\d+-of-\d+|cache-\w+)\.arrow")  # As datasets names its own.

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Column:
    """One annotation to add."""

    name: str
    provenance: Provenance
    version: str


def _rows(corpus: DatasetDict, names: list[str] | None = None) -> Iterator[tuple[str, Row]]:
    for split, dataset in corpus.items():
        table = dataset.data.table
        table = (
            table.select([name for name in names if name in table.column_names]) if names else table
        )
        for batch in table.to_batches(_ROWS_PER_READ):
            yield from ((split, row) for row in batch.to_pylist())


def _supplied(row: Row) -> list[str]:
    """Name a row's cells that came with the data. Before any annotating, that is all it has."""
    if SUPPLIED in row:
        return row[SUPPLIED]
    cells = (f"{name}_{side}" for name in ANNOTATIONS for side in SIDES)
    return [cell for cell in cells if row.get(cell) is not None]


class CorpusAnnotation:
    def __init__(
        self,
        corpus: DatasetDict,
        record: Mapping[str, Any],
        columns: list[Column],
        *,
        replace: bool,
    ) -> None:
        self._corpus, self._record, self._replace = corpus, record, replace
        self._earlier: dict[str, Any] = record.get("annotations", {})
        self._columns = columns

    def _stays(self, row: Row, column: Column, side: str) -> bool:
        cell = f"{column.name}_{side}"
        if cell in _supplied(row):
            return not self._replace
        is_current = self._earlier.get(column.name, {}).get("version") == column.version
        return is_current and row.get(cell) is not None

    def wanted(self) -> dict[str, dict[Text, None]]:
        """Return, by column, the distinct texts that need a value."""
        wanted: dict[str, dict[Text, None]] = {column.name: {} for column in self._columns}
        known: dict[Text, Text] = {}  # The columns share one copy of each text.
        names = [f"{name}_{side}" for name in ("tokens", *wanted) for side in SIDES]
        for _, row in _rows(self._corpus, [*names, SUPPLIED]):
            for side in SIDES:
                text = tuple(row[f"tokens_{side}"])
                for column in self._columns:
                    if not self._stays(row, column, side):
                        wanted[column.name][known.setdefault(text, text)] = None
        return wanted

    @property
    def is_on_record(self) -> bool:
        return all(
            asdict(column.provenance).items() <= self._earlier.get(column.name, {}).items()
            for column in self._columns
        )

    def _annotated(
        self, cache: AnnotationCache, counts: Mapping[str, Counter[str]]
    ) -> Iterator[tuple[str, Row]]:
        for split, row in _rows(self._corpus):
            row[SUPPLIED] = supplied = _supplied(row)
            for column in self._columns:
                for side in SIDES:
                    cell, tokens = f"{column.name}_{side}", row[f"tokens_{side}"]
                    if not self._stays(row, column, side):
                        row[cell] = cache.get(column.name, tokens)
                        supplied[:] = [name for name in supplied if name != cell]
                    is_notable = (
                        not row[cell] if column.name == "srl" else len(tokens) > MAX_PARSED_TOKENS
                    )
                    counts[column.name]["kept" if cell in supplied else "texts"] += 1
                    counts[column.name]["notable"] += is_notable and cell not in supplied
            yield split, row

    def write(self, cache: AnnotationCache, source: Path, out: Path) -> dict[str, Any]:
        """Write the corpus with its new columns, and return the record of its annotations."""
        counts: dict[str, Counter[str]] = {column.name: Counter() for column in self._columns}
        features = annotated_features(next(iter(self._corpus.values())).features, counts)
        with replacing_folder(out) as folder:
            with tempfile.TemporaryDirectory(dir=folder) as scratch:
                corpus = spill(self._annotated(cache, counts), features, Path(scratch))
                annotations = self._earlier | {
                    column.name: _summary(column, counts[column.name]) for column in self._columns
                }
                records = {
                    name: Provenance(own["annotator"], own["checksum"], own["path"])
                    for name, own in annotations.items()
                }
                task = describe_task(self._record.get("task", "nli"))
                for dataset in corpus.values():
                    dataset.info.description = task + describe_provenance(records)
                save_corpus(folder, corpus, {**self._record, "annotations": annotations})
            if out.resolve() == source.resolve():
                _keep_strays(source, folder)
                _keep_edited_card(source / "README.md", self._record, folder)
        return annotations


def _summary(column: Column, counts: Counter[str]) -> dict[str, Any]:
    remark = ""
    if counts["notable"] and column.name == "srl":
        remark = f"{counts['notable'] / counts['texts']:.1%} have no predicate"
    elif counts["notable"]:
        way = "the fallback tree" if column.name in ("dep", "tree") else "tags in windows"
        remark = f"{counts['notable']:,} over {MAX_PARSED_TOKENS} tokens got {way}"
    figures = {"texts": counts["texts"], "kept": counts["kept"], "remark": remark}
    return asdict(column.provenance) | {"version": column.version} | figures


def _keep_edited_card(card: Path, record: Mapping[str, Any], new: Path) -> None:
    if card.is_file() and (content := card.read_bytes()) != corpus_card(record).encode():
        name = f"README.{zlib.crc32(content):08x}.md"
        (new / name).write_bytes(content)
        logger.warning("The card is written anew. Your edited one is kept as %s.", name)


def _keep_strays(old: Path, new: Path) -> None:
    """Carry over whatever else the user keeps in the corpus's folder."""
    for entry in old.iterdir():
        target = new / entry.name
        if entry.is_symlink() or entry.is_file():
            if not target.exists() and not _SHARD.fullmatch(entry.name):
                shutil.copy2(entry, target, follow_symlinks=False)
        elif target.is_dir():
            _keep_strays(entry, target)
        else:
            shutil.copytree(entry, target, symlinks=True)
