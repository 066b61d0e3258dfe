"""``rlnli ensemble``: several trained models as one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Argument

from pipelines.flags.base import Command
from pipelines.flags.shared import RunOut
from rlnli.errors import InputError


@dataclass(kw_only=True)
class Ensemble(Command):
    """Join trained models into one that averages their probabilities."""

    runs: Annotated[Sequence[Path], Argument(metavar="RUN...", help="Runs with the same labels.")]
    out: RunOut

    def check(self) -> None:
        if len(self.runs) < 2:
            raise InputError("An ensemble needs two or more runs.")

    def run(self) -> Iterator[str]:
        from rlnli.api.training import join_runs

        join_runs(self.runs, self.out)
        yield f"Saved {self.out / 'model'}, the mean of {len(self.runs)} models."
