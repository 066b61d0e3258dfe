"""Hub classifiers of each family answer as plain transformers does for one pair alone."""

import numpy as np
import pytest
import torch
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from transformers import (
    AutoConfig,
    AutoModelForSequenceClassification,
    AutoTokenizer,
    PreTrainedTokenizerFast,
)

import rlnli
from tests.rlnli.models.test_transformer import STILL, answers, train, with_head

WORDS = ["<s>", "<pad>", "</s>", "<unk>", "the", "dog", "runs", "a", "cat", "moves"]
PAIRS = [("the dog runs", "a cat moves"), ("dog", "cat"), ("the " * 9, "a dog"), ("cat", "dog")]
SIZES = {"hidden_size": 8, "num_attention_heads": 2, "num_hidden_layers": 1, "vocab_size": 10}
USUAL = {"max_position_embeddings": 32, "intermediate_size": 8}
SEPARATED = "<s> $A </s> $B </s>"
KINDS = {
    "bert": USUAL,
    "roberta": USUAL,
    "fnet": USUAL,  # It has no mask, so padding on either side changes its answer.
    "xlnet": {"d_head": 4, "d_inner": 8},
    "gpt2": {"n_positions": 32},
    "bart": {"max_position_embeddings": 32, "decoder_layers": 1, "decoder_attention_heads": 2}
    | {"encoder_ffn_dim": 8, "decoder_ffn_dim": 8, "init_std": 0.5},
}


def classifier(folder, kind, *, config_pad=1, pad="<pad>", side="right", template=SEPARATED):
    pieces = Tokenizer(models.WordLevel({word: n for n, word in enumerate(WORDS)}, "<unk>"))
    pieces.pre_tokenizer = pre_tokenizers.Whitespace()
    pieces.post_processor = processors.TemplateProcessing(
        single="$A", pair=template, special_tokens=[("<s>", 0), ("</s>", 2)]
    )
    PreTrainedTokenizerFast(
        tokenizer_object=pieces, pad_token=pad, eos_token="</s>", padding_side=side
    ).save_pretrained(folder)
    ids = {"pad_token_id": config_pad, "bos_token_id": 0, "eos_token_id": 2}
    settings = SIZES | KINDS[kind] | ids | {"num_labels": 3, "initializer_range": 0.5}
    torch.manual_seed(0)
    config = AutoConfig.for_model(kind, **settings)
    AutoModelForSequenceClassification.from_config(config).save_pretrained(folder)
    return folder


@torch.no_grad()
def logits_alone(folder, pairs=PAIRS, **options):
    tokenizer = AutoTokenizer.from_pretrained(folder)
    model = AutoModelForSequenceClassification.from_pretrained(folder)
    rows = (tokenizer(*pair, return_tensors="pt", **options) for pair in pairs)
    return torch.cat([model(**row).logits for row in rows])


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("xlnet", {"side": "left"}),
        ("xlnet", {}),
        ("bert", {"side": "left"}),
        ("bert", {"config_pad": None}),
        ("roberta", {"pad": None}),
        ("bart", {}),
        ("fnet", {}),
        ("gpt2", {"config_pad": None, "side": "left"}),
        ("gpt2", {"config_pad": None, "pad": None, "template": "$A $B"}),
        ("gpt2", {"config_pad": 0}),
        ("gpt2", {"config_pad": None, "pad": None}),  # Its only special token ends each text.
    ],
)
def test_a_batch_gives_what_each_pair_gives_alone(tmp_path, kind, options):
    source = classifier(tmp_path, kind, **options)
    expected = logits_alone(source).softmax(-1)
    np.testing.assert_allclose(answers(rlnli.load(f"hf:{source}"), PAIRS), expected, atol=1e-5)


def test_a_backbone_with_nothing_to_pad_with_trains_a_row_at_a_time(tmp_path):
    source = classifier(tmp_path / "hub", "gpt2", config_pad=None, pad=None)
    model = train(tmp_path / "run", source, **STILL)
    expected = logits_alone(tmp_path / "run/model").softmax(-1)
    np.testing.assert_allclose(answers(model, PAIRS), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("kind", "options"),
    [("xlnet", {}), ("gpt2", {"config_pad": None, "pad": None, "template": "$A $B"})],
)
def test_once_trained_it_is_batched_rightly_by_transformers_too(tmp_path, kind, options):
    model = train(tmp_path / "run", classifier(tmp_path / "hub", kind, **options), **STILL)
    folder = tmp_path / "run/model"
    batch = AutoTokenizer.from_pretrained(folder)(PAIRS, padding=True, return_tensors="pt")
    logits = AutoModelForSequenceClassification.from_pretrained(folder)(**batch).logits.detach()
    np.testing.assert_allclose(answers(model, PAIRS), logits.softmax(-1), atol=1e-5)
    np.testing.assert_allclose(logits, logits_alone(folder), atol=1e-4)


@pytest.mark.parametrize(("kind", "length"), [("bert", 32), ("roberta", 30), ("bart", 32)])
def test_every_usable_position_is_read(tmp_path, kind, length):
    source, long = classifier(tmp_path, kind), [("the dog runs " * 20, "a cat")]
    model = rlnli.load(f"hf:{source}")
    expected = logits_alone(source, long, truncation=True, max_length=length).softmax(-1)
    np.testing.assert_allclose(answers(model, long), expected, atol=1e-5)
    assert model.scorers[0].reader.max_length == length


@pytest.mark.parametrize(
    ("labels", "signs"),
    [
        (["LABEL_0"], [1.0]),
        (["irrelevant", "relevant"], [-1.0, 1.0]),
        (["Relevant", "Not Relevant"], [1.0, -1.0]),
    ],
)
def test_a_reranker_ranks_by_its_log_odds(tiny_bert, tmp_path, labels, signs):
    source = with_head(tiny_bert, tmp_path, labels)
    model, texts = rlnli.load(f"hf:{source}"), ["a cat", "the dog runs", "dog"]
    odds = logits_alone(source, [("the dog", text) for text in texts]) @ torch.tensor(signs)
    scores = {ranked.text: ranked.score for ranked in model.rank("the dog", texts)}
    np.testing.assert_allclose([scores[text] for text in texts], odds.sigmoid(), atol=1e-5)
    assert (model.task, model.labels) == ("ranking", ["irrelevant", "relevant"])


def test_an_export_pads_as_its_backbone_needs_or_is_refused(cli, tmp_path):
    source = classifier(tmp_path / "xlnet", "xlnet")
    cli("export", f"hf:{source}", "--out", tmp_path / "export")
    expected = logits_alone(source).softmax(-1)
    np.testing.assert_allclose(answers(rlnli.load(tmp_path / "export"), PAIRS), expected, atol=1e-4)
    source = classifier(tmp_path / "fnet", "fnet")
    assert "reads padding" in cli("export", f"hf:{source}", "--out", tmp_path / "no", status=2).err
