"""How a backbone's rows are padded, so that a pair scores in a batch as it does alone.

Tokenisers and configs often say nothing of this, or disagree, so the model itself is asked.
"""

from typing import Any, Literal

import torch
from torch import Tensor

from rlnli.errors import InputError, brief

Padding = Literal["right", "left", "none"]  # With none, only rows of one length run together.

# Their positions count from the left, and their masks hide padding in every layer.
_PADDED_RIGHT = ("bert", "roberta", "xlm-roberta", "electra", "distilbert", "deberta-v2")
_TRIED = ("the dog runs", "a cat")
_TOLERANCE = 1e-4  # Of the largest logit. Rounding stays near 1e-6.


def padded_logits(model: Any, pieces: dict[str, Tensor], padding: Padding) -> Tensor:
    """Return ``(batch, n_labels)`` for rows that come padded on the right."""
    if padding == "right":
        return model(**pieces).logits
    lengths, width = pieces["attention_mask"].sum(dim=1), pieces["attention_mask"].shape[1]
    if padding == "left":
        rolled = (torch.arange(width, device=lengths.device) + lengths[:, None]) % width
        return model(**{name: rows.gather(1, rolled) for name, rows in pieces.items()}).logits
    groups = [lengths == length for length in lengths.unique().tolist()]
    if model.config.pad_token_id is None:  # Decoders then refuse more than one row.
        groups = list(lengths.argsort(stable=True)[:, None])
    logits = [
        model(**{name: rows[group, : lengths[group][0]] for name, rows in pieces.items()}).logits
        for group in groups
    ]
    return torch.cat(logits)[lengths.argsort(stable=True).argsort()]


def _padding_piece(tokenizer: Any, model: Any) -> int | None:
    """A head that reads the last piece finds it by the config's id, so that one comes first."""
    rows = range(model.get_input_embeddings().weight.shape[0])
    if (known := getattr(model.config, "pad_token_id", None)) in rows:
        return known
    in_texts = set(tokenizer(*_TRIED)["input_ids"])
    if tokenizer.unk_token_id != tokenizer.eos_token_id:
        in_texts.add(tokenizer.unk_token_id)
    candidates = (tokenizer.pad_token_id, tokenizer.eos_token_id, *tokenizer.all_special_ids)
    return next((piece for piece in candidates if piece in rows and piece not in in_texts), None)


@torch.no_grad()
def _try_sides(tokenizer: Any, model: Any) -> Padding:
    row = tokenizer(*_TRIED, return_attention_mask=True, return_tensors="pt")
    alone = model(**row).logits
    fills = {"input_ids": model.config.pad_token_id}
    batch = {
        name: torch.nn.functional.pad(values, (0, 3), value=fills.get(name, 0)).repeat(2, 1)
        for name, values in row.items()
    }
    sides: tuple[Padding, ...] = ("right", "left")
    for side in sides:
        if (padded_logits(model, batch, side) - alone).abs().max() < _TOLERANCE * alone.abs().max():
            return side
    return "none"


def settle_padding(source: str, tokenizer: Any, model: Any) -> Padding:
    """Give the config and the tokeniser a piece and a side to pad with, and return the side."""
    if (piece := _padding_piece(tokenizer, model)) is None:
        model.config.pad_token_id = None
        return "none"
    is_usual = model.config.model_type in _PADDED_RIGHT and model.config.pad_token_id == piece
    model.config.pad_token_id = piece
    if tokenizer.pad_token_id is None and piece in tokenizer.all_special_ids:
        tokenizer.pad_token = tokenizer.convert_ids_to_tokens(piece)
    try:
        side = "right" if is_usual else _try_sides(tokenizer, model)
    except Exception as error:  # Each architecture fails in its own way.
        raise InputError(f"{source} cannot score a batch of pairs: {brief(error)}") from error
    if side not in ("none", tokenizer.padding_side):
        tokenizer.padding_side = tokenizer.init_kwargs["padding_side"] = side
    return side
