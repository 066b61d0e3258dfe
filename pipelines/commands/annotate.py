"""The command that adds tags, trees and roles."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from pipelines.commands.options import Encoding, StanzaFolder, WorkerCount, column_option, names
from pipelines.steps import Step


def annotate(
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
        str | None, column_option("The texts of a file.  [default: text]")
    ] = None,
    encoding: Encoding = "utf-8",
    workers: WorkerCount = None,
) -> Step:
    """Add tags, lemmas, entities, parses and semantic roles."""
    from pipelines.steps.annotate import Annotate

    return Annotate(
        data, names(columns), text, out, stanza, labeller, replace, text_column, encoding, workers
    )
