"""The flags that say how to read a file. A command inherits them, and uses ``self.options``."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, ClassVar

from typer import Option

from pipelines.flags.base import Command, listed
from pipelines.flags.shared import column_option
from rlnli.errors import InputError

if TYPE_CHECKING:
    from pipelines.readers.tables.per_file import Setting
    from rlnli.data.rows.options import ReadOptions

logger = logging.getLogger(__name__)

Id = Annotated[str | None, column_option("The row's id.")]
_PER_FILE = "Once for all of them, or after each."


def _setting(flag: str, values: Sequence[str]) -> "Setting":
    """Read ``NAME``, or ``PARAMETER:NAME``s. No sheet or encoding has a colon in its name."""
    if len(values) == 1 and ":" not in values[0]:
        return values[0]
    keyed: dict[str, list[str | None]] = {}
    for value in values:
        parameter, colon, name = value.partition(":")
        if not colon:
            raise InputError(f"{flag} {value}: say which files it is for, as the others do.")
        keyed.setdefault(parameter.replace("-", "_"), []).append(name or None)
    return {
        key: names[0] if len(names) == 1 and names[0] else names for key, names in keyed.items()
    }


@dataclass(kw_only=True)
class ReadsFiles(Command):
    files: ClassVar[Sequence[str]] = ("data",)  # The fields that name files to read.

    encoding: Annotated[
        Sequence[str],
        Option(
            metavar="NAME", help=f"Of text files that are not UTF-8, such as cp1252. {_PER_FILE}"
        ),
    ] = ()
    sheet: Annotated[
        Sequence[str], Option(metavar="NAME", help=f"The sheet to read of workbooks. {_PER_FILE}")
    ] = ()

    def __post_init__(self) -> None:
        self.options = self._read_options()

    def _read_options(self) -> "ReadOptions":
        from pipelines.readers.tables.per_file import file_settings
        from rlnli.data.rows.options import ReadOptions

        per_file = file_settings(
            {name: listed(getattr(self, name)) for name in self.files},
            encoding=_setting("--encoding", self.encoding),
            sheet=_setting("--sheet", self.sheet),
        )
        # A command that reads one file of rows need not ask for that file's settings.
        return ReadOptions(per_file=per_file).of("on" if "on" in self.files else "data")


@dataclass(kw_only=True)
class ReadsTexts(ReadsFiles):
    text_a: Annotated[str | None, column_option("The first text, or premise.")] = None
    text_b: Annotated[str | None, column_option("The second text, or hypothesis.")] = None
    id: Id = None

    def _read_options(self) -> "ReadOptions":
        from rlnli.data.rows.columns import ColumnChoices

        columns = ColumnChoices(self.text_a, self.text_b, id=self.id)
        return replace(super()._read_options(), columns=columns)


@dataclass(kw_only=True)
class ReadsLabels(ReadsTexts):
    label: Annotated[str | None, column_option("The gold label.")] = None
    votes: Annotated[
        Sequence[str],
        Option(
            metavar="COLUMN...", help="Columns that each hold a vote, a list, a count or a share."
        ),
    ] = ()
    annotator: Annotated[
        str | None, column_option("Who cast the vote, in a file with a row per vote.")
    ] = None
    vote_count: Annotated[
        str | None, Option(metavar="N|COLUMN", help="How many votes a row's shares stand for.")
    ] = None
    group_by: Annotated[
        str | None, column_option("Rows that share this stay in one split, and in one question.")
    ] = None
    label_map: Annotated[
        Sequence[str], Option(metavar="OLD=NEW", help="Rename a label. May be repeated.")
    ] = ()
    ignore_label: Annotated[
        Sequence[str], Option(metavar="NAME", help="Read this label as no answer. May be repeated.")
    ] = ()

    def _read_options(self) -> "ReadOptions":
        from rlnli.data.rows.labels import LabelRules

        options = super()._read_options()
        columns = replace(
            options.columns,
            label=self.label,
            votes=tuple(self.votes),
            annotator=self.annotator,
            vote_count=self.vote_count,
            group_by=self.group_by,
        )
        rules = LabelRules(self.label_map, self.ignore_label)
        return replace(options, columns=columns, rules=rules)


READING_FLAGS = [
    name for base in (ReadsTexts, ReadsLabels, ReadsFiles) for name in base.__annotations__
]


@dataclass(kw_only=True)
class IgnoresLabels(ReadsLabels):
    """Reads no labels, but takes the flags that describe its file to the other commands."""

    def _read_options(self) -> "ReadOptions":
        options, of_texts = super()._read_options(), ReadsTexts._read_options(self)
        if options.columns != of_texts.columns or self.label_map or self.ignore_label:
            logger.warning(
                "No labels, votes or groups are read here, so their flags change nothing."
            )
        return of_texts
