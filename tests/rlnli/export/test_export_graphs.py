"""Graphs of the encoders with a fast path, and graphs whose weights lie beside them."""

import shutil

import numpy as np
import onnx
import pytest
from transformers import AutoTokenizer

import rlnli
from rlnli.export import tracing
from tests.rlnli.ops.test_encoders import FAMILIES, backbone

PAIRS = [("the dog runs", "cat"), ("dog", "cat"), ("the cat " * 30, "the dog")]


def probabilities(model):
    return np.array([list(p.probabilities.values()) for p in rlnli.load(model).predict(PAIRS)])


def classifier(family, tiny_bert, folder):
    kind, keys = FAMILIES[family]
    sizes = {"vocab_size": 61, "intermediate_size": 160, "type_vocab_size": 2, "pad_token_id": 0}
    backbone(kind, keys | sizes).save_pretrained(folder)
    AutoTokenizer.from_pretrained(tiny_bert).save_pretrained(folder)
    return f"hf:{folder}"


@pytest.mark.parametrize("family", ["roberta", "deberta-v3"])
def test_a_graph_packs_its_pieces_and_answers_as_torch_does(cli, family, tiny_bert, tmp_path):
    model = classifier(family, tiny_bert, tmp_path / "hub")
    assert "Tracing transformer" in cli("export", model, "--out", tmp_path / "export").err
    np.testing.assert_allclose(probabilities(tmp_path / "export"), probabilities(model), atol=1e-5)
    assert "NonZero" in {
        node.op_type for node in onnx.load(tmp_path / "export/model.onnx").graph.node
    }


@pytest.mark.parametrize(("flags", "tolerance"), [([], 1e-5), (["--int8"], 0.05)])
def test_large_weights_lie_beside_their_graph(
    cli, tiny_bert, tmp_path, monkeypatch, flags, tolerance
):
    monkeypatch.setattr(tracing, "_MOST_BYTES_INSIDE", 0)
    model = classifier("bert", tiny_bert, tmp_path / "hub")
    cli("export", model, "--out", tmp_path / "export", *flags)
    moved = shutil.move(tmp_path / "export", tmp_path / "moved")
    np.testing.assert_allclose(probabilities(moved), probabilities(model), atol=tolerance)
    weights = moved / "model.onnx.data"
    weights.write_bytes(weights.read_bytes()[::-1])
    with pytest.raises(rlnli.InputError, match=r"model\.onnx\.data"):
        rlnli.load(moved)
