"""What ``rlnli predict`` prints for the models that mark spans: answers, and roles."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from pipelines.readers.chunks import refuse_split, role_records
from pipelines.readers.tables.texts import single_texts
from pipelines.readers.treebanks.roles import is_role_file
from pipelines.reports.prediction_lines import prediction_line
from rlnli.data.rows.options import ReadOptions
from rlnli.errors import InputError
from rlnli.tasks.roles.predictor import Labeller, frames
from rlnli.tasks.spans.answering import Asked
from rlnli.tasks.spans.predictor import Answerer, answer_of, traces


def answer_lines(answerer: Answerer, asked: Iterable[Asked], *, squad: bool) -> Iterator[str]:
    by_id: dict[str, str] = {}
    for trace in traces(answerer, asked):
        if not squad:
            yield prediction_line(trace.asked.id, answer_of(answerer, trace))
        elif trace.asked.id in by_id:
            raise InputError(f"--squad needs distinct ids, and '{trace.asked.id}' comes twice.")
        else:
            by_id[trace.asked.id] = trace.answer
    if squad:
        yield json.dumps(by_id)


def role_lines(
    labeller: Labeller, data: Path, split: str | None, options: ReadOptions
) -> Iterator[str]:
    chunks: Iterator[list[dict[str, Any]]]
    if data.is_dir() or is_role_file(data):
        table = role_records(data, split, options)
        chunks = (batch.to_pylist() for batch in table.drop_columns("group").to_batches(4096))
    else:
        refuse_split(data, split)
        chunks = single_texts(data, options)
    for chunk in chunks:
        found = frames(labeller, [record["tokens"] for record in chunk])
        for record, own in zip(chunk, found, strict=True):
            yield json.dumps(record | {"srl": own})
