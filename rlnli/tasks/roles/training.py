"""Role labelling as a task of the training loop. A row is a sentence, with all its predicates."""

import logging
from pathlib import Path

import numpy as np
import pyarrow as pa
import torch
from datasets import Dataset
from torch import nn

from rlnli.data.records import ANNOTATIONS, MAX_LABELS
from rlnli.data.roles import frame_fault, predicate_of, tag_set, tags_of
from rlnli.errors import InputError
from rlnli.features.batches import EncodedTexts, Featurizer
from rlnli.features.bucketing import equal_token_batches
from rlnli.metrics.labels import Report
from rlnli.models.blueprint import Blueprint
from rlnli.models.config import Config
from rlnli.models.srl import RoleModel
from rlnli.objectives.pair import Loss
from rlnli.objectives.roles import IGNORED, role_loss
from rlnli.support.precision import exact_inference
from rlnli.support.processes import shared_out
from rlnli.tasks.hold_out import VERSION, hold_out
from rlnli.tasks.inference import on_device_of
from rlnli.tasks.roles.labelling import Voter, score_labellers
from rlnli.tasks.splits import Splits, table_of
from rlnli.tasks.training import TrainingSide

logger = logging.getLogger(__name__)


class _Sentences(EncodedTexts):
    def __init__(self, table: pa.Table, labels: list[str], featurizer: Featurizer) -> None:
        super().__init__(table, featurizer)
        numbers = {tag: number for number, tag in enumerate(labels)}

        def numbered(tags: list[str]) -> np.ndarray:  # A role of dev alone is O.
            return np.array([numbers.get(tag, 0) for tag in tags], "i2")

        # Of each sentence: every predicate's position, and its tags.
        self.frames = [
            [
                (predicate_of(frame), numbered(tags_of(frame, length)))
                for frame in frames
                if predicate_of(frame) < length
            ]
            for frames, length in zip(table["srl"].to_pylist(), self.lengths[0], strict=True)
        ]


class RoleLabelling:
    averages_rows = False
    metric_names: tuple[str, ...] = ("f1", "precision", "recall", "f1_detected", "predicate_f1")

    def __init__(self, splits: Splits, blueprint: Blueprint, config: Config) -> None:
        train, dev, featurizer = splits.train, splits.dev, blueprint.featurizer()
        self.labels = labels = splits.labels
        self._dev, self._featurizer = dev, featurizer
        self._batch_size, self._seed = config.batch_size, config.seed
        self._train = _Sentences(train, labels, featurizer)
        self._dev_sentences = _Sentences(dev, labels, featurizer)
        self.counts = {
            "train_rows": len(train),
            "train_predicates": sum(map(len, self._train.frames)),
            "texts_cut": self._train.texts_cut,
        }
        logger.info(
            "Training on {train_rows:,} sentences with {train_predicates:,} predicates; cut "
            "{texts_cut:,} sentences to max_length.".format_map(self.counts)
        )

    def batches(self, epoch: int) -> list[np.ndarray]:
        return equal_token_batches(
            self._train.lengths[0], batch_size=self._batch_size, seed=self._seed, epoch=epoch
        )

    def loss(self, network: nn.Module, rows: np.ndarray) -> Loss:
        return self._loss(network, self._train, rows)

    def _loss(self, network: nn.Module, sentences: _Sentences, rows: np.ndarray) -> Loss:
        assert isinstance(network, RoleModel)
        text = on_device_of(network, sentences.text(0, rows))
        mask = text["mask"]
        frames = [(n, at, gold) for n, row in enumerate(rows) for at, gold in sentences.frames[row]]
        tags = np.full((len(frames), mask.shape[1]), IGNORED)
        for padded, (_, _, gold) in zip(tags, frames, strict=True):
            padded[: len(gold)] = gold
        cells = [frame[:2] for frame in frames]
        predicates = torch.tensor(cells, dtype=torch.int64, device=mask.device).view(-1, 2)
        is_predicate = torch.zeros_like(mask)
        is_predicate[predicates.unbind(dim=1)] = True
        reading, log_probabilities = network(text, predicates)
        return role_loss(
            log_probabilities,
            reading.detection,
            tags=torch.as_tensor(tags, device=mask.device),
            is_predicate=is_predicate,
            mask=mask,
            whole_sequences=network.settings.sequence_loss,
            batch_size=self._batch_size,
        )

    def evaluate(self, network: nn.Module) -> Report:
        assert isinstance(network, RoleModel)
        voters = [Voter(self._featurizer, network)]
        metrics = score_labellers(voters, self.labels, self._dev, over=shared_out)
        return Report(metrics | {"loss": self._dev_loss(network.eval())})

    @torch.no_grad()
    def _dev_loss(self, network: nn.Module) -> float:
        dev = self._dev_sentences
        batches = equal_token_batches(dev.lengths[0], batch_size=self._batch_size, seed=0, epoch=0)
        with exact_inference():
            losses = shared_out(
                lambda rows: self._loss(network, dev, rows).to_minimise.item(), batches
            )
        return sum(losses) * self._batch_size / len(dev)


def _records(dataset: Dataset, split: str) -> pa.Table:
    table = table_of(dataset, ["tokens", "srl", "group"])
    try:
        all_frames = pa.array(table["srl"].to_pylist(), ANNOTATIONS["srl"]).to_pylist()
        texts = table["tokens"].cast(pa.list_(pa.string())).to_pylist()
        for row, (tokens, frames) in enumerate(zip(texts, all_frames, strict=True), start=1):
            if None in tokens or not all(span["role"] for frame in frames for span in frame):
                raise InputError(f"{split}, row {row}: a token or a role is missing.")
            for frame in frames:
                if fault := frame_fault(frame, len(tokens)):
                    raise InputError(f"{split}, row {row}: {fault}.")
    except (TypeError, pa.ArrowException) as error:
        raise InputError(
            f"{split}: tokens must be lists of strings, and srl lists of frames, each a list of "
            "spans with a role, a start and an end."
        ) from error
    return table


class RoleTraining(TrainingSide):
    selectable = ("f1", "f1_detected")
    unit = "sentences"
    card = Path(__file__).with_name("model_card.md.jinja")

    def splits(self, train: Dataset, dev: Dataset | None, rule: str | None = VERSION) -> Splits:
        table = _records(train, "train")
        if dev is None:
            texts = list(map(" ".join, table["tokens"].to_pylist()))
            table, dev_table = hold_out(table, texts, rule=rule)
            if not len(table):
                raise InputError("One sentence is too few to hold some out for dev.")
        else:
            dev_table = _records(dev, "dev")
        frames = (frame for row in table["srl"].to_pylist() for frame in row)
        roles = {span["role"] for frame in frames for span in frame}
        if not 2 <= len(roles) <= MAX_LABELS:
            raise InputError(f"Training needs 2 to {MAX_LABELS:,} roles, and has {len(roles):,}.")
        return Splits(self.task.name, table, dev_table, tag_set(roles))

    def workload(self, splits: Splits, blueprint: Blueprint, config: Config) -> RoleLabelling:
        return RoleLabelling(splits, blueprint, config)
