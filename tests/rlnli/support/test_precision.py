import pytest
import torch

import rlnli
from rlnli.errors import InputError
from rlnli.support.precision import exact_inference, training_dtype


@pytest.fixture
def cpu(monkeypatch):
    """Stand in for a machine with no GPU and the given processor."""

    def choose(name, avx512_bf16, amx_bf16):
        found = {"cpu_name": name, "amx_bf16": amx_bf16}
        monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
        monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: found)
        monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: avx512_bf16)

    return choose


@pytest.mark.parametrize(
    ("name", "avx512_bf16", "amx_bf16", "expected"),
    [
        ("AMD EPYC", True, False, torch.bfloat16),
        ("AMD EPYC", False, False, torch.float32),
        ("Intel Xeon", True, True, torch.bfloat16),
        ("Intel Xeon", True, False, torch.float32),
        ("Intel Xeon", False, False, torch.float32),
    ],
)
def test_auto_takes_bfloat16_only_where_it_is_faster(cpu, name, avx512_bf16, amx_bf16, expected):
    cpu(name, avx512_bf16, amx_bf16)
    assert training_dtype("auto") == expected


def test_bfloat16_can_be_asked_for_wherever_the_cpu_has_it(cpu):
    cpu("Intel Xeon", True, False)
    assert training_dtype("bf16") == torch.bfloat16
    cpu("Intel Xeon", False, False)
    with pytest.raises(InputError, match="no bfloat16"):
        training_dtype("bf16")


def test_prediction_ignores_the_callers_tf32_and_leaves_it_as_it_was(esim_run, monkeypatch):
    model, pairs = rlnli.load(esim_run), [("The dog runs.", "A dog moves")]
    expected = model.predict(pairs)
    monkeypatch.setattr(torch.backends, "fp32_precision", "tf32")
    assert model.predict(pairs) == expected
    with exact_inference():
        with exact_inference():
            pass
        assert torch.backends.cuda.matmul.fp32_precision == "ieee"
    assert torch.backends.cuda.matmul.fp32_precision == "tf32"
    torch.backends.fp32_precision = "ieee"
    assert torch.backends.cuda.matmul.fp32_precision == "ieee"
