"""``rlnli predict``: a line of JSON for each pair."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

from pipelines.readers.labels import LabelSet
from pipelines.readers.pairs import ReadOptions
from pipelines.steps.scoring import corpus_chunks, corpus_split, file_chunks
from rlnli.errors import InputError
from rlnli.predictor import Prediction, load, predictions


def _line(identifier: str, prediction: Prediction) -> str:
    return json.dumps({"id": identifier, **asdict(prediction)})


@dataclass
class Predict:
    model: Path
    data: Path | None
    options: ReadOptions
    split: str | None = None
    premise: str | None = None
    hypothesis: str | None = None

    def check(self) -> None:
        texts_given = (self.premise is not None) + (self.hypothesis is not None)
        if texts_given != (0 if self.data else 2):
            raise InputError("Give a file or a corpus, or else both --premise and --hypothesis.")

    def run(self) -> Iterator[str]:
        predictor = load(self.model)
        if self.data is None:
            yield _line("1", predictor.predict([(self.premise or "", self.hypothesis or "")])[0])
            return
        if self.data.is_dir():
            chunks = corpus_chunks(corpus_split(self.data, self.split, self.options))
        else:
            labels = LabelSet(predictor.labels, advice="")
            chunks = file_chunks(self.data, self.options, labels, split=self.split)
        for chunk in chunks:
            yield from map(_line, chunk["id"].to_pylist(), predictions(predictor, chunk))
