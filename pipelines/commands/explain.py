"""``rlnli explain``."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Option

from pipelines.flags.inputs import RunsOnInputs
from pipelines.flags.shared import AsCheck
from rlnli.errors import InputError


@dataclass(kw_only=True)
class Explain(RunsOnInputs):
    """Write a page that shows how a model came to its answers, the worst first."""

    out: Annotated[Path, Option(metavar="FILE", help="The page.")] = Path("explanation.html")
    limit: Annotated[int, Option(metavar="N", min=1, help="The most rows to show.")] = 20
    as_check: AsCheck = False

    def check(self) -> None:
        from rlnli.explanation.page import is_page

        super().check()
        if os.path.lexists(self.out) and not is_page(self.out):
            raise InputError(
                f"{self.out} exists, and explain did not write it. Choose another --out."
            )

    def run(self) -> Iterator[str]:
        from rlnli.api.explaining import page_of
        from rlnli.loading import open_model

        model = open_model(self.model, stanza=self.stanza)
        page = page_of(model, self.source(), self.limit, check=self.as_check)
        self.check()  # A file may have come while the model ran.
        page.save(self.out)
        yield f"Wrote {self.out}. Open it in a browser."
