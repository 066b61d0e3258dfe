"""The arguments that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option
from typer.core import TyperCommand

if TYPE_CHECKING:
    from pipelines.readers.pairs import ReadOptions


class WithVoteColumns(TyperCommand):
    """Reads ``--votes a b c`` as ``--votes a --votes b --votes c``."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        spread: list[str] = []
        for argument in args:
            if spread[-2:-1] == ["--votes"] and not argument.startswith("-"):
                spread.append("--votes")
            spread.append(argument)
        return super().parse_args(ctx, spread)


def column_option(help: str) -> Any:
    return Option(metavar="COLUMN", help=help)


def files_option(help: str) -> Any:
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
TextA = Annotated[str | None, column_option("The first text, or premise.")]
TextB = Annotated[str | None, column_option("The second text, or hypothesis.")]
Id = Annotated[str | None, Option("--id", metavar="COLUMN", help="The row's id.")]
Label = Annotated[str | None, column_option("The gold label.")]
Votes = Annotated[
    list[str] | None,
    Option(metavar="COLUMN...", help="Columns that each hold a vote, a list, a count or a share."),
]
Annotator = Annotated[
    str | None, column_option("Who cast the vote, in a file with a row per vote.")
]
VoteCount = Annotated[
    str | None, Option(metavar="N|COLUMN", help="How many votes a row's shares stand for.")
]
Sheet = Annotated[str | None, Option(metavar="NAME", help="The sheet to read of a workbook.")]
LabelMap = Annotated[
    list[str] | None, Option(metavar="OLD=NEW", help="Rename a label. May be repeated.")
]
IgnoreLabel = Annotated[
    list[str] | None, Option(metavar="NAME", help="Read this label as no answer. May be repeated.")
]
Encoding = Annotated[str, Option(metavar="NAME", help="The files' encoding, such as cp1252.")]
StanzaFolder = Annotated[
    Path | None,
    Option(metavar="FOLDER", help="Stanza models.  [default: $RLNLI_STANZA, or stanza's own]"),
]
MovedStanza = Annotated[
    Path | None,
    Option(metavar="FOLDER", help="The stanza models that the model reads from, if they moved."),
]
WorkerCount = Annotated[
    int | None, Option(min=1, help="Processes.  [default: one a core; with models, at most 8]")
]
SplitSeed = Annotated[int, Option(help="Seeds the split.")]
DevSplit = Annotated[
    str | None, Option(metavar="NAME", help="The split of a corpus to read.  [default: dev]")
]
SplitName = Annotated[
    str | None, Option(metavar="NAME", help="The split of a corpus to read.  [default: test]")
]


def read_options(
    encoding: str,
    rules: tuple[list[str] | None, list[str] | None] | None,
    sheet: str | None,
    **columns: Any,
) -> "ReadOptions":
    from pipelines.readers.columns import ColumnChoices
    from pipelines.readers.labels import LabelRules
    from pipelines.readers.pairs import ReadOptions

    columns["votes"] = tuple(columns.get("votes") or ())
    label_rules = LabelRules(rules[0] or (), rules[1] or ()) if rules else None
    return ReadOptions(ColumnChoices(**columns), label_rules, encoding, sheet=sheet)


def read_settings(config: Path | None, assignments: list[str] | None) -> dict[str, Any]:
    from rlnli.settings import flatten, parse_assignments, read_yaml

    return flatten(read_yaml(config) if config else {}) | parse_assignments(assignments or ())


def names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]
