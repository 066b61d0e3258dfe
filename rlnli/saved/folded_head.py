"""A transformer's saved head, changed so that other libraries give rlnli's probabilities.

The head as it was trained lies beside it. rlnli reads that one, so no calibration changes a bit of
the network that it loads.
"""

from pathlib import Path

from safetensors.torch import load_file, save

from rlnli.errors import InputError
from rlnli.models.blueprint import Blueprint
from rlnli.saved.cards import CARD
from rlnli.saved.model_folder import (
    BACKBONE_CONFIG,
    BACKBONE_WEIGHTS,
    HEAD,
    UNFOLDED,
    weights_checksum,
)
from rlnli.saved.unfinished import read_card
from rlnli.support.files import read_object
from rlnli.support.outputs import write_bytes, write_json, write_text

# A backbone may bring these, which would make CrossEncoder give logits and not probabilities.
_ACTIVATIONS = ("sentence_transformers", "sbert_ce_default_activation_function")
_ADVICE_OF_FORMAT_4 = " If it holds a `calibration.json`, divide the logits by its temperature."


def fold_head(folder: Path, blueprint: Blueprint, temperature: float) -> None:
    """Divide the last layer. With ``one_logit``, keep only the log-odds of the second label."""
    assert blueprint.backbone
    names, one_logit = blueprint.backbone.head(), blueprint.one_logit
    if temperature == 1 and not one_logit and not (folder / HEAD).exists():
        return
    weights = load_file(folder / BACKBONE_WEIGHTS)
    if not (folder / HEAD).exists():
        if lacking := set(names) - set(weights):
            raise InputError(f"The transformer is saved without {min(lacking)}, its last layer.")
        metadata = {UNFOLDED: weights_checksum(folder / BACKBONE_WEIGHTS)}
        write_bytes(folder / HEAD, save({name: weights[name] for name in names}, metadata))
    for name, rows in load_file(folder / HEAD).items():  # (n_labels, ...)
        logits = (rows[1] - rows[0])[None] if one_logit else rows
        weights[name] = logits / temperature
    content = save(weights, {"format": "pt"})
    del weights  # They keep the file mapped.
    write_bytes(folder / BACKBONE_WEIGHTS, content)
    if one_logit:
        _describe_one_logit(folder / BACKBONE_CONFIG, blueprint.labels[1])
    if _ADVICE_OF_FORMAT_4 in (card := read_card(folder)):
        write_text(folder / CARD, card.replace(_ADVICE_OF_FORMAT_4, ""))


def _describe_one_logit(path: Path, label: str) -> None:
    dropped = (*_ACTIVATIONS, "problem_type", "num_labels")
    config = {key: value for key, value in read_object(path).items() if key not in dropped}
    write_json(path, config | {"id2label": {"0": label}, "label2id": {label: 0}})
