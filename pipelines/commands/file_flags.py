"""The flags that say how to read a file, which every command that reads one has."""

import inspect
import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from pipelines.commands.options import column_option
from pipelines.steps import Step
from rlnli.errors import InputError

if TYPE_CHECKING:
    from pipelines.readers.tables.per_file import Files, Setting
    from rlnli.data.rows.options import ReadOptions

logger = logging.getLogger(__name__)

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
_PER_FILE = "Once for all of them, or after each."
Sheet = Annotated[
    list[str] | None, Option(metavar="NAME", help=f"The sheet to read of workbooks. {_PER_FILE}")
]
Encoding = Annotated[
    list[str] | None,
    Option(metavar="NAME", help=f"Of text files that are not UTF-8, such as cp1252. {_PER_FILE}"),
]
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


def _setting(flag: str, values: list[str] | None) -> "Setting":
    """Read ``NAME``, or ``PARAMETER:NAME``s. No sheet or encoding has a colon in its name."""
    if values and len(values) == 1 and ":" not in values[0]:
        return values[0]
    keyed: dict[str, list[str | None]] = {}
    for value in values or ():
        parameter, colon, name = value.partition(":")
        if not colon:
            raise InputError(f"{flag} {value}: say which files it is for, as the others do.")
        keyed.setdefault(parameter.replace("-", "_"), []).append(name or None)
    return {
        key: names[0] if len(names) == 1 and names[0] else names for key, names in keyed.items()
    }


def _of_files(files: "Files", encoding: Encoding = None, sheet: Sheet = None) -> "ReadOptions":
    from pipelines.readers.tables.per_file import file_settings
    from rlnli.data.rows.options import ReadOptions

    per_file = file_settings(
        files, encoding=_setting("--encoding", encoding), sheet=_setting("--sheet", sheet)
    )
    # A step that reads one file of rows need not ask for that file's settings.
    return ReadOptions(per_file=per_file).of("on" if "on" in files else "data")


def _with_texts(
    options: "ReadOptions", text_a: TextA = None, text_b: TextB = None, id_column: Id = None
) -> "ReadOptions":
    from rlnli.data.rows.columns import ColumnChoices

    return replace(options, columns=ColumnChoices(text_a, text_b, id=id_column))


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
    from rlnli.data.rows.labels import LabelRules

    columns = replace(
        options.columns,
        label=label,
        votes=tuple(votes or ()),
        annotator=annotator,
        vote_count=vote_count,
        group_by=group_by,
    )
    return replace(options, columns=columns, rules=LabelRules(label_map or (), ignore_label or ()))


def without_labels(options: "ReadOptions") -> "ReadOptions":
    """Let a command that reads no labels take the flags that describe its file to the others."""
    from rlnli.data.rows.columns import ColumnChoices

    given = options.columns
    columns = ColumnChoices(given.text_a, given.text_b, id=given.id)
    if columns != given or (options.rules and options.rules.unused):
        logger.warning("No labels, votes or groups are read here, so their flags change nothing.")
    return replace(options, columns=columns, rules=None)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def _reads(files: Sequence[str], *stages: Callable[..., Any]) -> Callable[[Command], Command]:
    """Put the flags of the ``stages`` in the place of a command's parameter ``options``.

    ``files`` are the parameters that name files. Each stage takes the result of the one before.
    """

    def decorate(command: Command) -> Command:
        def flags(function: Callable[..., Any]) -> list[inspect.Parameter]:
            return list(inspect.signature(function).parameters.values())[1:]

        @wraps(command)
        def fed(**values: Any) -> Step:
            options: Any = {name: _listed(values[name]) for name in files}
            for stage in stages:
                options = stage(options, *(values.pop(flag.name) for flag in flags(stage)))
            return command(options, **values)

        named = [
            flag.replace(kind=flag.KEYWORD_ONLY)
            for function in (command, *reversed(stages))
            for flag in flags(function)
        ]
        vars(fed).update(__signature__=inspect.Signature(named), files=files)
        fed.__annotations__ = {flag.name: flag.annotation for flag in named}
        return fed

    return decorate


def reads_files(*files: str) -> Callable[[Command], Command]:
    return _reads(files, _of_files)


def reads_texts(*files: str) -> Callable[[Command], Command]:
    return _reads(files, _of_files, _with_texts)


def reads_labels(*files: str) -> Callable[[Command], Command]:
    return _reads(files, _of_files, _with_texts, _with_labels)
