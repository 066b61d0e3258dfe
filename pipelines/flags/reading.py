"""The flags that say how to read a file. A command inherits them, and uses ``self.options``."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, get_args

from typer import Option

from pipelines.flags.base import Command, listed
from rlnli.data.reading import Reading
from rlnli.errors import InputError

if TYPE_CHECKING:
    from pipelines.readers.tables.per_file import Setting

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
    labelled: ClassVar[bool] = False

    encoding: Annotated[
        Sequence[str],
        Option(
            metavar="NAME", help=f"Of text files that are not UTF-8, such as cp1252. {_PER_FILE}"
        ),
    ] = ()
    sheet: Annotated[
        Sequence[str], Option(metavar="NAME", help=f"The sheet to read of workbooks. {_PER_FILE}")
    ] = ()

    @property
    def reading(self) -> dict[str, Any]:
        """The flags for columns and labels that are given, as the keywords of ``rlnli.prepare``."""
        return {
            key: value for key in Reading.__annotations__ if (value := getattr(self, key, None))
        }

    def __post_init__(self) -> None:
        from pipelines.readers.tables.per_file import file_settings
        from rlnli.data.rows.options import ReadOptions

        per_file = file_settings(
            {name: listed(getattr(self, name)) for name in self.files},
            encoding=_setting("--encoding", self.encoding),
            sheet=_setting("--sheet", self.sheet),
        )
        options = ReadOptions.from_keywords(self.reading, labelled=self.labelled)
        # A command that reads one file of rows need not ask for that file's settings.
        self.options = replace(options, per_file=per_file).of(
            "on" if "on" in self.files else "data"
        )


def _flag(keyword: str) -> Any:
    about = get_args(Reading.__annotations__[keyword])[1]
    return Option(f"--{keyword.replace('_', '-')}", metavar=about.metavar, help=about.help)


Id = Annotated[str | None, _flag("id")]


@dataclass(kw_only=True)
class ReadsTexts(ReadsFiles):
    text_a: Annotated[str | None, _flag("text_a")] = None
    text_b: Annotated[str | None, _flag("text_b")] = None
    id: Id = None


@dataclass(kw_only=True)
class ReadsLabels(ReadsTexts):
    labelled = True

    text: Annotated[str | None, _flag("text")] = None
    label: Annotated[str | None, _flag("label")] = None
    votes: Annotated[Sequence[str], _flag("votes")] = ()
    annotator: Annotated[str | None, _flag("annotator")] = None
    vote_count: Annotated[str | None, _flag("vote_count")] = None
    group_by: Annotated[str | None, _flag("group_by")] = None
    scale: Annotated[str | None, _flag("scale")] = None
    label_map: Annotated[Sequence[str], _flag("label_map")] = ()
    ignore_label: Annotated[Sequence[str], _flag("ignore_label")] = ()


READING_FLAGS = [
    name for base in (ReadsTexts, ReadsLabels, ReadsFiles) for name in base.__annotations__
]


@dataclass(kw_only=True)
class IgnoresLabels(ReadsLabels):
    """Reads no labels, but takes the flags that describe its file to the other commands."""

    labelled = False
