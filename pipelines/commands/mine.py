"""``rlnli mine``: prose or treebanks into a corpus of marker pairs."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from pipelines.flags.reading import ReadsTexts
from pipelines.flags.shared import (
    CorpusOut,
    SplitSeed,
    StanzaFolder,
    WorkerCount,
    files_option,
    names,
)
from rlnli.errors import InputError


def _marker_file(given: str) -> Path | None:
    """A mistyped path is reported as one. A long list is too long a name for ``Path.is_file``."""
    is_path = "/" in given or ("," not in given and "." in given) or os.path.isfile(given)  # noqa: PTH113
    return Path(given).expanduser() if is_path else None


@dataclass(kw_only=True)
class Mine(ReadsTexts):
    """Mine pairs of clauses joined by a discourse marker from prose or CoNLL-U."""

    files = ("prose", "markers", "exclude")

    prose: Annotated[
        Sequence[str],
        Argument(
            metavar="FILE_OR_FOLDER...",
            help="Prose with a document a file, CoNLL-U files, or hf:OWNER/NAME[:CONFIG].",
        ),
    ]
    out: CorpusOut
    markers: Annotated[
        str,
        Option(
            metavar="A,B,...|FILE",
            help="The markers, or a file with one a line.  [default: DMAN's eight]",
        ),
    ] = ""
    parser: Annotated[
        bool, Option("--parser", help="Cut prose by dependency trees: more pairs, far slower.")
    ] = False
    stanza: StanzaFolder = None
    split: Annotated[
        str, Option(metavar="SHARES", help="Shares of documents in train, dev and test.")
    ] = "90/5/5"
    seed: SplitSeed = 0
    exclude: Annotated[
        Sequence[Path],
        files_option("Drop texts of this file of pairs, or of a corpus's dev and test."),
    ] = ()
    max_per_marker: Annotated[
        int | None, Option(min=1, help="Keep at most this many training pairs of a marker.")
    ] = None
    max_documents: Annotated[int | None, Option(min=1, help="Read only this many.")] = None
    workers: WorkerCount = None
    text_column: Annotated[str, Option(metavar="COLUMN", help="Of an hf: corpus.")] = "text"

    def reads(self) -> Iterator[str | Path]:
        from annotators.stanza_models.annotator import StanzaAnnotator

        yield from super().reads()
        if self.parser and not self.stanza:
            yield StanzaAnnotator().folder

    def check(self) -> None:
        from annotators.markers.lexicon import DMAN_MARKERS
        from annotators.stanza_models.annotator import StanzaAnnotator
        from pipelines.readers.marker_list import read_markers
        from pipelines.readers.prose import find_prose, is_conllu
        from rlnli.corpus.splitting import parse_shares

        given = _marker_file(self.markers) or names(self.markers) or DMAN_MARKERS
        self._markers = read_markers(given, self.options.of("markers").encoding)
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
        from pipelines.annotating.marker_corpus import MarkerCorpus, excluded_texts
        from pipelines.annotating.mining import mine_documents
        from pipelines.readers.prose import is_conllu, read_documents
        from rlnli.support.outputs import require_vacant

        require_vacant(self.out)
        if self._parser:
            self._parser.checksum("dep")
        corpus = MarkerCorpus(self._markers, self._shares, self.seed)
        encodings = self.options.encodings("prose", self.prose)
        documents = read_documents(self._sources, encodings, self.text_column)
        one_each = all(isinstance(file, Path) and not is_conllu(file) for file in self._sources)
        limits = [self.max_documents, len(self._sources) if one_each else None]
        distinct = corpus.distinct(documents, min(filter(None, limits), default=None))
        records = corpus.select(
            mine_documents(distinct, self._markers, self._parser, self.workers),
            excluded_texts(self.exclude, self.options),
            self.max_per_marker,
            has_trees=bool(self._parser) or any(map(is_conllu, self._sources)),
        )
        how = " with a dependency parser" if self._parser else ""
        sources = [f"marker pairs mined from {Path(name).name}{how}" for name in self.prose]
        yield from corpus.write(self.out, records, sources)
