"""A trained model that answers for raw text."""

import copy
import hashlib
import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from datasets import Dataset

from rlnli.answerer import Answerer
from rlnli.calibration import Calibration, read_calibration, tempered
from rlnli.data.pair_tasks import POSITIVE, PairTask
from rlnli.data.records import SIDES, check_text, pair_table
from rlnli.data.tagging import read_provenance
from rlnli.ensemble import Member, load_members
from rlnli.errors import InputError
from rlnli.grid import Grid
from rlnli.hub_classifier import is_hub_classifier, open_hub_classifier
from rlnli.labeller import Labeller
from rlnli.models.base import Network, PairClassifier
from rlnli.models.dcn import Dcn
from rlnli.models.srl import RoleModel
from rlnli.saved_model import Blueprint, find_model, fingerprint
from rlnli.tasks.grids import pair_grids
from rlnli.tasks.inference import batch_for, predict_probabilities

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Prediction:
    label: str
    probabilities: dict[str, float]
    abstain: bool = False  # Whether the label is less likely than the model's threshold asks.


@dataclass(frozen=True)
class Ranked:
    index: int  # Its position among the candidates that were given.
    text: str
    score: float  # The probability of the positive label.


class Predictor:
    """Made by ``rlnli.load`` or ``rlnli.train``."""

    def __init__(
        self,
        blueprint: Blueprint,
        network: Network,
        *,
        others: Sequence[Member] = (),  # The rest of an ensemble.
        stanza: Path | None = None,
        temperature: float = 1.0,  # The first member's, in an ensemble.
        calibration: Calibration | None = None,
    ) -> None:
        share = 1 - sum(member.share for member in others)
        self._members = [Member(blueprint, network, share, temperature), *others]
        self._readers = [member.blueprint.reader(stanza) for member in self._members]
        self._calibration = calibration or Calibration()
        self._dtype = torch.float32

    @property
    def labels(self) -> list[str]:
        return list(self._members[0].blueprint.labels)

    @property
    def task(self) -> PairTask:
        return self._members[0].blueprint.task

    def predict(self, pairs: Iterable[Sequence[str]]) -> list[Prediction]:
        """Return one prediction for each ``(premise, hypothesis)``, in order."""
        return predictions(self, pair_table(pairs))

    def rank(self, question: str, candidates: Iterable[str]) -> list[Ranked]:
        """Return every candidate, best first. Those with equal scores are sorted by their text."""
        if self.task == "nli":
            raise InputError(
                "Only a model trained for ranking or paraphrase can rank. Use predict, and sort by "
                "the probability of the label that you want."
            )
        if isinstance(candidates, str | Mapping) or not isinstance(candidates, Iterable):
            raise InputError("Pass the candidates as a list of texts.")
        check_text(question, "The question")
        texts = [check_text(text, f"Candidate {index}") for index, text in enumerate(candidates)]
        # A score's last digits vary with its batch, so batches must not follow the input's order.
        distinct = sorted(set(texts))
        answers = zip(distinct, self.predict((question, text) for text in distinct), strict=True)
        scores = {text: answer.probabilities[self.labels[POSITIVE]] for text, answer in answers}
        ranked = (Ranked(index, text, scores[text]) for index, text in enumerate(texts))
        return sorted(ranked, key=lambda candidate: (-candidate.score, candidate.text))


def calibration_of(predictor: Predictor) -> Calibration:
    return predictor._calibration


def digest_of(predictor: Predictor) -> str:
    """Digest what decides the probabilities before calibration."""
    parts = [
        (fingerprint(network), blueprint.model, blueprint.labels, blueprint.max_length, *numbers)
        for blueprint, network, *numbers in predictor._members
    ]
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def recalibrated(predictor: Predictor, calibration: Calibration) -> Predictor:
    other = copy.copy(predictor)
    other._calibration = calibration
    return other


def in_precision(predictor: Predictor, dtype: torch.dtype) -> Predictor:
    """Change the networks' arithmetic. Annotators, whose results are cached, keep theirs."""
    other = copy.copy(predictor)
    other._dtype = dtype
    return other


def probabilities(predictor: Predictor, records: pa.Table) -> np.ndarray:
    """Return ``(n_rows, n_labels)`` for records that are already tokenised."""
    mean = np.zeros((len(records), len(predictor.labels)))
    for member, reader in zip(predictor._members, predictor._readers, strict=True):
        pairs, labels = reader.encode(records), member.blueprint.labels
        if pairs.texts_cut:
            logger.warning("Cut %d texts to max_length=%d.", pairs.texts_cut, reader.max_length)
        if pairs.texts_without_parse:
            logger.warning(
                "%d texts get the full binary tree: the model's corpus was not annotated with a "
                "parser.",
                pairs.texts_without_parse,
            )
        own = predict_probabilities(member.network, pairs, len(labels), predictor._dtype)
        own = tempered(own, member.temperature)
        mean += member.share * own[:, [labels.index(label) for label in predictor.labels]]
    return tempered(mean, predictor._calibration.temperature)


def grids_of(predictor: Predictor, row: pa.Table) -> list[Grid]:
    """Return every member's heat maps of a table's one pair."""
    grids = []
    for (blueprint, network, *_), reader in zip(
        predictor._members, predictor._readers, strict=True
    ):
        assert isinstance(network, PairClassifier)
        batch = batch_for(network, reader.encode(row), np.arange(1))
        prefix = f"{blueprint.name}: " * (len(predictor._members) > 1)
        own = pair_grids(network, reader, row, batch, blueprint.labels)
        grids += [grid._replace(title=prefix + grid.title) for grid in own]
    return grids


def without_foreign_annotations(predictor: Predictor, dataset: Dataset) -> Dataset:
    made_by = read_provenance(dataset.info.description)
    foreign = {
        column
        for member in predictor._members
        for column, own in member.blueprint.annotators.items()
        if made_by.get(column, own).checksum != own.checksum
    }
    if not foreign:
        return dataset
    logger.warning(
        "The corpus has %s from other annotators than the model's, so the model makes its own.",
        ", ".join(sorted(foreign)),
    )
    return dataset.remove_columns([f"{name}_{side}" for name in foreign for side in SIDES])


def predictions(predictor: Predictor, records: pa.Table) -> list[Prediction]:
    labels, rule = predictor.labels, predictor._calibration
    rows = probabilities(predictor, records)
    return [
        Prediction(labels[label], dict(zip(labels, row.tolist(), strict=True)), bool(abstain))
        for row, label, abstain in zip(rows, rule.decide(rows), rule.abstains(rows), strict=True)
    ]


def load(
    path: str | os.PathLike[str],
    *,
    device: str | None = None,
    stanza: str | os.PathLike[str] | None = None,
) -> Predictor | Any:
    """Open a run, or the model folder from one.

    The model ``srl`` opens as a ``Labeller``, and ``dcn`` as an ``Answerer``.

    Args:
        path: the folder, or ``"hf:NAME"`` for a Hugging Face classifier as it comes.
        device: a torch device such as ``"cpu"``. By default, CUDA if it is there.
        stanza: where the stanza models are that annotated its corpus, if they have moved.
    """
    if is_hub_classifier(path):
        members, calibration = [open_hub_classifier(path)], None
    else:
        model = find_model(Path(path).expanduser())
        members, calibration = load_members(model), read_calibration(model)
    device = device or ("cuda" if torch.cuda.is_available() else "cpu")
    for member in members:
        member.network.to(device)
        for encoder in member.blueprint.contextual_encoders:
            encoder.device = device
    first, *others = members
    if isinstance(first.network, RoleModel):
        return Labeller(members)
    folder = Path(stanza).expanduser() if stanza else None
    if isinstance(first.network, Dcn):
        return Answerer(first.blueprint, first.network, folder)
    return Predictor(
        first.blueprint,
        first.network,
        others=others,
        stanza=folder,
        temperature=first.temperature,
        calibration=calibration,
    )
