"""Saved networks, opened for prediction in torch."""

import copy
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import torch

from rlnli.features.batches import Pairs
from rlnli.models.base import PairClassifier
from rlnli.saved.ensembles import Member
from rlnli.saved.models import fingerprint
from rlnli.support.heat_maps import HeatMap
from rlnli.support.precision import training_dtype
from rlnli.tasks.inference import batch_for, predict_probabilities, predict_with_features
from rlnli.tasks.pairs.heat_maps import pair_grids
from rlnli.tasks.predicting import ENCODING


class NetworkScorer:
    def __init__(self, member: Member, stanza: Path | None = None) -> None:
        blueprint, network, self.share, self.temperature, self.opinions = member
        assert isinstance(network, PairClassifier)
        self.network, self.reader = network, blueprint.reader(stanza)
        self.name, self.labels, self.task = blueprint.name, blueprint.labels, blueprint.task
        self.annotators, self.label_shares = blueprint.annotators, blueprint.label_shares
        self._dtype = torch.float32

    def probabilities(self, pairs: Pairs) -> np.ndarray:
        return predict_probabilities(self.network, pairs, len(self.labels), self._dtype)

    def with_features(self, pairs: Pairs) -> tuple[np.ndarray, np.ndarray]:
        return predict_with_features(self.network, pairs, np.arange(len(pairs)), self._dtype)

    def grids(self, row: pa.Table) -> list[HeatMap]:
        with ENCODING:
            batch = batch_for(self.network, self.reader.encode(row), np.arange(1))
        return pair_grids(self.network, self.reader, row, batch, self.labels)

    def identity(self) -> tuple[object, object]:
        return fingerprint(self.network), self.network.settings

    def in_precision(self, precision: str) -> Self:
        other = copy.copy(self)
        other._dtype = training_dtype(precision)
        return other
