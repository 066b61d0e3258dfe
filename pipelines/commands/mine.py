"""``rlnli mine``: prose or treebanks into a corpus of marker pairs."""

import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from pipelines.flags.base import SharesWork, resumable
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
from rlnli.support.launcher import Crew

logger = logging.getLogger(__name__)

_USUAL_SHARE = 0.15


def _marker_file(given: str) -> Path | None:
    """A mistyped path is reported as one. A long list is too long a name for ``Path.is_file``."""
    is_path = "/" in given or ("," not in given and "." in given) or os.path.isfile(given)  # noqa: PTH113
    return Path(given).expanduser() if is_path else None


@dataclass(kw_only=True)
class Mine(ReadsTexts, SharesWork):
    """Mine pairs of clauses joined by a discourse marker from prose or CoNLL-U."""

    files = ("prose", "markers", "exclude")

    prose: Annotated[
        Sequence[str],
        Argument(
            metavar="FILE_OR_FOLDER...",
            help="Text, WikiExtractor, JSON Lines or CoNLL-U files, or hf:OWNER/NAME[:CONFIG].",
        ),
    ]
    out: CorpusOut
    markers: Annotated[
        str,
        Option(
            metavar="A,B,...|FILE",
            help="The markers, a file with one a line, or a preset: wide, or paper (DMAN's eight).",
        ),
    ] = "wide"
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
    max_share: Annotated[
        float | None,
        Option(
            min=0.001,
            max=1,
            help=f"One marker's largest share of train.  [default: {_USUAL_SHARE} if wide, else 1]",
        ),
    ] = None
    max_documents: Annotated[int | None, Option(min=1, help="Read only this many.")] = None
    workers: WorkerCount = None
    text_column: Annotated[
        str, Option(metavar="COLUMN", help="Of JSON Lines or an hf: corpus.")
    ] = "text"

    def reads(self) -> Iterator[str | Path]:
        from annotators.stanza_models.annotator import StanzaAnnotator

        yield from super().reads()
        if self.parser and not self.stanza:
            yield StanzaAnnotator().folder

    def check_inputs(self) -> None:
        from annotators.markers.lexicon import PRESETS
        from annotators.stanza_models.annotator import StanzaAnnotator
        from pipelines.readers.marker_list import read_markers
        from pipelines.readers.prose import find_prose, is_conllu
        from rlnli.corpus.splitting import parse_shares

        given = PRESETS.get(self.markers) or _marker_file(self.markers) or names(self.markers)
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

    def lead(self, crew: Crew | None) -> Iterator[str]:
        from annotators.workers import Workers
        from pipelines.annotating.marker_corpus import Limits, MarkerCorpus, excluded_texts
        from pipelines.annotating.mining import journal_for
        from pipelines.readers.prose import describe_amount, is_conllu, read_documents
        from rlnli.support.outputs import require_vacant

        require_vacant(self.out)
        if self._parser:
            self._parser.checksum("dep")
        unwanted = set(excluded_texts(self.exclude, self.options))
        logger.info(describe_amount(self._sources, self.max_documents))
        corpus = MarkerCorpus(self._markers, self._shares, self.seed)
        encodings = self.options.encodings("prose", self.prose)
        documents = read_documents(self._sources, encodings, self.text_column)
        usual_share = _USUAL_SHARE if self.markers == "wide" else 1.0
        limits = Limits(self.max_per_marker, self.max_share or usual_share)
        has_trees = bool(self._parser) or any(map(is_conllu, self._sources))
        how = " with a dependency parser" if self._parser else ""
        origins = [f"marker pairs mined from {Path(name).name}{how}" for name in self.prose]
        workers = Workers(self.workers, with_models=self._parser is not None, crew=crew)
        with resumable(), closing(workers), journal_for(self.out) as journal:
            distinct = corpus.distinct(documents, self.max_documents)
            journal.mine(distinct, self._markers, self._parser, workers)
            kept = corpus.select(journal, unwanted, limits, has_trees=has_trees)
            lines = list(corpus.write(self.out, kept, origins, workers))
        yield from lines
