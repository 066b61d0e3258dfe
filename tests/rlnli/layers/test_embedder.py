import pytest
import torch

from tests.helpers import batch_of, build_model


def test_similarity_is_the_cosine_to_the_nearest_word_of_the_other_text(tmp_path):
    vectors = tmp_path / "vectors.txt"
    vectors.write_text("dog 2 0\ncat 3 4\nowl -1 0\n")
    blueprint, network = build_model("esim", {"embedder.similarity": True, "vectors": str(vectors)})
    pairs = [("dog owl", "cat dog"), ("dog dog", "owl"), ("dog cat", "")]
    a, b = network.embedder.pair(batch_of(blueprint, pairs))
    torch.testing.assert_close(a.tokens[..., -1], torch.tensor([[1, -0.6], [-1, -1], [0, 0]]))
    assert b.tokens[0, :, -1].tolist() == pytest.approx([0.6, 1])


@pytest.mark.parametrize("zero", [True, False])
def test_unknown_words_start_at_zero_if_asked(tmp_path, zero):
    vectors = tmp_path / "vectors.txt"
    vectors.write_text("dog 2 0\n")
    settings = {"embedder.zero_unknown": zero, "vectors": str(vectors)}
    blueprint, network = build_model("marker", settings)
    unknown, known = network.embedder(batch_of(blueprint, [("florpish dog", "")]).a).tokens[0]
    assert unknown.any() != zero and known.tolist() == [2, 0]


def test_training_hides_whole_word_vectors_and_leaves_their_flags():
    blueprint, network = build_model("esim", {"embedder.hide_words": 0.25})
    text = batch_of(blueprint, [("dog " * 96, "dog")] * 20).a
    plain, trained = (network.embedder.train(mode)(text).tokens for mode in (False, True))
    hidden = ~trained[..., :-3].any(dim=-1)
    assert hidden.float().mean().item() == pytest.approx(0.25, abs=0.03)
    assert torch.equal(trained[~hidden], plain[~hidden])
    assert trained[..., -3:].all() and plain.all()
