"""``rlnli annotate``: tags, trees and roles for a corpus, or for texts alone."""

import json
import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from annotators.cache import AnnotationCache, VersionedAnnotator, open_cache
from annotators.recorded import LABELLER, STANZA
from annotators.roles import RoleAnnotator
from annotators.stanza_models.annotator import MAX_PARSED_TOKENS, StanzaAnnotator
from annotators.workers import Workers
from pipelines.corpus_annotation import Column, CorpusAnnotation
from pipelines.readers.tables.texts import single_record, single_texts
from rlnli.corpus.rewriting import alone_with
from rlnli.corpus.storage import corpus_record, open_corpus
from rlnli.data.records import ANNOTATIONS
from rlnli.data.rows.options import ReadOptions
from rlnli.data.tagging import Provenance
from rlnli.errors import InputError, suggest
from rlnli.support.cache import cache_folder
from rlnli.support.files import require_file
from rlnli.support.outputs import new_file, require_vacant
from rlnli.support.progress import progress_bar
from rlnli.support.scratch import standing_folder

logger = logging.getLogger(__name__)


@dataclass
class Annotate:
    data: Path | None
    columns: Sequence[str]
    text: str | None = None
    out: Path | None = None
    stanza: Path | None = None
    labeller: Path | None = None
    replace: bool = False
    options: ReadOptions = field(default_factory=ReadOptions)
    workers: int | None = None

    @cached_property
    def _annotators(self) -> dict[str, VersionedAnnotator]:
        stanza, roles = StanzaAnnotator(self.stanza), RoleAnnotator(self.labeller)
        return {column: roles if column == "srl" else stanza for column in self.columns}

    def check(self) -> None:
        if (self.data is None) == (self.text is None):
            raise InputError("Give a corpus or a file, or else --text.")
        named = [column.lower() for column in self.columns] or [""]
        for column in set(named) - set(ANNOTATIONS):
            raise InputError(
                f"--with: unknown annotation '{column}'. {suggest(column, ANNOTATIONS)}"
            )
        self.columns = [column for column in ANNOTATIONS if column in named]
        for column, annotator in self._annotators.items():
            folder = self.labeller if column == "srl" else self.stanza
            if folder is None or folder.exists():  # Else an earlier step may be about to make it.
                annotator.checksum(column)

    def run(self) -> Iterator[str]:
        with (
            closing(Workers(self.workers, with_models=True)) as workers,
            open_cache(cache_folder() / "annotations.sqlite", self._annotators, workers) as cache,
        ):
            if self.data and standing_folder(self.data).is_dir():
                with alone_with(self.out or self.data):
                    yield from self._annotate_corpus(self.data, cache)
            elif self.out is None:
                yield from self._annotate_texts(cache)
            else:
                with new_file(self.out) as path, path.open("w", encoding="utf-8") as file:
                    file.writelines(f"{line}\n" for line in self._annotate_texts(cache))
                yield f"Wrote {self.out}."

    def _annotate_corpus(self, path: Path, cache: AnnotationCache) -> Iterator[str]:
        record, out = corpus_record(path), self.out or path
        if "labels" not in record:
            raise InputError(
                f"{path} is for --task {record['task']}. annotate takes a corpus of pairs."
            )
        if self.options.names_columns_or_labels:
            raise InputError(f"{path} is a corpus, so --text-column and --id do not apply.")
        in_place = out.resolve() == path.resolve()
        if not in_place:
            require_vacant(out)
        columns = [
            Column(
                name,
                Provenance(
                    LABELLER if name == "srl" else STANZA, own.checksum(name), str(own.folder)
                ),
                own.version(name),
            )
            for name, own in self._annotators.items()
        ]
        job = CorpusAnnotation(open_corpus(path), record, columns, replace=self.replace)
        wanted = job.wanted()
        distinct = len(set().union(*wanted.values()))
        if in_place and job.is_on_record and not distinct:
            yield f"{path} already has {', '.join(self.columns)} from these annotators."
            return
        try:
            annotated = cache.ensure(wanted)
        except KeyboardInterrupt as stop:
            raise KeyboardInterrupt("Run the same command again to go on.") from stop
        yield f"Annotated {annotated:,} distinct texts; {distinct - annotated:,} were in the cache."
        annotations = job.write(cache, path, out)
        for name in self.columns:
            own = annotations[name]
            parts = [f"{own['texts']:,} texts", f"{own['kept']:,} supplied and kept", own["remark"]]
            yield f"{name}: {'; '.join(filter(None, parts))}"
        yield f"Wrote {out}. Its card is {out / 'README.md'}"

    def _annotate_texts(self, cache: AnnotationCache) -> Iterator[str]:
        chunks: Iterable[list[dict[str, Any]]]
        if self.data:
            require_file(self.data)
            chunks = single_texts(self.data, self.options)
        else:
            chunks = [[single_record("1", self.text or "", "--text")]]
        long_texts = 0
        with progress_bar("Annotating", "text", hidden=self.data is None) as bar:
            for chunk in chunks:
                texts = dict.fromkeys(record["tokens"] for record in chunk)
                cache.ensure(dict.fromkeys(self.columns, texts), quietly=True)
                for record in chunk:
                    long_texts += len(record["tokens"]) > MAX_PARSED_TOKENS
                    found = {name: cache.get(name, record["tokens"]) for name in self.columns}
                    yield json.dumps(record | found)
                bar.update(len(chunk))
        if long_texts and self.columns != ["srl"]:
            logger.warning(
                "%d texts of over %d tokens got tags in windows, and fallback trees.",
                long_texts,
                MAX_PARSED_TOKENS,
            )
