"""The logits of BERT, RoBERTa and DeBERTa-v3 classifiers, without work that cannot reach them.

It reads the modules of the ``transformers`` model, whose own forward pass is the reference. Linear
layers see real pieces only, and the last layer goes on with the first piece alone, since the head
reads no other.
"""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from rlnli.ops.chance import dropout
from rlnli.ops.linear import linear
from rlnli.ops.packing import Packing
from rlnli.ops.relative_positions import RelativePositions, is_deberta_v3

_LIKE_ROBERTA = ("roberta", "xlm-roberta")


def has_fast_path(backbone: Any) -> bool:
    config = backbone.config
    if config.model_type == "deberta-v2":
        return is_deberta_v3(config)
    return config.model_type in ("bert", *_LIKE_ROBERTA) and not config.is_decoder


def _rate(module: nn.Dropout) -> float:
    return module.p if module.training else 0.0


def _dropped(states: Tensor, module: nn.Dropout) -> Tensor:
    return dropout(states, _rate(module))


def _through(layer: nn.Linear, inputs: Tensor) -> Tensor:
    return linear(inputs, layer.weight, layer.bias)


def _added_and_normalised(output: Any, update: Tensor, states: Tensor) -> Tensor:
    return output.LayerNorm(_dropped(_through(output.dense, update), output.dropout) + states)


def _attended(
    queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor | None, scale: float, rate: float
) -> Tensor:
    """All are ``(heads, batch, length, width)``, and ``bias`` broadcasts to the scores."""
    if not queries.is_cpu:
        bias = None if bias is None else bias.clamp(min=-1e4).to(queries.dtype)
        return nn.functional.scaled_dot_product_attention(
            queries, keys, values, bias, dropout_p=rate, scale=scale
        )
    # On a CPU, bfloat16 would compile a kernel for each length, and the fused one is no faster.
    with torch.autocast("cpu", enabled=False):
        scores = queries.float() @ keys.float().transpose(2, 3)
        scores = scores * scale if bias is None else torch.add(bias, scores, alpha=scale)
        return dropout(scores.softmax(dim=-1), rate) @ values.float()


class FastEncoder:
    def __init__(self, backbone: Any) -> None:
        self._backbone, self._heads = backbone, backbone.config.num_attention_heads
        self._kind = backbone.config.model_type
        self._relative = None
        if self._kind == "deberta-v2":
            self._relative = RelativePositions(backbone.base_model.encoder, self._heads)

    def logits(self, pieces: Mapping[str, Tensor]) -> Tensor:
        """Return ``(batch, n_labels)`` for what a tokeniser gives, padded on the right."""
        packing = Packing(pieces["attention_mask"])
        states = self._embedded(pieces, packing)  # (n_real, hidden)
        distances = self._relative.in_use(pieces["input_ids"]) if self._relative else None
        layers = self._backbone.base_model.encoder.layer
        for layer in layers:
            attention, is_last = layer.attention, layer is layers[-1]
            asking = states.index_select(0, packing.first_pieces) if is_last else states
            projections = self._projections(attention.self)
            queries, keys, values = (
                _through(project, inputs)
                for project, inputs in zip(projections, (asking, states, states), strict=True)
            )
            queries = self._by_head(queries[:, None] if is_last else packing.padded(queries))
            keys, values = (self._by_head(packing.padded(part)) for part in (keys, values))
            bias, scale = packing.floor, (self._backbone.config.hidden_size // self._heads) ** -0.5
            bias = None if bias is None else bias[None]
            if distances is not None:
                scale *= 3**-0.5  # A score has three terms.
                relative = distances.scores(attention.self, queries, keys, first_only=is_last)
                bias = relative * scale if bias is None else bias.add(relative, alpha=scale)
            seen = _attended(queries, keys, values, bias, scale, _rate(attention.self.dropout))
            seen = seen.permute(1, 2, 0, 3).flatten(2)  # (batch, length or 1, hidden)
            seen = seen[:, 0] if is_last else packing.packed(seen)
            states = _added_and_normalised(attention.output, seen, asking)
            widen = layer.intermediate
            widened = widen.intermediate_act_fn(_through(widen.dense, states))
            states = _added_and_normalised(layer.output, widened, states)
        return self._classified(states)

    def _projections(self, attention: Any) -> tuple[nn.Linear, nn.Linear, nn.Linear]:
        if self._relative:
            return attention.query_proj, attention.key_proj, attention.value_proj
        return attention.query, attention.key, attention.value

    def _by_head(self, padded: Tensor) -> Tensor:
        """Heads come first, so that one product meets a head's positions with all of its pieces."""
        by_head = padded.view(padded.shape[0], padded.shape[1], self._heads, -1)
        return by_head.permute(2, 0, 1, 3).contiguous()

    def _embedded(self, pieces: Mapping[str, Tensor], packing: Packing) -> Tensor:
        tables, ids = self._backbone.base_model.embeddings, pieces["input_ids"]
        states = tables.word_embeddings(packing.packed(ids))
        if tables.token_type_embeddings is not None:
            types = pieces.get("token_type_ids", torch.zeros_like(ids))
            states = states + tables.token_type_embeddings(packing.packed(types))
        if self._kind in _LIKE_ROBERTA:
            positions = tables.create_position_ids_from_input_ids(ids, tables.padding_idx)
        else:
            positions = pieces["attention_mask"].cumsum(dim=1) - 1
        if tables.position_embeddings is not None:
            states = states + tables.position_embeddings(packing.packed(positions))
        return _dropped(tables.LayerNorm(states), tables.dropout)

    def _classified(self, first: Tensor) -> Tensor:
        model = self._backbone
        if self._kind in _LIKE_ROBERTA:
            head = model.classifier
            pooled = head.dense(_dropped(first, head.dropout)).tanh()
            return head.out_proj(_dropped(pooled, head.dropout))
        if self._relative:
            pooled = nn.functional.gelu(model.pooler.dense(_dropped(first, model.pooler.dropout)))
        else:
            pooled = model.base_model.pooler.dense(first).tanh()
        return model.classifier(_dropped(pooled, model.dropout))
