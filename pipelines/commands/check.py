"""``rlnli check``."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from pipelines.flags.reading import IgnoresLabels
from pipelines.flags.shared import MovedStanza, SplitName, TableOut
from rlnli.errors import InputError

if TYPE_CHECKING:
    from rlnli.tasks.source import Source

_FILE_NAME = re.compile(r"\S+\.(txt|md|html?|pdf|docx?|jsonl?|csv)", re.IGNORECASE)


@dataclass(kw_only=True)
class Check(IgnoresLabels):
    """Say how far a document supports a claim, sentence by sentence, with the evidence."""

    files = ("data", "document_file")

    data: Annotated[
        Path | None,
        Argument(metavar="[FILE_OR_CORPUS]", help="With the columns document and claim."),
    ] = None
    claim: Annotated[
        str | None, Option(metavar="TEXT", help="One claim, or a whole answer, to check.")
    ] = None
    document: Annotated[
        Sequence[str], Option(metavar="TEXT", help="Its source. Repeat it for several passages.")
    ] = ()
    document_file: Annotated[
        Sequence[Path], Option(metavar="FILE", help="The same, from a file of plain text.")
    ] = ()
    model: Annotated[
        str | None,
        Option(metavar="RUN", help="A run, an export or hf:NAME.  [default: DeBERTa-v3-base]"),
    ] = None
    out: TableOut = None
    as_json: Annotated[
        bool, Option("--json", help="Print the answer to --claim as JSON, as for a file.")
    ] = False
    precision: Annotated[
        Literal["auto", "fp32", "bf16"],
        Option(help="auto takes bfloat16 on a CPU that is faster in it."),
    ] = "fp32"
    split: SplitName = None
    stanza: MovedStanza = None

    def check(self) -> None:
        from rlnli.support.table_files import require_new_table

        given = (self.claim is not None, bool(self.document) + bool(self.document_file))
        if given != ((False, 0) if self.data else (True, 1)):
            raise InputError("Give a file, or else --claim with --document or --document-file.")
        for text in self.document:
            if _FILE_NAME.fullmatch(text) or os.path.isfile(text):  # noqa: PTH113
                raise InputError(f"--document takes text. To read {text}, use --document-file.")
        if self.out:
            require_new_table(self.out)

    def _source(self) -> "Source":
        from pipelines.readers.scored import source_at
        from rlnli.support.files import read_lines
        from rlnli.tasks.source import Source

        if self.data:
            return source_at(self.data, self.options, self.split)
        passages = list(self.document)
        for index, path in enumerate(self.document_file):
            encoding = self.options.of("document_file", index).encoding
            passages.append("".join(read_lines(path, encoding, newline="")))
        document = passages[0] if len(passages) == 1 else passages
        return Source("The claim", self.options, texts=[(document, self.claim)])

    def run(self) -> Iterator[str]:
        from pipelines.reports.checks import check_lines
        from rlnli.loading import DEFAULT_MODEL, open_model
        from rlnli.tasks.answer_table import write_answers
        from rlnli.tasks.claims.checker import Checker
        from rlnli.tasks.claims.rows import claims_in

        source = self._source()
        next(claims_in(source), None)  # A wrong file should not wait for a model's download.
        model = open_model(self.model or DEFAULT_MODEL, stanza=self.stanza)
        checker = Checker(model, self.precision)
        if self.out:
            yield f"Saved {self.out}: {write_answers(self.out, checker, source):,} rows."
        elif self.data or self.as_json:
            for answer in checker.answers(source):
                yield json.dumps(checker.line(answer))
        else:
            yield from check_lines(next(checker.answers(source)), checker.checking.threshold)
