"""Saved networks, opened for prediction in torch."""

import copy
import os
from dataclasses import replace
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import torch

from rlnli.features.batches import Pairs
from rlnli.metrics.calibration import Calibration
from rlnli.models.base import PairClassifier
from rlnli.models.dcn import Dcn
from rlnli.models.srl import RoleModel
from rlnli.saved.ensembles import Member, load_calibrated
from rlnli.saved.hub_classifier import is_hub_classifier, open_hub_classifier
from rlnli.saved.models import fingerprint
from rlnli.support.heat_maps import HeatMap
from rlnli.support.precision import training_dtype
from rlnli.tasks.inference import batch_for, predict_probabilities
from rlnli.tasks.pairs.heat_maps import pair_grids
from rlnli.tasks.pairs.predictor import Predictor
from rlnli.tasks.roles.predictor import Labeller
from rlnli.tasks.spans.predictor import Answerer


class NetworkScorer:
    def __init__(self, member: Member, stanza: Path | None = None) -> None:
        blueprint, network, self.share, self.temperature = member
        assert isinstance(network, PairClassifier)
        self.network, self.reader = network, blueprint.reader(stanza)
        self.name, self.labels, self.task = blueprint.name, blueprint.labels, blueprint.task
        self.annotators, self.label_shares = blueprint.annotators, blueprint.label_shares
        self._dtype = torch.float32

    def probabilities(self, pairs: Pairs) -> np.ndarray:
        return predict_probabilities(self.network, pairs, len(self.labels), self._dtype)

    def grids(self, row: pa.Table) -> list[HeatMap]:
        batch = batch_for(self.network, self.reader.encode(row), np.arange(1))
        return pair_grids(self.network, self.reader, row, batch, self.labels)

    def identity(self) -> tuple[object, object]:
        return fingerprint(self.network), self.network.settings

    def in_precision(self, precision: str) -> Self:
        other = copy.copy(self)
        other._dtype = training_dtype(precision)
        return other


def open_networks(
    path: str | os.PathLike[str], device: str | None, stanza: Path | None
) -> Predictor | Labeller | Answerer:
    if is_hub_classifier(path):
        members, calibration = [open_hub_classifier(path)], None
    else:
        members, calibration = load_calibrated(Path(path).expanduser())
    return on_device(members, calibration, device, stanza)


def on_device(
    members: list[Member], calibration: Calibration | None, device: str | None, stanza: Path | None
) -> Predictor | Labeller | Answerer:
    members = [m._replace(blueprint=replace(m.blueprint, device=device)) for m in members]
    device = device or ("cuda" if torch.cuda.is_available() else "cpu")
    for member in members:
        member.network.to(device)
        for encoder in member.blueprint.contextual_encoders:
            encoder.device = device
    return ready_to_predict(members, calibration, stanza)


def ready_to_predict(
    members: list[Member], calibration: Calibration | None = None, stanza: Path | None = None
) -> Predictor | Labeller | Answerer:
    first = members[0]
    if isinstance(first.network, RoleModel):
        return Labeller(members)
    if isinstance(first.network, Dcn):
        return Answerer(first.blueprint, first.network, stanza)
    return Predictor([NetworkScorer(member, stanza) for member in members], calibration)
