import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper

from rlnli.export.tracing import quantise


@pytest.mark.parametrize(("rows", "is_exact"), [(1536, False), (3072, True)])
def test_a_base_size_feed_forward_product_survives_an_outlier(tmp_path, rows, is_exact):
    chance = np.random.default_rng(0)
    weight = chance.normal(size=(rows, 32)).astype(np.float32)
    inputs = chance.normal(size=(2, rows)).astype(np.float32)
    inputs[0, 0] = 1000
    graph = helper.make_graph(
        [helper.make_node("MatMul", ["x", "w"], ["y"], name="product")],
        "feed-forward",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, inputs.shape)],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, [2, 32])],
        [numpy_helper.from_array(weight, "w")],
    )
    model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 19)])
    onnx.save(model, path := tmp_path / "model.onnx")
    quantise(path)
    (found,) = onnxruntime.InferenceSession(path).run(None, {"x": inputs})
    assert np.allclose(found, inputs @ weight, atol=0.05) == is_exact
