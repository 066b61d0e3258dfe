"""The arguments of each command. A command returns its step unstarted, so recipes can use it too.

Steps are imported inside the commands, which keeps torch out of ``--help``.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer import Argument, Option
from typer.core import TyperCommand

from pipelines.steps import Step

if TYPE_CHECKING:
    from pipelines.readers.pairs import ReadOptions

app = typer.Typer(
    help="Train models that compare two texts, from every vote and from discourse markers.",
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


class _WithVoteColumns(TyperCommand):
    """Reads ``--votes a b c`` as ``--votes a --votes b --votes c``."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        spread: list[str] = []
        for argument in args:
            if spread[-2:-1] == ["--votes"] and not argument.startswith("-"):
                spread.append("--votes")
            spread.append(argument)
        return super().parse_args(ctx, spread)


def _column(help: str) -> Any:
    return Option(metavar="COLUMN", help=help)


def _files(help: str) -> Any:
    return Option(metavar="FILE", help=f"{help} May be repeated.")


CorpusOut = Annotated[Path, Option(metavar="CORPUS", help="The new corpus's folder.")]
RunOut = Annotated[Path, Option(metavar="RUN", help="The new run's folder.")]
Corpus = Annotated[Path, Argument(metavar="CORPUS", help="A folder made by prepare or mine.")]
Model = Annotated[Path, Argument(metavar="RUN", help="A run, or the model folder from one.")]
Assignments = Annotated[
    list[str] | None,
    Argument(metavar="[KEY=VALUE]...", help="Settings, such as vectors=FILE or model.hidden=100."),
]
Preset = Annotated[
    str | None, Option(metavar="NAME", help="'paper' for the published sizes and optimiser.")
]
ConfigFile = Annotated[Path | None, Option(metavar="FILE", help="Settings in YAML.")]
Resume = Annotated[bool, Option("--resume", help="Go on from the last checkpoint in --out.")]
TextA = Annotated[str | None, _column("The first text, or premise.")]
TextB = Annotated[str | None, _column("The second text, or hypothesis.")]
Id = Annotated[str | None, Option("--id", metavar="COLUMN", help="The row's id.")]
Label = Annotated[str | None, _column("The gold label.")]
Votes = Annotated[
    list[str] | None,
    Option(metavar="COLUMN...", help="Columns that each hold a vote, or a list of votes."),
]
LabelMap = Annotated[
    list[str] | None, Option(metavar="OLD=NEW", help="Rename a label. May be repeated.")
]
IgnoreLabel = Annotated[
    list[str] | None, Option(metavar="NAME", help="Read this label as no answer. May be repeated.")
]
Encoding = Annotated[str, Option(metavar="NAME", help="The files' encoding, such as cp1252.")]
SplitSeed = Annotated[int, Option(help="Seeds the split.")]
SplitName = Annotated[
    str | None, Option(metavar="NAME", help="The split of a corpus to read.  [default: test]")
]


def _read_options(
    encoding: str, rules: tuple[list[str] | None, list[str] | None] | None, **columns: Any
) -> "ReadOptions":
    from pipelines.readers.columns import ColumnChoices
    from pipelines.readers.labels import LabelRules
    from pipelines.readers.pairs import ReadOptions

    columns["votes"] = tuple(columns.get("votes") or ())
    label_rules = LabelRules(rules[0] or (), rules[1] or ()) if rules else None
    return ReadOptions(ColumnChoices(**columns), label_rules, encoding)


def _settings(config: Path | None, assignments: list[str] | None) -> dict[str, Any]:
    from rlnli.settings import flatten, parse_assignments, read_yaml

    return flatten(read_yaml(config) if config else {}) | parse_assignments(assignments or ())


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


@app.command(cls=_WithVoteColumns)
def prepare(
    out: CorpusOut,
    name: Annotated[
        str | None, Argument(metavar="[NAME]", help="snli, mnli or hf:OWNER/NAME[:CONFIG].")
    ] = None,
    train: Annotated[list[Path] | None, _files("Training rows.")] = None,
    dev: Annotated[list[Path] | None, _files("Rows to choose the weights on.")] = None,
    test: Annotated[list[Path] | None, _files("Rows for the final score.")] = None,
    task: Annotated[Literal["nli"], Option(help="nli: one label per pair, from any set.")] = "nli",
    split: Annotated[
        str | None, Option(metavar="80/10/10", help="Divide --train into train, dev and test.")
    ] = None,
    group_by: Annotated[str | None, _column("Rows that share this stay in one split.")] = None,
    seed: SplitSeed = 0,
    exclude: Annotated[list[Path] | None, _files("Drop the pairs that this file holds.")] = None,
    text_a: TextA = None,
    text_b: TextB = None,
    id_column: Id = None,
    label: Label = None,
    votes: Votes = None,
    labels: Annotated[
        str, Option(metavar="A,B,...", help="The label set and its order, instead of inferring it.")
    ] = "",
    label_map: LabelMap = None,
    ignore_label: IgnoreLabel = None,
    encoding: Encoding = "utf-8",
) -> Step:
    """Turn CSV, TSV, JSON Lines or Parquet files, or a named corpus, into a corpus."""
    from pipelines.steps.prepare import Prepare

    options = _read_options(
        encoding,
        (label_map, ignore_label),
        text_a=text_a,
        text_b=text_b,
        id=id_column,
        label=label,
        votes=votes,
        group_by=group_by,
    )
    files = {"train": train or [], "dev": dev or [], "test": test or []}
    return Prepare(out, name, files, options, split, seed, exclude or [], _names(labels))


@app.command()
def mine(
    prose: Annotated[
        list[str],
        Argument(metavar="FILE_OR_FOLDER...", help="A document a file, or hf:OWNER/NAME[:CONFIG]."),
    ],
    out: CorpusOut,
    markers: Annotated[
        str, Option(metavar="A,B,...", help="The markers to mine.  [default: DMAN's eight]")
    ] = "",
    split: Annotated[
        str, Option(metavar="SHARES", help="Shares of documents in train, dev and test.")
    ] = "90/5/5",
    seed: SplitSeed = 0,
    exclude: Annotated[
        list[Path] | None,
        _files("Drop texts of this file of pairs, or of a corpus's dev and test."),
    ] = None,
    max_per_marker: Annotated[
        int | None, Option(min=1, help="Keep at most this many training pairs of a marker.")
    ] = None,
    max_documents: Annotated[int | None, Option(min=1, help="Read only this many.")] = None,
    workers: Annotated[int | None, Option(min=1, help="Processes.  [default: all cores]")] = None,
    text_column: Annotated[str, _column("The text of an hf: corpus.")] = "text",
    encoding: Encoding = "utf-8",
) -> Step:
    """Mine pairs of clauses joined by a discourse marker from plain prose."""
    from annotators.markers.rules import DMAN_MARKERS
    from pipelines.steps.mine import Mine

    return Mine(
        out=out,
        prose=prose,
        markers=_names(markers) or DMAN_MARKERS,
        split=split,
        seed=seed,
        exclude=exclude or [],
        max_per_marker=max_per_marker,
        max_documents=max_documents,
        workers=workers,
        text_column=text_column,
        encoding=encoding,
    )


@app.command()
def pretrain(
    corpus: Corpus,
    out: RunOut,
    settings: Assignments = None,
    preset: Preset = None,
    config: ConfigFile = None,
    resume: Resume = False,
) -> Step:
    """Train a sentence encoder to predict mined markers."""
    from pipelines.steps.train import Train

    return Train(out, corpus, "marker", _settings(config, settings), None, preset, resume)


@app.command()
def train(
    corpus: Corpus,
    model: Annotated[str, Option(metavar="NAME", help="dman or esim.")],
    out: RunOut,
    settings: Assignments = None,
    encoder: Annotated[Path | None, Option(metavar="RUN", help="A run of pretrain.")] = None,
    preset: Preset = None,
    config: ConfigFile = None,
    resume: Resume = False,
) -> Step:
    """Train a matcher on a corpus."""
    from pipelines.steps.train import Train

    return Train(out, corpus, model, _settings(config, settings), encoder, preset, resume)


@app.command(cls=_WithVoteColumns)
def evaluate(
    model: Model,
    data: Annotated[Path, Argument(metavar="FILE_OR_CORPUS", help="Labelled pairs.")],
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
    split: SplitName = None,
    text_a: TextA = None,
    text_b: TextB = None,
    label: Label = None,
    votes: Votes = None,
    label_map: LabelMap = None,
    ignore_label: IgnoreLabel = None,
    encoding: Encoding = "utf-8",
) -> Step:
    """Score a model against gold labels and votes."""
    from pipelines.steps.evaluate import Evaluate

    options = _read_options(
        encoding, (label_map, ignore_label), text_a=text_a, text_b=text_b, label=label, votes=votes
    )
    return Evaluate(model, data, options, split, as_json)


@app.command()
def predict(
    model: Model,
    data: Annotated[Path | None, Argument(metavar="[FILE_OR_CORPUS]", help="Pairs.")] = None,
    premise: Annotated[str | None, Option(metavar="TEXT", help="One pair's first text.")] = None,
    hypothesis: Annotated[str | None, Option(metavar="TEXT", help="Its second text.")] = None,
    split: SplitName = None,
    text_a: TextA = None,
    text_b: TextB = None,
    id_column: Id = None,
    encoding: Encoding = "utf-8",
) -> Step:
    """Print each pair's label and probabilities as JSON Lines, in order."""
    from pipelines.steps.predict import Predict

    options = _read_options(encoding, None, text_a=text_a, text_b=text_b, id=id_column)
    return Predict(model, data, options, split, premise, hypothesis)
