"""Adding annotation columns to a corpus, in place or as a copy."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from itertools import product
from pathlib import Path
from typing import Any

from annotators.cache import AnnotationCache, Text, VersionedAnnotator
from annotators.recorded import LABELLER, STANZA
from annotators.stanza_models.annotator import MAX_PARSED_TOKENS
from rlnli.corpus.rewriting import Row, rewrite_corpus, rows_of
from rlnli.corpus.storage import corpus_record, open_corpus
from rlnli.data.records import ANNOTATIONS, SUPPLIED, annotated_features, schema_of
from rlnli.data.tagging import Provenance
from rlnli.errors import InputError
from rlnli.support.outputs import require_vacant
from rlnli.tasks import task_named


def _supplied(row: Row) -> list[str]:
    """Name a row's cells that came with the data. Before any annotating, that is all it has."""
    if SUPPLIED in row:
        return row[SUPPLIED]
    cells = (cell for name in ANNOTATIONS for cell in schema_of(row).named(name))
    return [cell for cell in cells if row.get(cell) is not None]


def _figures(column: str, counts: Counter[str]) -> dict[str, Any]:
    remark = ""
    if counts["notable"] and column == "srl":
        remark = f"{counts['notable'] / counts['texts']:.1%} have no predicate"
    elif counts["notable"]:
        way = "the fallback tree" if column in ("dep", "tree") else "tags in windows"
        remark = f"{counts['notable']:,} over {MAX_PARSED_TOKENS} tokens got {way}"
    return {"texts": counts["texts"], "kept": counts["kept"], "remark": remark}


class CorpusAnnotation:
    """Adds a column for each of the ``annotators``."""

    def __init__(
        self, path: Path, annotators: Mapping[str, VersionedAnnotator], *, replace: bool
    ) -> None:
        record = corpus_record(path)
        if not record.labels:
            raise InputError(
                f"{path} is for --task {record.task}. annotate takes a corpus of pairs or texts."
            )
        self._path, self._corpus, self._replace = path, open_corpus(path), replace
        self._suffixes = task_named(record.task).corpus.schema.suffixes
        self._earlier: dict[str, Any] = record.model_dump()["annotations"]
        self._counts = {column: Counter[str]() for column in annotators}
        self._makers = {}  # What the corpus will record of each column's annotator.
        for column, annotator in annotators.items():
            kind = LABELLER if column == "srl" else STANZA
            provenance = Provenance(kind, annotator.checksum(column), str(annotator.folder))
            self._makers[column] = asdict(provenance) | {"version": annotator.version(column)}

    def _stays(self, row: Row, column: str, suffix: str) -> bool:
        cell = column + suffix
        if cell in _supplied(row):
            return not self._replace
        is_current = self._earlier.get(column, {}).get("version") == self._makers[column]["version"]
        return is_current and row.get(cell) is not None

    def _wanted(self) -> dict[str, dict[Text, None]]:
        """Return, by column, the distinct texts that need a value."""
        wanted: dict[str, dict[Text, None]] = {column: {} for column in self._makers}
        known: dict[Text, Text] = {}  # The columns share one copy of each text.
        names = [name + suffix for name in ("tokens", *wanted) for suffix in self._suffixes]
        for _, row in rows_of(self._corpus, [*names, SUPPLIED]):
            for suffix, column in product(self._suffixes, wanted):
                if not self._stays(row, column, suffix):
                    text = tuple(row[f"tokens{suffix}"])
                    wanted[column][known.setdefault(text, text)] = None
        return wanted

    def _annotated(self, cache: AnnotationCache) -> Iterator[tuple[str, Row]]:
        for split, row in rows_of(self._corpus):
            row[SUPPLIED] = supplied = _supplied(row)
            for column, suffix in product(self._makers, self._suffixes):
                cell, tokens = column + suffix, row[f"tokens{suffix}"]
                if not self._stays(row, column, suffix):
                    row[cell] = cache.get(column, tokens)
                    supplied[:] = [name for name in supplied if name != cell]
                is_notable = not row[cell] if column == "srl" else len(tokens) > MAX_PARSED_TOKENS
                self._counts[column]["kept" if cell in supplied else "texts"] += 1
                self._counts[column]["notable"] += is_notable and cell not in supplied
            yield split, row

    def _additions(self) -> dict[str, Any]:
        made = {name: self._makers[name] | _figures(name, n) for name, n in self._counts.items()}
        return {"annotations": self._earlier | made}

    def write(self, out: Path, cache: AnnotationCache) -> Iterator[str]:
        """Write the corpus with its new columns, and yield the lines of a report."""
        path, corpus = self._path, self._corpus
        in_place = out.resolve() == path.resolve()
        if not in_place:
            require_vacant(out)
        wanted = self._wanted()
        distinct = len(set().union(*wanted.values()))
        is_on_record = all(
            maker.items() <= self._earlier.get(column, {}).items()
            for column, maker in self._makers.items()
        )
        if in_place and is_on_record and not distinct:
            yield f"{path} already has {', '.join(wanted)} from these annotators."
            return
        annotated = cache.ensure(wanted)
        yield f"Annotated {annotated:,} distinct texts; {distinct - annotated:,} were in the cache."
        features = annotated_features(next(iter(corpus.values())).features, wanted)
        rows, side = self._annotated(cache), task_named(corpus.task).corpus
        rewrite_corpus(corpus, out, side, features, rows, self._additions)
        for column, counts in self._counts.items():
            texts, kept, remark = _figures(column, counts).values()
            parts = [f"{texts:,} texts", f"{kept:,} supplied and kept", remark]
            yield f"{column}: {'; '.join(filter(None, parts))}"
        yield f"Wrote {out}. Its card is {out / 'README.md'}"
