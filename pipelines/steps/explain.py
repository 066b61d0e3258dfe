"""``rlnli explain``: a page that shows how a model came to its answers."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from pipelines.readers.answers import LabelledData
from pipelines.readers.asked import asked_in
from pipelines.readers.chunks import require_one_input
from rlnli.api.explaining import explain, require_explainable
from rlnli.data.rows.options import ReadOptions
from rlnli.errors import InputError
from rlnli.explanation.cases import pair_sections, span_sections
from rlnli.explanation.page import Page, is_page, render
from rlnli.loading import load
from rlnli.tasks.pairs.predictor import Predictor
from rlnli.tasks.spans.predictor import Answerer


@dataclass
class Explain:
    out: Path
    model: str | Path
    data: Path | None
    options: ReadOptions
    limit: int
    split: str | None = None
    premise: str | None = None
    hypothesis: str | None = None
    stanza: Path | None = None

    def check(self) -> None:
        require_one_input(self.data, self.premise, self.hypothesis)
        self._require_room()

    def _require_room(self) -> None:
        if os.path.lexists(self.out) and not is_page(self.out):
            raise InputError(
                f"{self.out} exists, and explain did not write it. Choose another --out."
            )

    def run(self) -> Iterator[str]:
        model = require_explainable(load(self.model, stanza=self.stanza))
        if self.data is None:
            page = explain(model, [(self.premise or "", self.hypothesis or "")])
        else:
            page = self._of_data(model, self.data)
        self._require_room()  # A file may have come while the model ran.
        page.save(self.out)
        yield f"Wrote {self.out}. Open it in a browser."

    def _of_data(self, model: Predictor | Answerer, data: Path) -> Page:
        if isinstance(model, Answerer):
            asked = asked_in(data, self.split, self.options, labelled=None)
            return render(span_sections(model, list(asked), self.limit))
        rows = LabelledData(data, self.split, self.options)
        match = rows.match(model)
        chunks = list(rows.chunks(match, model))
        if not chunks:
            raise InputError(f"{data} has no rows.")
        tables, gold, votes = zip(*chunks, strict=True)
        targets = np.concatenate(gold), np.concatenate(votes)
        return render(pair_sections(model, match, pa.concat_tables(tables), *targets, self.limit))
