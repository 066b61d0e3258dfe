"""The command that makes a corpus from prose."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from pipelines.commands.file_flags import reads_texts
from pipelines.commands.options import (
    CorpusOut,
    SplitSeed,
    StanzaFolder,
    WorkerCount,
    column_option,
    files_option,
    names,
)
from pipelines.steps import Step

if TYPE_CHECKING:
    from rlnli.data.rows.options import ReadOptions


def _marker_file(given: str) -> Path | None:
    """A mistyped path is reported as one. A long list is too long a name for ``Path.is_file``."""
    is_path = "/" in given or ("," not in given and "." in given) or os.path.isfile(given)  # noqa: PTH113
    return Path(given).expanduser() if is_path else None


@reads_texts("prose", "markers", "exclude")
def mine(
    options: "ReadOptions",
    prose: Annotated[
        list[str],
        Argument(
            metavar="FILE_OR_FOLDER...",
            help="Prose with a document a file, CoNLL-U files, or hf:OWNER/NAME[:CONFIG].",
        ),
    ],
    out: CorpusOut,
    markers: Annotated[
        str,
        Option(
            metavar="A,B,...|FILE",
            help="The markers, or a file with one a line.  [default: DMAN's eight]",
        ),
    ] = "",
    parser: Annotated[
        bool, Option("--parser", help="Cut prose by dependency trees: more pairs, far slower.")
    ] = False,
    stanza: StanzaFolder = None,
    split: Annotated[
        str, Option(metavar="SHARES", help="Shares of documents in train, dev and test.")
    ] = "90/5/5",
    seed: SplitSeed = 0,
    exclude: Annotated[
        list[Path] | None,
        files_option("Drop texts of this file of pairs, or of a corpus's dev and test."),
    ] = None,
    max_per_marker: Annotated[
        int | None, Option(min=1, help="Keep at most this many training pairs of a marker.")
    ] = None,
    max_documents: Annotated[int | None, Option(min=1, help="Read only this many.")] = None,
    workers: WorkerCount = None,
    text_column: Annotated[str, column_option("The text of an hf: corpus.")] = "text",
) -> Step:
    """Mine pairs of clauses joined by a discourse marker from prose or CoNLL-U."""
    from annotators.markers.lexicon import DMAN_MARKERS
    from pipelines.steps.mine import Mine

    return Mine(
        out=out,
        prose=prose,
        markers=_marker_file(markers) or names(markers) or DMAN_MARKERS,
        split=split,
        seed=seed,
        exclude=exclude or [],
        max_per_marker=max_per_marker,
        max_documents=max_documents,
        workers=workers,
        text_column=text_column,
        options=options,
        parser=parser,
        stanza=stanza,
    )
