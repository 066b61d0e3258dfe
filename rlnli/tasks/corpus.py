"""What a task says of its schema, how rows become its records, and its card."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pyarrow as pa

from rlnli.corpus.corpus import Corpus, Describer
from rlnli.corpus.request import Records, Request
from rlnli.data.overlap import text_hashes
from rlnli.data.records import Schema
from rlnli.saved.cards import Markdown, render
from rlnli.saved.corpus_record import CorpusRecord, Figures


class CorpusSide(Describer, Protocol):
    """Made from its task. A class that inherits from this needs only ``schema`` and ``records``."""

    task: Any
    schema: Schema
    template: Path | None = None  # Of its sections of the card.

    def __init__(self, task: Any) -> None:
        self.task = task

    def check(self, request: Request) -> None:
        """Refuse what does not apply to the task, before any table is read."""

    def records(self, request: Request) -> Records:
        """Read the tables, and divide the rows of train as ``request.split`` says."""
        raise NotImplementedError

    def keys(self, table: pa.Table) -> dict[str, np.ndarray]:
        """Return what two splits should not share, by its name: a hash for each row."""
        return {"text": text_hashes(table[self.schema.named("text")[0]])}

    def figures(self, corpus: Corpus) -> dict[str, Any]:
        return {"splits": {split: {"rows": len(rows)} for split, rows in corpus.items()}}

    def summary(self, figures: Figures) -> Iterator[str]:
        """Say in a line or two what a new split holds."""
        yield f"{figures.rows:,} rows"

    def shown(self, figures: Figures, labels: list[str]) -> dict[str, object]:
        """Return what ``inspect`` shows of a split, by title."""
        return {name.replace("_", " "): n for name, n in figures if isinstance(n, int | float)}

    def sections(self, record: CorpusRecord) -> Markdown:
        """The template has ``task`` and ``record``, and ``head`` and ``by_split`` for tables."""

        def by_split(title: str, name: str, form: str = ",") -> list[str]:
            found = (figures.get(name) for figures in record.splits.values())
            return [title, *("-" if figure is None else format(figure, form) for figure in found)]

        values = {"task": self.task, "record": record, "head": ["", *record.splits]}
        return render(self.template, by_split=by_split, **values) if self.template else Markdown()
