"""Adding annotation columns to a corpus, in place or as a copy."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from datasets import DatasetDict

from annotators.cache import AnnotationCache, Text, VersionedAnnotator
from annotators.recorded import LABELLER, STANZA
from annotators.stanza_models.annotator import MAX_PARSED_TOKENS
from rlnli.corpus.rewriting import Row, rewrite_corpus, rows_of
from rlnli.corpus.storage import corpus_record, open_corpus
from rlnli.data.records import ANNOTATIONS, SIDES, SUPPLIED, annotated_features
from rlnli.data.tagging import Provenance
from rlnli.errors import InputError
from rlnli.saved.corpus_record import CorpusRecord
from rlnli.support.outputs import require_vacant
from rlnli.tasks import task_named


@dataclass(frozen=True)
class Column:
    """One annotation to add."""

    name: str
    provenance: Provenance
    version: str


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
        record: CorpusRecord,
        columns: list[Column],
        *,
        replace: bool,
    ) -> None:
        self._corpus, self._replace = corpus, replace
        self._earlier: dict[str, Any] = record.model_dump()["annotations"]
        self._side = task_named(record.task).corpus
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
        for _, row in rows_of(self._corpus, [*names, SUPPLIED]):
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
        for split, row in rows_of(self._corpus):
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

        def annotations() -> dict[str, Any]:
            made = {column.name: _summary(column, counts[column.name]) for column in self._columns}
            return {"annotations": self._earlier | made}

        rows = self._annotated(cache, counts)
        rewrite_corpus(source, out, rows, features, annotations, self._corpus, describer=self._side)
        return annotations()["annotations"]


def _summary(column: Column, counts: Counter[str]) -> dict[str, Any]:
    remark = ""
    if counts["notable"] and column.name == "srl":
        remark = f"{counts['notable'] / counts['texts']:.1%} have no predicate"
    elif counts["notable"]:
        way = "the fallback tree" if column.name in ("dep", "tree") else "tags in windows"
        remark = f"{counts['notable']:,} over {MAX_PARSED_TOKENS} tokens got {way}"
    figures = {"texts": counts["texts"], "kept": counts["kept"], "remark": remark}
    return asdict(column.provenance) | {"version": column.version} | figures


def annotate_corpus(
    path: Path,
    out: Path,
    annotators: Mapping[str, VersionedAnnotator],
    cache: AnnotationCache,
    *,
    replace: bool,
) -> Iterator[str]:
    """Add a column for each of the ``annotators``, and yield the lines of a report."""
    record = corpus_record(path)
    if not record.labels:
        raise InputError(f"{path} is for --task {record.task}. annotate takes a corpus of pairs.")
    in_place = out.resolve() == path.resolve()
    if not in_place:
        require_vacant(out)
    columns = []
    for name, annotator in annotators.items():
        kind = LABELLER if name == "srl" else STANZA
        provenance = Provenance(kind, annotator.checksum(name), str(annotator.folder))
        columns.append(Column(name, provenance, annotator.version(name)))
    job = CorpusAnnotation(open_corpus(path), record, columns, replace=replace)
    wanted = job.wanted()
    distinct = len(set().union(*wanted.values()))
    if in_place and job.is_on_record and not distinct:
        yield f"{path} already has {', '.join(annotators)} from these annotators."
        return
    annotated = cache.ensure(wanted)
    yield f"Annotated {annotated:,} distinct texts; {distinct - annotated:,} were in the cache."
    annotations = job.write(cache, path, out)
    for name in annotators:
        made = annotations[name]
        parts = [f"{made['texts']:,} texts", f"{made['kept']:,} supplied and kept", made["remark"]]
        yield f"{name}: {'; '.join(filter(None, parts))}"
    yield f"Wrote {out}. Its card is {out / 'README.md'}"
