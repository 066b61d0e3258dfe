"""A network in torch into a graph that takes any batch and any length."""

import io
import logging
import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from rlnli.data.batches import PairBatch, TextBatch
from rlnli.data.records import pair_table
from rlnli.errors import import_extra
from rlnli.export.folder import graph_inputs
from rlnli.networks import NetworkScorer

_OPSET = 19
# Without the reduced range, sums overflow on CPUs that lack VNNI. The library's scales by channel
# break an LSTM that reads both texts.
_QUANTISED = {
    "Gather": {},
    "LSTM": {"reduce_range": True},
    "MatMul": {"reduce_range": True, "per_channel": True},
}
# With padding on both sides, so that no shortcut for full rows is traced.
_TRACED = [("A dog runs by the old mill.", "It moves."), ("Owls hunt.", "No bird is awake now.")]


class _ByPosition(nn.Module):
    def __init__(self, network: nn.Module, names: Sequence[str]) -> None:
        super().__init__()
        self.network, self._names = network, names

    def forward(self, *tensors: Tensor) -> Tensor:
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
    parts = (graph.op("Exp", graph.op("Sub", own, top)) for own in (one, other))
    return graph.op("Add", top, graph.op("Log", graph.op("Add", *parts)))


def traced(scorer: NetworkScorer) -> bytes:
    arrays = graph_inputs(scorer.reader.encode(pair_table(_TRACED)).batch(np.arange(len(_TRACED))))
    torch.onnx.register_custom_op_symbolic("aten::mT", _transposed, _OPSET)
    torch.onnx.register_custom_op_symbolic("aten::logaddexp", _log_add_exp, _OPSET)
    graph = io.BytesIO()
    # The tracer warns of all that might depend on a shape. The check after it tries other shapes.
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        torch.onnx.export(
            _ByPosition(scorer.network, list(arrays)).eval(),
            tuple(map(torch.from_numpy, arrays.values())),
            graph,  # type: ignore[arg-type]
            input_names=list(arrays),
            output_names=["log_probabilities"],
            dynamic_axes={"log_probabilities": {0: "batch"}} | {own: _axes(own) for own in arrays},
            opset_version=_OPSET,
            dynamo=False,  # The newer exporter fixes the length of an LSTM.
        )
    return graph.getvalue()


def quantised(graph: bytes) -> bytes:
    """Store weights in 8 bits. The inputs of products are scaled batch by batch."""
    library = import_extra("onnxruntime.quantization", extra="onnx")
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)  # It advises on the root logger.
    try:
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch) / "graph.onnx"
            path.write_bytes(graph)
            library.quant_pre_process(path, path, skip_symbolic_shape=True)
            for operator, options in _QUANTISED.items():
                library.quantize_dynamic(path, path, op_types_to_quantize=[operator], **options)
            return path.read_bytes()
    finally:
        logging.disable(before)
