"""``rlnli augment``: new rows for a teacher to label."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Option

from pipelines.flags.base import Command
from pipelines.flags.shared import Corpus, CorpusOut


@dataclass(kw_only=True)
class Augment(Command):
    """Copy a corpus, and add new training rows made from its texts, for a teacher to label."""

    corpus: Corpus
    out: CorpusOut
    count: Annotated[
        int | None,
        Option(min=1, help="New rows.  [default: 8 for each row of train, at most 170,000]"),
    ] = None
    mined: Annotated[
        Path | None, Option(metavar="CORPUS", help="Mined prose, which gives a tenth of them.")
    ] = None
    hard_for: Annotated[
        Path | None,
        Option(metavar="RUN", help="Make three times as many, and keep those it is least sure of."),
    ] = None
    seed: Annotated[int, Option(min=0, help="Seeds the new rows.")] = 0

    def check(self) -> None:
        from rlnli.support.outputs import require_vacant

        require_vacant(self.out)

    def run(self) -> Iterator[str]:
        from pipelines.annotating.augmenting import augment_corpus
        from rlnli.api.preparing import summary
        from rlnli.loading import open_model
        from rlnli.tasks.pairs.predictor import require_labels

        student = None
        if self.hard_for:
            student = require_labels(open_model(self.hard_for), "--hard-for").in_precision("auto")
        record = augment_corpus(
            self.corpus,
            self.out,
            count=self.count,
            mined=self.mined,
            student=student,
            seed=self.seed,
        )
        yield from summary(record, self.out)
