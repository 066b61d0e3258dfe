"""``rlnli predict``: a line of JSON for each pair, or for each text of a role labeller."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

from pipelines.readers.labels import LabelSet
from pipelines.readers.pairs import ReadOptions
from pipelines.readers.roles import is_role_file
from pipelines.readers.texts import text_chunks
from pipelines.steps.scoring import (
    corpus_chunks,
    corpus_split,
    file_chunks,
    refuse_split,
    role_records,
)
from rlnli.errors import InputError
from rlnli.labeller import Labeller, frames
from rlnli.predictor import Prediction, calibration_of, load, predictions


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

    def check(self) -> None:
        texts_given = (self.premise is not None) + (self.hypothesis is not None)
        if texts_given != (0 if self.data else 2):
            raise InputError("Give a file or a corpus, or else both --premise and --hypothesis.")

    def run(self) -> Iterator[str]:
        predictor = load(self.model, stanza=self.stanza)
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
