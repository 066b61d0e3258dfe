"""A transformer's saved head, changed so that other libraries give rlnli's probabilities.

The head as it was trained lies beside it. rlnli reads that one, so no calibration changes a bit of
the network that it loads.
"""

from collections.abc import Collection
from pathlib import Path

from safetensors.torch import load_file, save

from rlnli.data.pair_tasks import POSITIVE, TASK_LABELS, PairTask
from rlnli.errors import InputError
from rlnli.saved.model_folder import (
    BACKBONE_CONFIG,
    BACKBONE_WEIGHTS,
    HEAD,
    UNFOLDED,
    weights_checksum,
)
from rlnli.saved.unfinished import CARD, read_card
from rlnli.support.files import read_record
from rlnli.support.outputs import replacing, write_json, write_text

# A backbone may bring these, which would make CrossEncoder give logits and not probabilities.
_ACTIVATIONS = ("sentence_transformers", "sbert_ce_default_activation_function")
_ADVICE_OF_FORMAT_4 = " If it holds a `calibration.json`, divide the logits by its temperature."


def fold_head(folder: Path, names: Collection[str], temperature: float, task: PairTask) -> None:
    """Divide the last layer, whose weights have these names. Ranking keeps the log-odds alone."""
    if temperature == 1 and task != "ranking" and not (folder / HEAD).exists():
        return
    weights = load_file(folder / BACKBONE_WEIGHTS)
    if not (folder / HEAD).exists():
        if lacking := set(names) - set(weights):
            raise InputError(f"The transformer is saved without {min(lacking)}, its last layer.")
        metadata = {UNFOLDED: weights_checksum(folder / BACKBONE_WEIGHTS)}
        with replacing(folder / HEAD) as partial:
            partial.write_bytes(save({name: weights[name] for name in names}, metadata))
    for name, rows in load_file(folder / HEAD).items():  # (n_labels, ...)
        logits = (rows[POSITIVE] - rows[1 - POSITIVE])[None] if task == "ranking" else rows
        weights[name] = logits / temperature
    content = save(weights, {"format": "pt"})
    del weights  # They keep the file mapped.
    with replacing(folder / BACKBONE_WEIGHTS) as partial:
        partial.write_bytes(content)
    if task == "ranking":
        _describe_one_logit(folder / BACKBONE_CONFIG)
    if _ADVICE_OF_FORMAT_4 in (card := read_card(folder)):
        write_text(folder / CARD, card.replace(_ADVICE_OF_FORMAT_4, ""))


def _describe_one_logit(path: Path) -> None:
    dropped = (*_ACTIVATIONS, "problem_type", "num_labels")
    config = {key: value for key, value in read_record(path).items() if key not in dropped}
    label = TASK_LABELS["ranking"][POSITIVE]
    write_json(path, config | {"id2label": {"0": label}, "label2id": {label: 0}})
