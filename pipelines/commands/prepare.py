"""The command that makes a corpus from labelled files."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from pipelines.commands.file_flags import reads_labels
from pipelines.commands.options import (
    CorpusOut,
    SplitSeed,
    files_option,
    names,
)
from pipelines.steps import Step
from rlnli.errors import InputError

if TYPE_CHECKING:
    from rlnli.data.rows.options import ReadOptions


@reads_labels("train", "dev", "test", "unlabelled", "exclude")
def prepare(
    options: "ReadOptions",
    out: CorpusOut,
    name: Annotated[
        str | None, Argument(metavar="[NAME]", help="snli, mnli, up-ewt or hf:OWNER/NAME[:CONFIG].")
    ] = None,
    train: Annotated[
        list[Path] | None, files_option("Training rows; beside hf:, a split's name.")
    ] = None,
    dev: Annotated[list[Path] | None, files_option("Rows to choose the weights on.")] = None,
    test: Annotated[list[Path] | None, files_option("Rows for the final score.")] = None,
    task: Annotated[
        Literal["nli", "paraphrase", "ranking", "span", "srl"],
        Option(
            help="nli: one label per pair, from any set. paraphrase: whether two texts mean the "
            "same. ranking: whether a candidate answers a question. span: questions whose "
            "answers lie in a passage. srl: sentences with roles."
        ),
    ] = "nli",
    split: Annotated[
        str | None, Option(metavar="80/10/10", help="Divide --train into train, dev and test.")
    ] = None,
    seed: SplitSeed = 0,
    exclude: Annotated[
        list[Path] | None, files_option("Drop the pairs that this file holds.")
    ] = None,
    labels: Annotated[
        str, Option(metavar="A,B,...", help="The label set and its order, instead of inferring it.")
    ] = "",
    unlabelled: Annotated[
        list[Path] | None, files_option("More pairs for train, which 'rlnli teach' will label.")
    ] = None,
) -> Step:
    """Turn CSV, TSV, Excel, JSON, Parquet or CoNLL files, or a named corpus, into a corpus."""
    from pipelines.sources.downloads import ROLE_CORPORA
    from pipelines.steps.prepare import Prepare
    from pipelines.steps.prepare_roles import PrepareRoles
    from pipelines.steps.prepare_spans import PrepareSpans

    files = {"train": train or [], "dev": dev or [], "test": test or []}
    if task == "srl" or name in ROLE_CORPORA:
        if options.names_columns_or_labels or any((labels, exclude, unlabelled)):
            raise InputError("Role files take no --exclude, and no flag for columns or labels.")
        if task not in ("nli", "srl"):
            raise InputError(f"{name} holds sentences with roles, so --task {task} does not apply.")
        return PrepareRoles(out, name, files, options, split, seed)

    if task == "span":
        if labels or exclude or unlabelled:
            raise InputError("--task span takes no --labels, --exclude or --unlabelled.")
        return PrepareSpans(out, name, files, options, split, seed)
    options = replace(options, task=task)
    return Prepare(
        out, name, files, options, split, seed, exclude or [], names(labels), unlabelled or []
    )
