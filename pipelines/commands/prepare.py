"""The command that makes a corpus from labelled files."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from pipelines.commands.options import (
    Annotator,
    CorpusOut,
    Encoding,
    Id,
    IgnoreLabel,
    Label,
    LabelMap,
    Sheet,
    SplitSeed,
    TextA,
    TextB,
    VoteCount,
    Votes,
    column_option,
    files_option,
    names,
    read_options,
)
from pipelines.steps import Step
from rlnli.errors import InputError


def prepare(
    out: CorpusOut,
    name: Annotated[
        str | None, Argument(metavar="[NAME]", help="snli, mnli, up-ewt or hf:OWNER/NAME[:CONFIG].")
    ] = None,
    train: Annotated[list[Path] | None, files_option("Training rows.")] = None,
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
    group_by: Annotated[
        str | None, column_option("Rows that share this stay in one split.")
    ] = None,
    seed: SplitSeed = 0,
    exclude: Annotated[
        list[Path] | None, files_option("Drop the pairs that this file holds.")
    ] = None,
    text_a: TextA = None,
    text_b: TextB = None,
    id_column: Id = None,
    label: Label = None,
    votes: Votes = None,
    annotator: Annotator = None,
    vote_count: VoteCount = None,
    labels: Annotated[
        str, Option(metavar="A,B,...", help="The label set and its order, instead of inferring it.")
    ] = "",
    label_map: LabelMap = None,
    ignore_label: IgnoreLabel = None,
    encoding: Encoding = "utf-8",
    sheet: Sheet = None,
    unlabelled: Annotated[
        list[Path] | None, files_option("More pairs for train, which 'rlnli teach' will label.")
    ] = None,
) -> Step:
    """Turn CSV, TSV, Excel, JSON, Parquet or CoNLL files, or a named corpus, into a corpus."""
    from pipelines.downloads import ROLE_CORPORA
    from pipelines.steps.prepare import Prepare
    from pipelines.steps.prepare_roles import PrepareRoles
    from pipelines.steps.prepare_spans import PrepareSpans

    files = {"train": train or [], "dev": dev or [], "test": test or []}
    if task == "srl" or name in ROLE_CORPORA:
        columns = (text_a, text_b, id_column, label, votes, group_by, annotator, vote_count, sheet)
        if any((*columns, labels, label_map, ignore_label, exclude, unlabelled)):
            raise InputError("Role files take no --exclude, and no flag for columns or labels.")
        if task not in ("nli", "srl"):
            raise InputError(f"{name} holds sentences with roles, so --task {task} does not apply.")
        return PrepareRoles(out, name, files, encoding, split, seed)

    options = read_options(
        encoding,
        (label_map, ignore_label),
        sheet,
        annotator=annotator,
        vote_count=vote_count,
        text_a=text_a,
        text_b=text_b,
        id=id_column,
        label=label,
        votes=votes,
        group_by=group_by,
    )
    if task == "span":
        if labels or exclude or unlabelled:
            raise InputError("--task span takes no --labels, --exclude or --unlabelled.")
        return PrepareSpans(out, name, files, options, split, seed)
    options = replace(options, task=task)
    return Prepare(
        out, name, files, options, split, seed, exclude or [], names(labels), unlabelled or []
    )
