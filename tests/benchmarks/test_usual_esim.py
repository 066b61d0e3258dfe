import torch

from benchmarks.usual_esim import UsualEsim
from tests.helpers import batch_of, build_model


def test_the_baseline_gives_the_same_logits_and_gradients_from_the_same_weights():
    blueprint, ours = build_model("esim", preset="paper")
    usual = UsualEsim(ours).eval()
    pairs = [
        ("The dog", "A cat sleeps now"),
        ("The big big owl runs.", "A"),
        ("A fox runs", "A fox"),
    ]
    batch = batch_of(blueprint, pairs)

    actual, expected = ours.score(ours.embedder(batch.a), ours.embedder(batch.b)), usual(batch)

    torch.testing.assert_close(actual, expected, atol=1e-6, rtol=1e-5)
    (actual + expected).square().sum().backward()
    torch.testing.assert_close(ours.embedder.words.table.grad.to_dense(), usual.words.weight.grad)
