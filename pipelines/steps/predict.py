"""``rlnli predict``: a line of JSON for each pair, question or text."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

from pipelines.questions import asked_in
from pipelines.readers.labels import LabelSet
from pipelines.readers.pairs import ReadOptions
from pipelines.readers.roles import is_role_file
from pipelines.readers.texts import text_chunks
from pipelines.steps.scoring import (
    corpus_chunks,
    corpus_split,
    file_chunks,
    refuse_split,
    require_one_input,
    role_records,
)
from rlnli.answerer import Answerer, answer_of, traces
from rlnli.data.records import checked_pairs
from rlnli.errors import InputError
from rlnli.labeller import Labeller, frames
from rlnli.predictor import Prediction, calibration_of, load, predictions
from rlnli.tasks.answering import asked_raw


def _line(identifier: str, prediction: Prediction, *, may_abstain: bool) -> str:
    fields = {"id": identifier, **asdict(prediction)}
    return json.dumps(
        {name: own for name, own in fields.items() if may_abstain or name != "abstain"}
    )


@dataclass
class Predict:
    model: Path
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
        predictor = load(self.model, stanza=self.stanza)
        if isinstance(predictor, Answerer):
            yield from self._answer(predictor)
            return
        if self.squad:
            raise InputError(f"--squad is for answers, and {self.model} is not a dcn model.")
        if isinstance(predictor, Labeller):
            yield from self._label_roles(predictor)
            return
        line = partial(_line, may_abstain=calibration_of(predictor).abstain_below is not None)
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

    def _answer(self, answerer: Answerer) -> Iterator[str]:
        if self.data:
            asked = asked_in(self.data, self.split, self.options, labelled=False)
        else:
            pairs = checked_pairs([(self.premise or "", self.hypothesis or "")], "")
            asked = (asked_raw(*pair, "1") for pair in pairs)
        by_id: dict[str, str] = {}
        for trace in traces(answerer, asked):
            if not self.squad:
                yield json.dumps({"id": trace.asked.id, **asdict(answer_of(trace))})
            elif trace.asked.id in by_id:
                raise InputError(f"--squad needs distinct ids, and '{trace.asked.id}' comes twice.")
            else:
                by_id[trace.asked.id] = trace.answer
        if self.squad:
            yield json.dumps(by_id)

    def _label_roles(self, labeller: Labeller) -> Iterator[str]:
        if self.data is None:
            raise InputError(
                f"{self.model} labels single texts. Give it a file, or run: "
                f"rlnli annotate --text TEXT --with srl --labeller {self.model}"
            )
        chunks: Iterator[list[dict[str, Any]]]
        if self.data.is_dir() or is_role_file(self.data):
            table = role_records(self.data, self.split, self.options)
            chunks = (batch.to_pylist() for batch in table.drop_columns("group").to_batches(4096))
        else:
            refuse_split(self.data, self.split)
            chunks = text_chunks(self.data, self.options.columns.text_a, self.options.encoding)
        for chunk in chunks:
            found = frames(labeller, [record["tokens"] for record in chunk])
            for record, own in zip(chunk, found, strict=True):
                yield json.dumps(record | {"srl": own})
