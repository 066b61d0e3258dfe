"""The flags that say how to read a file of pairs, which every command that reads one has."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option
from typer.core import TyperCommand

from pipelines.commands.options import Encoding, column_option
from pipelines.steps import Step

if TYPE_CHECKING:
    from pipelines.readers.options import ReadOptions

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
GroupBy = Annotated[
    str | None, column_option("Rows that share this stay in one split, and in one question.")
]
Command = Callable[..., Step]


class WithVoteColumns(TyperCommand):
    """Reads ``--votes a b c`` as ``--votes a --votes b --votes c``."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        spread: list[str] = []
        for argument in args:
            if spread[-2:-1] == ["--votes"] and not argument.startswith("-"):
                spread.append("--votes")
            spread.append(argument)
        return super().parse_args(ctx, spread)


def _of_texts(
    text_a: TextA = None,
    text_b: TextB = None,
    id_column: Id = None,
    encoding: Encoding = "utf-8",
    sheet: Sheet = None,
) -> "ReadOptions":
    from pipelines.readers.columns import ColumnChoices
    from pipelines.readers.options import ReadOptions

    return ReadOptions(ColumnChoices(text_a, text_b, id=id_column), None, encoding, sheet=sheet)


def _with_labels(
    options: "ReadOptions",
    label: Label = None,
    votes: Votes = None,
    annotator: Annotator = None,
    vote_count: VoteCount = None,
    group_by: GroupBy = None,
    label_map: LabelMap = None,
    ignore_label: IgnoreLabel = None,
) -> "ReadOptions":
    from pipelines.readers.labels import LabelRules

    columns = replace(
        options.columns,
        label=label,
        votes=tuple(votes or ()),
        annotator=annotator,
        vote_count=vote_count,
        group_by=group_by,
    )
    return replace(options, columns=columns, rules=LabelRules(label_map or (), ignore_label or ()))


def _fed_by(command: Command, make: Callable[..., "ReadOptions"]) -> Command:
    """Put the parameters of ``make`` in the place of the command's parameter ``options``."""
    own, added = (inspect.signature(function).parameters for function in (command, make))

    @wraps(command)
    def fed(**values: Any) -> Step:
        options = make(**{name: values.pop(name) for name in added})
        return command(options=options, **values)

    parameters = [own[name] for name in own if name != "options"] + list(added.values())
    named = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters]
    vars(fed)["__signature__"] = inspect.Signature(named)
    fed.__annotations__ = {parameter.name: parameter.annotation for parameter in named}
    return fed


def reads_texts(command: Command) -> Command:
    return _fed_by(command, _of_texts)


def reads_labels(command: Command) -> Command:
    return reads_texts(_fed_by(command, _with_labels))
