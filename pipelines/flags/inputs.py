"""The flags of the commands that run a model on a file, a corpus, or one input."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from pipelines.flags.reading import ReadsLabels
from pipelines.flags.shared import Model, MovedStanza, SplitName
from rlnli.errors import InputError

if TYPE_CHECKING:
    from rlnli.tasks.source import Source


@dataclass(kw_only=True)
class RunsOnInputs(ReadsLabels):
    model: Model
    data: Annotated[
        Path | None, Argument(metavar="[FILE_OR_CORPUS]", help="Pairs, texts or questions.")
    ] = None
    text: Annotated[
        str | None,
        Option(metavar="COLUMN|TEXT", help="The column of single texts. With no file, one text."),
    ] = None
    premise: Annotated[
        str | None, Option("--premise", "--context", metavar="TEXT", help="One pair's first text.")
    ] = None
    hypothesis: Annotated[
        str | None, Option("--hypothesis", "--question", metavar="TEXT", help="Its second text.")
    ] = None
    split: SplitName = None
    stanza: MovedStanza = None

    @property
    def reading(self) -> dict[str, Any]:
        return {key: value for key, value in super().reading.items() if self.data or key != "text"}

    def check(self) -> None:
        wanted = 0 if self.data or self.text is not None else 2
        if (self.premise is not None) + (self.hypothesis is not None) != wanted:
            raise InputError(
                "Give a file or a corpus, or else both --premise and --hypothesis (for dcn, "
                "--context and --question), or --text."
            )

    def source(self) -> "Source":
        from pipelines.readers.scored import source_at
        from rlnli.tasks.source import Source

        if self.data:
            return source_at(self.data, self.options, self.split)
        if self.text is not None:
            return Source("--text", self.options, texts=[self.text])
        return Source("The pair", self.options, texts=[(self.premise, self.hypothesis)])
