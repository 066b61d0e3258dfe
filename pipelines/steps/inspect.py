"""``rlnli inspect``: what a corpus, a run or a model folder holds."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pipelines.reports.corpora import corpus_facts, corpus_lines
from rlnli.corpus.storage import is_corpus
from rlnli.errors import InputError


@dataclass
class Inspect:
    path: Path
    as_json: bool = False

    def check(self) -> None:
        """Nothing to do: the folder may be an earlier step's output."""

    def run(self) -> Iterator[str]:
        try:
            facts, lines = self._read()
        except (LookupError, TypeError, AttributeError) as error:
            raise InputError(
                f"{self.path} is damaged: its records do not fit together ({error!r})."
            ) from error
        yield from [json.dumps(facts)] if self.as_json else lines

    def _read(self) -> tuple[dict[str, Any], list[str]]:
        if is_corpus(self.path):
            facts = corpus_facts(self.path)
            return facts, list(corpus_lines(facts))
        # Only now: these import torch, which takes seconds.
        from pipelines.reports.runs import model_facts, run_facts, run_lines
        from rlnli.saved.exports import is_export
        from rlnli.saved.models import find_model
        from rlnli.saved.run_folder import RunFolder

        run = RunFolder(self.path)
        if not run.started:
            try:
                find_model(self.path)
            except InputError as error:
                advice = "" if is_export(self.path) else " Name a corpus, a run or a model folder."
                raise InputError(f"{error}{advice}") from error
        facts = run_facts(run) if run.started else model_facts(self.path)
        return facts, list(run_lines(facts))
