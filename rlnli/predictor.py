"""A trained model that answers for raw text."""

import logging
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import torch

from rlnli.data.batches import EncodedPairs
from rlnli.data.records import SIDES, check_text
from rlnli.data.tokenizer import tokenize
from rlnli.errors import InputError
from rlnli.models.base import PairModel
from rlnli.saved_model import Blueprint, load_model
from rlnli.tasks.inference import predict_probabilities

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Prediction:
    label: str
    probabilities: dict[str, float]


class Predictor:
    """Made by ``rlnli.load`` or ``rlnli.train``."""

    def __init__(self, blueprint: Blueprint, network: PairModel) -> None:
        self._blueprint = blueprint
        self._network = network

    @property
    def labels(self) -> list[str]:
        return list(self._blueprint.labels)

    def predict(self, pairs: Iterable[Sequence[str]]) -> list[Prediction]:
        """Return one prediction for each ``(premise, hypothesis)``, in order."""
        tokens: dict[str, list[Sequence[str]]] = {f"tokens_{side}": [] for side in SIDES}
        for number, pair in enumerate(pairs, start=1):
            if isinstance(pair, str | dict) or not hasattr(pair, "__len__") or len(pair) != 2:
                raise InputError(
                    f"Item {number} is not a pair. Pass a list such as [(premise, hypothesis)]."
                )
            for column, text in zip(tokens.values(), pair, strict=True):
                column.append(tokenize(check_text(text, f"Pair {number}"))[0])
        schema = pa.schema(dict.fromkeys(tokens, pa.list_(pa.string())))
        return predictions(self, pa.table(tokens, schema=schema))


def probabilities(predictor: Predictor, records: pa.Table) -> np.ndarray:
    """Return ``(n_rows, n_labels)`` for records that are already tokenised."""
    blueprint = predictor._blueprint
    pairs = EncodedPairs(records, blueprint.featurizer())
    if pairs.texts_cut:
        logger.warning("Cut %d texts to max_length=%d.", pairs.texts_cut, blueprint.max_length)
    return predict_probabilities(predictor._network, pairs, len(blueprint.labels))


def predictions(predictor: Predictor, records: pa.Table) -> list[Prediction]:
    labels = predictor.labels
    return [
        Prediction(labels[row.argmax()], dict(zip(labels, row.tolist(), strict=True)))
        for row in probabilities(predictor, records)
    ]


def load(path: str | os.PathLike[str], *, device: str | None = None) -> Predictor:
    """Open a run, or the model folder from one.

    Args:
        path: the folder.
        device: a torch device such as ``"cpu"``. By default, CUDA if it is there.
    """
    blueprint, network = load_model(Path(path).expanduser())
    device = device or ("cuda" if torch.cuda.is_available() else "cpu")
    return Predictor(blueprint, network.to(device))
