"""The command that adds tags, trees and roles."""

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from pipelines.commands.file_flags import Id, reads_files
from pipelines.commands.options import StanzaFolder, WorkerCount, names
from pipelines.steps import Step

if TYPE_CHECKING:
    from rlnli.data.rows.options import ReadOptions


@reads_files("data")
def annotate(
    options: "ReadOptions",
    columns: Annotated[
        str, Option("--with", metavar="A,B,...", help="Any of pos, lemma, ner, dep, tree and srl.")
    ],
    data: Annotated[
        Path | None,
        Argument(metavar="[CORPUS_OR_FILE]", help="A corpus, a text a line, or JSON Lines."),
    ] = None,
    text: Annotated[str | None, Option(metavar="TEXT", help="One text, instead of a file.")] = None,
    out: Annotated[
        Path | None,
        Option(metavar="PATH", help="Write here.  [default: a corpus in place, texts to stdout]"),
    ] = None,
    stanza: StanzaFolder = None,
    labeller: Annotated[
        Path | None, Option(metavar="RUN", help="A run of srl.  [default: $RLNLI_LABELLER]")
    ] = None,
    replace: Annotated[
        bool, Option("--replace", help="Also replace the tags and parses that came with the data.")
    ] = False,
    text_column: Annotated[
        str | None,
        Option("--text-column", "--text-a", metavar="COLUMN", help="The texts.  [default: text]"),
    ] = None,
    id_column: Id = None,
    workers: WorkerCount = None,
) -> Step:
    """Add tags, lemmas, entities, parses and semantic roles."""
    from pipelines.steps.annotate import Annotate
    from rlnli.data.rows.columns import ColumnChoices

    options = dataclasses.replace(options, columns=ColumnChoices(text_column, id=id_column))
    return Annotate(data, names(columns), text, out, stanza, labeller, replace, options, workers)
