"""Prediction through ONNX Runtime."""

import hashlib
import os
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
from scipy.special import softmax

from rlnli.errors import InputError, brief, import_extra
from rlnli.features.batches import Pairs
from rlnli.features.bucketing import prediction_batches
from rlnli.features.word_pieces import PieceReader
from rlnli.saved.calibration import read_calibration
from rlnli.saved.checksums import verify_checksums
from rlnli.saved.exports import (
    ANSWER,
    FEATURES,
    ExportRecord,
    MemberRecord,
    graph_inputs,
    member_folders,
    read_reader,
)
from rlnli.saved.model_folder import GRAPH, GRAPH_WEIGHTS
from rlnli.saved.opinions import read_opinions
from rlnli.support.checksums import file_checksum
from rlnli.support.cores import count_cores
from rlnli.support.files import require_file
from rlnli.support.heat_maps import HeatMap
from rlnli.tasks.pairs.predictor import Predictor

_BATCH_TOKENS = 1024
_BATCH_SIZE = 32  # A call costs less here than in torch, so less padding is worth more calls.


def _threads() -> int:
    asked = os.environ.get("OMP_NUM_THREADS", "")  # As torch does.
    return (int(asked) if asked.isdecimal() else 0) or count_cores()


def _session(graph: bytes | Path, threads: int) -> Any:
    runtime = import_extra("onnxruntime", extra="onnx")
    options = runtime.SessionOptions()
    options.log_severity_level = 4  # Faults come as exceptions.
    options.intra_op_num_threads = threads
    return runtime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


class GraphScorer:
    def __init__(self, folder: Path, record: MemberRecord, task: str, stanza: Path | None) -> None:
        self.name, self.labels, self.task = record.name, record.labels, task
        self.share, self.temperature = record.share, record.temperature
        self.label_shares = record.label_shares
        self.annotators, self.reader = record.annotators, read_reader(folder, record, stanza)
        self.opinions = read_opinions(folder, len(self.labels))
        require_file(folder / GRAPH)
        self._graph, self._threads = (folder / GRAPH).read_bytes(), _threads()
        # Weights that lie beside their graph are too large to be held for a second session.
        weights = folder / GRAPH_WEIGHTS
        self._weights_apart = file_checksum(weights) if weights.exists() else ""
        source = folder / GRAPH if self._weights_apart else self._graph
        self._session = _session(source, self._threads)
        self._inputs = [node.name for node in self._session.get_inputs()]  # Those that it uses.

    @cached_property
    def _serial_session(self) -> Any:
        return _session(self._graph, 1)

    def probabilities(self, pairs: Pairs) -> np.ndarray:
        return softmax(self._outputs(pairs, {ANSWER: len(self.labels)})[0], axis=1)

    def with_features(self, pairs: Pairs) -> tuple[np.ndarray, np.ndarray]:
        assert self.opinions  # Only then does the graph have that output.
        widths = {ANSWER: len(self.labels), FEATURES: len(self.opinions.traits.centre)}
        logs, features = self._outputs(pairs, widths)
        return softmax(logs, axis=1), features

    def _outputs(self, pairs: Pairs, widths: dict[str, int]) -> list[np.ndarray]:
        outputs = [np.empty((len(pairs), width)) for width in widths.values()]

        def score(session: Any, rows: np.ndarray) -> None:
            arrays = graph_inputs(pairs.batch(rows))
            found = session.run(list(widths), {name: arrays[name] for name in self._inputs})
            for output, values in zip(outputs, found, strict=True):
                output[rows] = values

        # A few pairs differ much in length, and padding costs a transformer more than calls do.
        is_few = len(pairs) <= _BATCH_SIZE and isinstance(self.reader, PieceReader)
        most_tokens = _BATCH_TOKENS // 2 if is_few else _BATCH_TOKENS
        batches = prediction_batches(pairs.lengths, _BATCH_SIZE, most_tokens)
        # A batch each beats all threads on one batch.
        if 1 < self._threads <= len(batches) / 2 and not self._weights_apart:
            with ThreadPoolExecutor(self._threads) as pool:
                list(pool.map(partial(score, self._serial_session), batches))
        else:
            for rows in batches:
                score(self._session, rows)
        return outputs

    def grids(self, row: pa.Table) -> list[HeatMap]:
        """A graph gives its answer alone."""
        return []

    def identity(self) -> tuple[object, object]:
        return hashlib.sha256(self._graph + self._weights_apart.encode()).hexdigest(), self.name

    def in_precision(self, precision: str) -> Self:
        """A graph's arithmetic was fixed at export."""
        return self


def open_export(folder: Path, stanza: Path | None = None) -> Predictor:
    record, calibration = ExportRecord.read(folder), read_calibration(folder)
    verify_checksums(folder, required=record.stored_version > 1)
    try:
        members = zip(member_folders(folder, len(record.members)), record.members, strict=True)
        scorers = [GraphScorer(place, member, record.task, stanza) for place, member in members]
    except InputError:
        raise
    except Exception as error:  # ONNX Runtime and the tokeniser raise plain exceptions.
        raise InputError(f"{folder} is damaged: {brief(error)}") from error
    model = Predictor(scorers, calibration)
    model.reads_either = record.reads_either
    return model
