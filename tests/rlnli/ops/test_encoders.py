"""The fast path against the forward pass of transformers itself."""

import pytest
import torch
from transformers import AutoConfig, AutoModelForSequenceClassification

from rlnli.ops.encoders import FastEncoder, has_fast_path

LONGEST = 40
V3 = {"relative_attention": True, "share_att_key": True, "pos_att_type": ["p2c", "c2p"]}
V3 |= {"position_buckets": 8, "norm_rel_ebd": "layer_norm", "position_biased_input": False}
V3 |= {"pooler_hidden_size": 12, "pooler_dropout": 0.1}
FAMILIES = {
    "bert": ("bert", {}),
    "roberta": ("roberta", {"max_position_embeddings": LONGEST + 2}),
    "xlm-roberta": ("xlm-roberta", {"max_position_embeddings": LONGEST + 2}),
    "deberta-v3": ("deberta-v2", V3),
    "deberta-v3 with positions": ("deberta-v2", V3 | {"position_biased_input": True}),
}


def backbone(kind, keys):
    sizes = {"hidden_size": 12, "num_hidden_layers": 3, "num_attention_heads": 3, "vocab_size": 30}
    sizes |= {"intermediate_size": 20, "max_position_embeddings": LONGEST, "num_labels": 3}
    torch.manual_seed(0)
    model = AutoModelForSequenceClassification.from_config(
        AutoConfig.for_model(kind, **sizes | keys)
    )
    for weight in model.parameters():  # Biases and norms start where a mistake would not show.
        weight.data.normal_(std=0.4)
    return model.eval()


@pytest.fixture(params=FAMILIES)
def model(request):
    return backbone(*FAMILIES[request.param])


def pieces(model, lengths):
    torch.manual_seed(1)
    mask = torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]
    ids = torch.randint(2, 30, mask.shape).where(mask, model.config.pad_token_id)
    batch = {"input_ids": ids, "attention_mask": mask.long()}
    if model.config.model_type == "bert":
        batch["token_type_ids"] = torch.randint(2, mask.shape) * mask
    return batch


def gradients(model, logits):
    model.zero_grad()
    logits.sin().sum().backward()
    return {name: weight.grad for name, weight in model.named_parameters()}


@pytest.mark.parametrize("lengths", [[3, 9, 1, 7], [5, 5], [LONGEST, 2, 23], [1]])
def test_logits_and_gradients_are_those_of_transformers(model, lengths):
    batch, fast = pieces(model, lengths), FastEncoder(model)
    assert has_fast_path(model)
    expected, actual = model(**batch).logits, fast.logits(batch)
    torch.testing.assert_close(actual, expected, atol=1e-5, rtol=1e-4)
    torch.testing.assert_close(
        gradients(model, actual), gradients(model, expected), atol=1e-4, rtol=1e-3
    )
    with torch.no_grad():
        torch.testing.assert_close(fast.logits(batch), expected, atol=1e-5, rtol=1e-4)


def test_dropout_spreads_the_logits_as_that_of_transformers_does(model):
    batch = {name: row.expand(3000, -1) for name, row in pieces(model.train(), [6]).items()}
    with torch.no_grad():
        # DeBERTa draws one mask of the distances for a batch, so there are many batches.
        parts = [{name: rows[:50] for name, rows in batch.items()}] * 60
        ours = torch.cat(list(map(FastEncoder(model).logits, parts)))
        theirs = torch.cat([model(**part).logits for part in parts])
    torch.testing.assert_close(ours.std(dim=0), theirs.std(dim=0), rtol=0.15, atol=0)
    assert ((ours.mean(dim=0) - theirs.mean(dim=0)).abs() < 0.15 * theirs.std(dim=0)).all()


def test_kept_distances_follow_the_weights():
    model = backbone("deberta-v2", V3)
    batch, fast = pieces(model, [9, 4]), FastEncoder(model)

    def agree():
        with torch.no_grad():
            return fast.logits(batch).allclose(model.eval()(**batch).logits, atol=1e-5)

    assert agree()
    fast.logits(batch).sum().backward()
    torch.optim.AdamW(model.parameters(), 0.1, fused=True).step()
    assert agree()
    model.load_state_dict({name: 0.5 * weight for name, weight in model.state_dict().items()})
    assert agree()


def test_linear_layers_see_real_pieces_alone(model):
    rows = []
    for layer in model.base_model.encoder.layer:
        layer.output.LayerNorm.register_forward_hook(lambda _, __, out: rows.append(len(out)))
    FastEncoder(model).logits(pieces(model, [3, 9, 1, 7]))
    assert rows == [24, 24, 4]  # 20 pieces, rounded up; with padding there would be 36.


@pytest.mark.parametrize(
    ("kind", "keys"),
    [
        ("deberta-v2", V3 | {"conv_kernel_size": 3}),
        ("deberta-v2", V3 | {"share_att_key": False}),
        ("deberta-v2", V3 | {"pos_att_type": ["c2p"]}),
        ("bert", {"is_decoder": True}),
        ("electra", {}),
    ],
)
def test_other_variants_are_left_to_transformers(kind, keys):
    assert not has_fast_path(backbone(kind, keys))
