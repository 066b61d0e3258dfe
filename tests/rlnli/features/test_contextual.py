import shutil

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoModel, AutoTokenizer

import rlnli
from rlnli import InputError
from rlnli.features.contextual import ContextualEncoder
from tests.helpers import TINY, toy_pairs

PAIRS = [("The dog runs, florpish.", "A cat moves"), ("The big owl", "")]


@pytest.fixture
def encoded_texts(monkeypatch):
    seen, encode = [], ContextualEncoder.encode

    def counting(self, texts):
        seen.extend(map(tuple, texts))
        return encode(self, texts)

    monkeypatch.setattr(ContextualEncoder, "encode", counting)
    return seen


def train(out, folder, encoder=None, resume=False, **settings):
    settings = TINY | {"embedder.contextual": folder} | settings
    data = toy_pairs()
    return rlnli.train(
        data, dev=data, model="esim", out=out, encoder=encoder, settings=settings, resume=resume
    )


def by_hand(folder, words, layers):
    """Cut each word into pieces by itself, and average them."""
    tokenizer, model = AutoTokenizer.from_pretrained(folder), AutoModel.from_pretrained(folder)
    pieces = [tokenizer(word, add_special_tokens=False)["input_ids"] for word in words]
    ids = [tokenizer.cls_token_id, *(p for own in pieces for p in own), tokenizer.sep_token_id]
    states = model(torch.tensor([ids]), output_hidden_states=True).hidden_states
    states = torch.stack([states[layer][0, 1:-1] for layer in layers], dim=1)
    means = torch.stack([own.mean(dim=0) for own in states.split(list(map(len, pieces)))])
    return torch.layer_norm(means, means.shape[2:]).detach().numpy()


def test_a_tokens_vector_is_the_mean_of_its_pieces(tiny_bert):
    encoder = ContextualEncoder.open(str(tiny_bert), 2)
    assert encoder.record.layers == (0, 2)
    texts = [["The", "dogs", "ca", "n't", "."], [], ["owl"], ["cat"], ["猫", "runs"]]
    for text, actual in zip(texts, encoder.encode(texts), strict=True):
        assert actual.shape == (len(text), 2, 8)
        if text:
            np.testing.assert_allclose(actual, by_hand(tiny_bert, text, (0, 2)), atol=3e-3)


def test_a_long_text_is_read_in_windows_and_a_token_without_pieces_is_zero(tiny_bert):
    encoder, words = ContextualEncoder.open(str(tiny_bert), 1), ["dog", "runs", "cat"] * 20
    long, unspoken = encoder.encode([words, ["dog", "\u200b", "runs"]])
    # 32 positions, less the two special pieces.
    expected = [by_hand(tiny_bert, words[start : start + 30], (2,)) for start in (0, 30)]
    np.testing.assert_allclose(long, np.concatenate(expected), atol=3e-3)
    assert [bool(own.any()) for own in unspoken] == [True, False, True]


def test_each_distinct_text_is_encoded_once_across_runs(tiny_bert, tmp_path, encoded_texts):
    first = train(tmp_path / "first", tiny_bert)
    assert len(encoded_texts) == len({*toy_pairs()["text_a"], *toy_pairs()["text_b"]})
    encoded_texts.clear()
    train(tmp_path / "second", tiny_bert, max_steps=4)
    second = train(tmp_path / "second", shutil.copytree(tiny_bert, tmp_path / "moved"), resume=True)
    assert encoded_texts == []
    assert first.predict(PAIRS) == second.predict(PAIRS)
    encoded_texts.clear()
    first.predict([PAIRS[0]] * 3)
    assert len(encoded_texts) == 2


def test_other_weights_miss_the_cache_and_cannot_resume(tiny_bert, tmp_path, encoded_texts):
    folder = shutil.copytree(tiny_bert, tmp_path / "bert")
    train(tmp_path / "run", folder, max_steps=1)
    model = AutoModel.from_pretrained(folder)
    torch.nn.init.ones_(model.embeddings.LayerNorm.bias)
    model.save_pretrained(folder)
    with pytest.raises(InputError, match="other contextual encoder"):
        train(tmp_path / "run", folder, resume=True)
    train(tmp_path / "other", folder, max_steps=1)
    assert len(encoded_texts) == 2 * len(set(encoded_texts))


def test_the_mix_is_learnt_and_the_model_holds_its_encoder(tiny_bert, tmp_path):
    folder = shutil.copytree(tiny_bert, tmp_path / "bert")
    train(tmp_path / "source", folder)
    weights = load_file(tmp_path / "source/model/weights.safetensors")
    assert len({weights[f"embedder.mix.scalar_parameters.{n}"].item() for n in range(3)}) == 3
    shutil.rmtree(folder)
    expected = train(tmp_path / "run", None, encoder=tmp_path / "source").predict(PAIRS)
    moved = shutil.move(tmp_path / "run/model", tmp_path / "moved")
    for file in ("source/model/model.json", "source/model/README.md"):
        assert str(tmp_path) not in (tmp_path / file).read_text()
    shutil.rmtree(tmp_path / "source")
    assert rlnli.load(moved).predict(PAIRS) == expected
    shutil.rmtree(moved / "contextual")
    with pytest.raises(InputError, match="is damaged"):
        rlnli.load(moved)


@pytest.mark.parametrize("lacking", ["config.json", "model.safetensors", "tokenizer*"])
def test_an_incomplete_folder_is_refused(tiny_bert, tmp_path, lacking):
    folder = shutil.copytree(tiny_bert, tmp_path / "bert", ignore=shutil.ignore_patterns(lacking))
    with pytest.raises(InputError, match=r"Cannot load|no tokeniser"):
        train(tmp_path / "run", folder)
    assert not (tmp_path / "run").exists()
