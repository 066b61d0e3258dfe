"""``rlnli predict``: a line of JSON for each pair, question or text."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from pipelines.readers.chunks import corpus_chunks, corpus_split, file_chunks, require_one_input
from pipelines.reports.prediction_lines import prediction_line
from rlnli.data.records import checked_pairs
from rlnli.data.rows.labels import LabelSet
from rlnli.data.rows.options import ReadOptions
from rlnli.errors import InputError
from rlnli.loading import load
from rlnli.tasks.pairs.predictor import Predictor, calibration_of, predictions


@dataclass
class Predict:
    model: str | Path
    data: Path | None
    options: ReadOptions
    split: str | None = None
    premise: str | None = None
    hypothesis: str | None = None
    stanza: Path | None = None
    squad: bool = False

    def check(self) -> None:
        require_one_input(self.data, self.premise, self.hypothesis)

    def run(self) -> Iterator[str]:
        model = load(self.model, stanza=self.stanza)
        return self._label(model) if isinstance(model, Predictor) else self._mark_spans(model)

    def _refuse_squad(self) -> None:
        if self.squad:
            raise InputError(f"--squad is for answers, and {self.model} is not a dcn model.")

    def _label(self, predictor: Predictor) -> Iterator[str]:
        self._refuse_squad()
        may_abstain = calibration_of(predictor).abstain_below is not None
        line = partial(prediction_line, without=[] if may_abstain else ["abstain"])
        if self.data is None:
            yield line("1", predictor.predict([(self.premise or "", self.hypothesis or "")])[0])
            return
        if self.data.is_dir():
            chunks = corpus_chunks(corpus_split(self.data, self.split, self.options), predictor)
        else:
            labels = LabelSet(predictor.labels, advice="")
            chunks = file_chunks(self.data, self.options, labels, split=self.split)
        for chunk in chunks:
            yield from map(line, chunk["id"].to_pylist(), predictions(predictor, chunk))

    def _mark_spans(self, model: Any) -> Iterator[str]:
        # Only now: these import torch, without which an export must work.
        from pipelines.readers.asked import asked_in
        from pipelines.steps.predict_spans import answer_lines, role_lines
        from rlnli.tasks.spans.answering import asked_raw
        from rlnli.tasks.spans.predictor import Answerer

        if isinstance(model, Answerer):
            if self.data:
                asked = asked_in(self.data, self.split, self.options, labelled=False)
            else:
                pairs = checked_pairs([(self.premise or "", self.hypothesis or "")], "")
                asked = (asked_raw(*pair, "1") for pair in pairs)
            return answer_lines(model, asked, squad=self.squad)
        self._refuse_squad()
        if self.data is None:
            raise InputError(
                f"{self.model} labels single texts. Give it a file, or run: "
                f"rlnli annotate --text TEXT --with srl --labeller {self.model}"
            )
        return role_lines(model, self.data, self.split, self.options)
