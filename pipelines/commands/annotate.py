"""``rlnli annotate``: tags, trees and roles for a corpus, or for texts alone."""

import os
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from pipelines.flags.base import SharesWork, resumable
from pipelines.flags.reading import Id, ReadsFiles
from pipelines.flags.shared import StanzaFolder, WorkerCount, names
from rlnli.errors import InputError, suggest
from rlnli.support.launcher import Crew

if TYPE_CHECKING:
    from annotators.cache import AnnotationCache


@dataclass(kw_only=True)
class Annotate(ReadsFiles, SharesWork):
    """Add tags, lemmas, entities, parses and semantic roles."""

    data: Annotated[
        Path | None,
        Argument(metavar="[CORPUS_OR_FILE]", help="A corpus, a text a line, or JSON Lines."),
    ] = None
    columns: Annotated[
        str, Option("--with", metavar="A,B,...", help="Any of pos, lemma, ner, dep, tree and srl.")
    ]
    text: Annotated[str | None, Option(metavar="TEXT", help="One text, instead of a file.")] = None
    out: Annotated[
        Path | None,
        Option(metavar="PATH", help="Write here.  [default: a corpus in place, texts to stdout]"),
    ] = None
    stanza: StanzaFolder = None
    labeller: Annotated[
        Path | None, Option(metavar="RUN", help="A run of srl.  [default: $RLNLI_LABELLER]")
    ] = None
    replace: Annotated[
        bool, Option("--replace", help="Also replace the tags and parses that came with the data.")
    ] = False
    text_column: Annotated[
        str | None,
        Option("--text-column", "--text-a", metavar="COLUMN", help="The texts.  [default: text]"),
    ] = None
    id: Id = None
    workers: WorkerCount = None

    @property
    def reading(self) -> dict[str, Any]:
        """--text is a text here, and no column."""
        return {key: value for key, value in super().reading.items() if key != "text"}

    def reads(self) -> Iterator[str | Path]:
        from annotators.stanza_models.annotator import StanzaAnnotator

        yield from super().reads()
        named = set(names(self.columns.lower()))
        if "srl" in named and not self.labeller and (usual := os.environ.get("RLNLI_LABELLER")):
            yield usual
        if named - {"srl"} and not self.stanza:
            yield StanzaAnnotator().folder

    def check_inputs(self) -> None:
        from annotators.cache import VersionedAnnotator
        from annotators.roles import RoleAnnotator
        from annotators.stanza_models.annotator import StanzaAnnotator
        from rlnli.data.records import ANNOTATIONS

        if (self.data is None) == (self.text is None):
            raise InputError("Give a corpus or a file, or else --text.")
        named = names(self.columns.lower()) or [""]
        for name in named:
            if name not in ANNOTATIONS:
                raise InputError(
                    f"--with: unknown annotation '{name}'. {suggest(name, ANNOTATIONS)}"
                )
        stanza, roles = StanzaAnnotator(self.stanza), RoleAnnotator(self.labeller)
        self._annotators: dict[str, VersionedAnnotator] = {
            name: roles if name == "srl" else stanza for name in ANNOTATIONS if name in named
        }
        for name, annotator in self._annotators.items():
            folder = self.labeller if name == "srl" else self.stanza
            if folder is None or folder.exists():  # Else an earlier step may be about to make it.
                annotator.checksum(name)

    def lead(self, crew: Crew | None) -> Iterator[str]:
        from annotators.cache import open_cache
        from annotators.workers import Workers
        from pipelines.annotating.corpus import CorpusAnnotation
        from rlnli.corpus.rewriting import alone_with
        from rlnli.support.cache import cache_folder
        from rlnli.support.outputs import new_file
        from rlnli.support.scratch import standing_folder

        with (
            closing(Workers(self.workers, with_models=True, crew=crew)) as workers,
            open_cache(cache_folder() / "annotations.sqlite", self._annotators, workers) as cache,
        ):
            if self.data and standing_folder(self.data).is_dir():
                if self.text_column or self.id:
                    raise InputError(
                        f"{self.data} is a corpus, so --text-column and --id do not apply."
                    )
                out = self.out or self.data
                with alone_with(out), resumable():
                    job = CorpusAnnotation(self.data, self._annotators, replace=self.replace)
                    yield from job.write(out, cache)
            elif self.out is None:
                yield from self._lines(cache)
            else:
                with new_file(self.out) as path, path.open("w", encoding="utf-8") as file:
                    file.writelines(f"{line}\n" for line in self._lines(cache))
                yield f"Wrote {self.out}."

    def _lines(self, cache: "AnnotationCache") -> Iterator[str]:
        from pipelines.annotating.texts import annotated_lines
        from pipelines.readers.tables.texts import single_texts
        from rlnli.data.rows.columns import ColumnChoices
        from rlnli.data.rows.texts import single_record
        from rlnli.support.files import require_file

        columns = list(self._annotators)
        if self.data is None:
            chunk = [single_record("1", self.text or "", "--text")]
            return annotated_lines([chunk], columns, cache, quietly=True)
        require_file(self.data)
        options = replace(self.options, columns=ColumnChoices(self.text_column, id=self.id))
        return annotated_lines(single_texts(self.data, options), columns, cache, quietly=False)
