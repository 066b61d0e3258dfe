"""``rlnli inspect``: what a corpus, a run or a model folder holds."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument

from pipelines.flags.base import Command
from pipelines.flags.shared import AsJson
from rlnli.errors import InputError


@dataclass(kw_only=True)
class Inspect(Command):
    """Show what a corpus, a run or a model holds."""

    path: Annotated[Path, Argument(metavar="PATH", help="A corpus, a run or a model folder.")]
    as_json: AsJson = False

    def run(self) -> Iterator[str]:
        try:
            facts, lines = self._read()
        except (LookupError, TypeError, AttributeError) as error:
            raise InputError(
                f"{self.path} is damaged: its records do not fit together ({error!r})."
            ) from error
        yield from [json.dumps(facts)] if self.as_json else lines

    def _read(self) -> tuple[dict[str, Any], list[str]]:
        from pipelines.reports.corpora import corpus_facts, corpus_lines
        from rlnli.corpus.storage import is_corpus

        if is_corpus(self.path):
            facts = corpus_facts(self.path)
            return facts, list(corpus_lines(facts))
        from pipelines.reports.runs import run_lines, run_or_model_facts  # Only now: torch is slow.

        facts = run_or_model_facts(self.path)
        return facts, list(run_lines(facts))
