"""DeBERTa's scores between contents and distances: He et al., ICLR 2021, equation 4.

``transformers`` projects all 512 distances in every layer, and copies them for each row. Here only
those that a batch has are read, and outside training they are projected once.
"""

from typing import Any

import torch
from torch import Tensor

from rlnli.ops.chance import dropout


def is_deberta_v3(config: Any) -> bool:
    """Its class also builds version 2, with a convolution, and other variants."""
    wanted = {
        "relative_attention": True,
        "share_att_key": True,
        "pooler_hidden_act": "gelu",
        "conv_kernel_size": 0,
        "embedding_size": config.hidden_size,
        "attention_head_size": config.hidden_size // config.num_attention_heads,
    }
    unset = wanted | {"relative_attention": False, "share_att_key": False}
    return (
        all(getattr(config, key, unset[key]) == value for key, value in wanted.items())
        and sorted(config.pos_att_type or ()) == ["c2p", "p2c"]
        and getattr(config, "position_buckets", -1) > 0
    )


class RelativePositions:
    def __init__(self, encoder: Any, heads: int) -> None:
        from transformers.models.deberta_v2.modeling_deberta_v2 import make_log_bucket_position

        self._encoder, self._heads = encoder, heads
        span, farthest = encoder.position_buckets, encoder.max_relative_positions
        self._reach = 2 * max(span, farthest)  # Beyond it, all distances share the outer rows.
        distances = torch.arange(-self._reach, self._reach + 1)
        buckets = make_log_bucket_position(distances, span, farthest).long()
        self._table_rows = (buckets + span).clamp(0, 2 * span - 1)
        self._kept: dict[Any, tuple[object, list[Tensor]]] = {}

    def in_use(self, ids: Tensor) -> "Distances":
        places = torch.arange(ids.shape[1], device=ids.device)
        distances = (places[:, None] - places).clamp(-self._reach, self._reach)
        rows = self._table_rows.to(ids.device)[distances + self._reach]  # (query, key)
        used = torch.arange(rows.min(), rows.max() + 1, device=ids.device)
        return Distances(self, used, rows - rows.min())

    def _by_head(self, attention: Any, table: Tensor) -> list[Tensor]:
        projected = (project(table) for project in (attention.query_proj, attention.key_proj))
        return [part.view(table.shape[0], self._heads, -1).permute(1, 2, 0) for part in projected]

    def projected(self, attention: Any, used: Tensor) -> list[Tensor]:
        """Return the used distances as queries and as keys, each ``(heads, width, n_used)``."""
        encoder = self._encoder
        if attention.training or torch.is_grad_enabled():
            self._kept.clear()
            table = encoder.rel_embeddings(used)
            if "layer_norm" in encoder.norm_rel_ebd:
                table = encoder.LayerNorm(table)
            rate = attention.pos_dropout.p if attention.training else 0
            return self._by_head(attention, dropout(table, rate))
        weight = attention.key_proj.weight
        state = weight.data_ptr(), weight._version  # Loading or moving weights changes these.
        kept = self._kept.get(attention)
        if kept is None or kept[0] != state:
            with torch.autocast(used.device.type, enabled=False):
                parts = self._by_head(attention, encoder.get_rel_embedding())
            kept = self._kept[attention] = state, [part.permute(2, 0, 1) for part in parts]
        return [part.index_select(0, used).permute(1, 2, 0) for part in kept[1]]


class Distances:
    """Those between the pieces of one batch."""

    def __init__(self, positions: RelativePositions, used: Tensor, columns: Tensor) -> None:
        self._positions, self._used, self._columns = positions, used, columns

    def scores(self, attention: Any, queries: Tensor, keys: Tensor, *, first_only: bool) -> Tensor:
        """Return ``(heads, batch, n_queries, n_keys)`` for two ``(heads, batch, n, width)``."""
        as_queries, as_keys = self._positions.projected(attention, self._used)
        columns = self._columns[:1] if first_only else self._columns
        of_queries = _picked(queries, as_keys, columns)
        return of_queries + _picked(keys, as_queries, columns.transpose(0, 1)).transpose(2, 3)


def _picked(contents: Tensor, distances: Tensor, columns: Tensor) -> Tensor:
    heads, batch, length, _ = contents.shape
    every = (contents.flatten(1, 2) @ distances).view(heads, batch, length, -1)
    return every.gather(3, columns.expand(heads, batch, -1, -1))
