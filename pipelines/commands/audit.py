"""``rlnli audit``: what the votes say of items and annotators."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from pipelines.flags.reading import ReadsLabels
from pipelines.flags.shared import names
from rlnli.errors import InputError


@dataclass(kw_only=True)
class Audit(ReadsLabels):
    """Find each item's consensus, each annotator's reliability, and the items to look at again."""

    files = ("data", "known")

    data: Annotated[
        Sequence[Path],
        Argument(metavar="FILE_OR_CORPUS...", help="Votes, with or without their texts."),
    ]
    out: Annotated[
        Path, Option(metavar="FOLDER", help="For items.csv, annotators.csv and index.html.")
    ]
    model: Annotated[
        str | None,
        Option(
            metavar="RUN",
            help="A model whose opinion counts too, such as hf:NAME.  [default: a quick one, "
            "trained out of fold]",
        ),
    ] = None
    backbone: Annotated[
        str | None,
        Option(metavar="NAME|FOLDER", help="A Hugging Face encoder for that quick model to read."),
    ] = None
    votes_only: Annotated[bool, Option("--votes-only", help="Ask no model.")] = False
    known: Annotated[
        Path | None, Option(metavar="FILE", help="True labels of some items: item, truth.")
    ] = None
    trust_gold: Annotated[
        bool, Option("--trust-gold", help="Take the file's gold labels for true labels.")
    ] = False
    ignore_annotator: Annotated[
        Sequence[str], Option(metavar="NAME", help="Leave out their votes. May be repeated.")
    ] = ()
    split: Annotated[
        str | None, Option(metavar="NAME", help="The split of a corpus to read.  [default: all]")
    ] = None
    task: Annotated[str | None, Option(metavar="NAME", help="As for prepare.")] = None
    labels: Annotated[
        str, Option(metavar="A,B,...", help="The label set and its order, instead of inferring it.")
    ] = ""

    def check(self) -> None:
        from rlnli.api.auditing import require_one_opinion

        require_one_opinion(self.model, self.backbone, votes_only=self.votes_only)
        if len(self.data) > 1 and any(path.is_dir() for path in self.data):
            raise InputError("Give one corpus, or else files.")

    def run(self) -> Iterator[str]:
        from pipelines.readers.tables.pairs import file_table
        from rlnli.api.auditing import audit
        from rlnli.auditing.report import PAGE

        tables = [file_table(path, self.options.of("data", n)) for n, path in enumerate(self.data)]
        data: Any = self.data[0] if self.data[0].is_dir() else tables
        yield from audit(
            data,
            out=self.out,
            model=self.model,
            backbone=self.backbone,
            votes_only=self.votes_only,
            known=file_table(self.known, self.options.of("known")) if self.known else None,
            trust_gold=self.trust_gold,
            ignore_annotator=self.ignore_annotator,
            split=self.split,
            task=self.task,
            labels=names(self.labels) or None,
            **self.reading,
        ).summary
        yield f"Wrote items.csv and annotators.csv. Open {self.out / PAGE} in a browser."
