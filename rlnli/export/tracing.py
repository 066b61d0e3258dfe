"""A network in torch into a graph that takes any batch and any length."""

import logging
import warnings
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from rlnli.data.records import text_table
from rlnli.errors import import_extra
from rlnli.features.batches import PairBatch, TextBatch
from rlnli.models.with_features import WithFeatures
from rlnli.saved.exports import ANSWER, FEATURES, graph_inputs
from rlnli.saved.model_folder import GRAPH_WEIGHTS
from rlnli.support.scratch import scratch_beside
from rlnli.tasks import task_named
from rlnli.tasks.pairs.scorer import NetworkScorer

_OPSET = 19
_MOST_BYTES_INSIDE = 1_500_000_000
_FEWEST_COLUMNS, _ROWS_WITH_OUTLIERS = 16, 3072
# Without the reduced range, sums overflow on CPUs that lack VNNI.
_PRODUCTS = {"op_types_to_quantize": ["LSTM", "MatMul"], "per_channel": True, "reduce_range": True}
# With padding on both sides, so that no shortcut for full rows is traced.
_TRACED = [("A dog runs by the old mill.", "It moves."), ("Owls hunt.", "No bird is awake now.")]


class _ByPosition(nn.Module):
    def __init__(self, network: nn.Module, names: Sequence[str]) -> None:
        super().__init__()
        self.network, self._names = network, names

    def forward(self, *tensors: Tensor) -> Tensor | tuple[Tensor, Tensor]:
        texts: dict[str, TextBatch] = {"a": {}, "b": {}}
        for name, tensor in zip(self._names, tensors, strict=True):
            side, feature = name.split(".")
            texts[side][feature] = tensor
        return self.network(PairBatch(**texts))


def _axes(name: str) -> dict[int, str]:
    return {0: f"{name}.n"} if name.endswith("spellings") else {0: "batch", 1: f"{name[0]}.length"}


def _transposed(graph: Any, matrices: Any) -> Any:
    *batch, rows, columns = range(matrices.type().dim())
    return graph.op("Transpose", matrices, perm_i=[*batch, columns, rows])


def _log_add_exp(graph: Any, one: Any, other: Any) -> Any:
    top = graph.op("Max", one, other)
    parts = (graph.op("Exp", graph.op("Sub", logs, top)) for logs in (one, other))
    return graph.op("Add", top, graph.op("Log", graph.op("Add", *parts)))


def _store(model: Any, path: Path) -> None:
    """A graph is one protocol buffer, which cannot pass 2 GiB. Larger weights lie beside it."""
    onnx = import_extra("onnx", extra="onnx")
    size = sum(len(weight.raw_data) for weight in model.graph.initializer)
    path.with_name(GRAPH_WEIGHTS).unlink(missing_ok=True)  # onnx would add to it.
    onnx.save(model, path, save_as_external_data=size > _MOST_BYTES_INSIDE, location=GRAPH_WEIGHTS)


def trace(scorer: NetworkScorer, path: Path) -> None:
    onnx = import_extra("onnx", extra="onnx")
    table = text_table(_TRACED, task_named(scorer.task).corpus.schema)
    arrays = graph_inputs(scorer.reader.encode(table).batch(np.arange(len(_TRACED))))
    torch.onnx.register_custom_op_symbolic("aten::mT", _transposed, _OPSET)
    torch.onnx.register_custom_op_symbolic("aten::logaddexp", _log_add_exp, _OPSET)
    network = WithFeatures(scorer.network) if scorer.opinions else scorer.network
    outputs = [ANSWER, FEATURES] if scorer.opinions else [ANSWER]
    axes = {key: {0: "batch"} for key in outputs} | {key: _axes(key) for key in arrays}
    # The tracer warns of all that might depend on a shape. The check after it tries other shapes.
    with warnings.catch_warnings(action="ignore"), torch.no_grad(), scratch_beside(path) as scratch:
        torch.onnx.export(
            _ByPosition(network, list(arrays)).eval(),
            tuple(map(torch.from_numpy, arrays.values())),
            str(scratch / path.name),  # Past 2 GiB, torch writes a file for each weight there.
            input_names=list(arrays),
            output_names=outputs,
            dynamic_axes=axes,
            opset_version=_OPSET,
            dynamo=False,  # The newer exporter fixes the length of an LSTM.
        )
        _store(onnx.load(scratch / path.name), path)


def _unshare_lstm_weights(graph: Any) -> None:
    """The quantiser rearranges a weight once for each LSTM that reads it, which scrambles it."""
    weights = {weight.name: weight for weight in graph.initializer}
    used: set[str] = set()
    for number, node in enumerate(graph.node):
        for slot in (1, 2) if node.op_type == "LSTM" else ():
            if (name := node.input[slot]) in used and name in weights:
                graph.initializer.append(weights[name])
                graph.initializer[-1].name = node.input[slot] = f"{name}.{number}"
            used.add(name)


def _bears_rounding(rows: int, columns: int) -> bool:
    # Narrow products cost little, and factorisation machines cannot bear rounding.
    if columns < _FEWEST_COLUMNS:
        return False
    # From base size up, a few inputs of a transformer's second feed-forward product are huge, and
    # one scale for all rounds the rest away. DeBERTa-v3-base then changes one answer in eight.
    return not (rows >= _ROWS_WITH_OUTLIERS and rows >= 4 * columns)


def _spared_products(graph: Any) -> list[str]:
    shapes = {weight.name: list(weight.dims) for weight in graph.initializer}
    names = []
    for node in (node for node in graph.node if node.op_type in ("MatMul", "Gemm")):
        shape = shapes.get(node.input[1], [])[:2]
        if any(flag.name == "transB" and flag.i for flag in node.attribute):
            shape.reverse()
        if len(shape) < 2 or not _bears_rounding(*shape):  # A vector would fail.
            names += [node.name, f"{node.name}_MatMul"]  # The quantiser's name for a Gemm.
    return names


def _fold_constants(source: Path, target: Path, *, apart: bool) -> None:
    """The quantiser takes only those weights that a product reads as they are stored."""
    runtime = import_extra("onnxruntime", extra="onnx")
    options = runtime.SessionOptions()
    options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath, options.log_severity_level = str(target), 4
    if apart:
        key = "session.optimized_model_external_initializers_file_name"
        options.add_session_config_entry(key, f"{target.name}.data")
    runtime.InferenceSession(source, options, providers=["CPUExecutionProvider"])


def quantise(path: Path) -> None:
    """Store weights in 8 bits. The inputs of products are scaled batch by batch."""
    onnx = import_extra("onnx", extra="onnx")
    library = import_extra("onnxruntime.quantization", extra="onnx")
    # It advises on the root logger, which would give that a handler and print our logs twice.
    logging.root.addHandler(silence := logging.NullHandler())
    try:
        with scratch_beside(path) as scratch:
            folded, tables, products = (scratch / f"{step}.onnx" for step in range(3))
            apart = path.with_name(GRAPH_WEIGHTS).exists()
            _fold_constants(path, folded, apart=apart)
            model = onnx.load(folded)
            _unshare_lstm_weights(model.graph)
            spared = _spared_products(model.graph)
            quantize = partial(library.quantize_dynamic, use_external_data_format=apart)
            onnx.save(model, folded, save_as_external_data=apart)
            quantize(folded, tables, op_types_to_quantize=["Gather"])
            quantize(tables, products, nodes_to_exclude=spared, **_PRODUCTS)
            _store(onnx.load(products), path)
    finally:
        logging.root.removeHandler(silence)
