"""Pair classification. Ranking trains the same way, and orders by the positive label."""

import logging

import numpy as np
import pyarrow as pa
import torch
from torch import nn

from rlnli.data.batches import EncodedPairs, Featurizer
from rlnli.data.bucketing import epoch_batches
from rlnli.data.pair_tasks import PairTask
from rlnli.data.records import NO_LABEL
from rlnli.metrics import Report, metric_names, pair_report
from rlnli.models.base import PairModel
from rlnli.objectives.pair import Loss, inconsistency, pair_loss, with_terms
from rlnli.ranking import question_numbers
from rlnli.settings import ObjectiveSettings
from rlnli.tasks.inference import batch_for, predict_probabilities
from rlnli.tasks.targets import gold_and_votes

logger = logging.getLogger(__name__)


class PairClassification:
    def __init__(
        self,
        train: pa.Table,
        dev: pa.Table,
        *,
        labels: list[str],
        task: PairTask,
        featurizer: Featurizer,
        objective: ObjectiveSettings,
        batch_size: int,
        seed: int,
    ) -> None:
        self.labels, self._task = labels, task
        self.metric_names = metric_names(task)
        self._objective, self._batch_size, self._seed = objective, batch_size, seed
        self._train, self._dev = EncodedPairs(train, featurizer), EncodedPairs(dev, featurizer)
        self._gold, self._votes = gold_and_votes(train)
        self._dev_targets = (*gold_and_votes(dev), question_numbers(dev))
        self._rows = np.flatnonzero(self._gold != NO_LABEL)
        self.counts = {
            "train_rows": len(self._rows),
            "train_rows_skipped": len(train) - len(self._rows),
            "train_rows_with_several_votes": int((self._votes[self._rows].sum(axis=1) > 1).sum()),
            "texts_cut": self._train.texts_cut + self._dev.texts_cut,
        }
        logger.info(
            "Training on {train_rows:,} pairs, {train_rows_with_several_votes:,} with several "
            "votes. Skipped {train_rows_skipped:,} with no gold label; cut {texts_cut:,} texts to "
            "max_length.".format_map(self.counts)
        )
        if featurizer.trees:
            unparsed = self._train.texts_without_parse + self._dev.texts_without_parse
            self.counts["texts_without_parse"] = unparsed
            if unparsed:
                logger.warning(
                    f"{unparsed:,} texts have no parse and get the full binary tree. To parse "
                    "them: rlnli annotate CORPUS --with tree"
                )

    def batches(self, epoch: int) -> list[np.ndarray]:
        return epoch_batches(
            self._rows,
            self._train.lengths,
            batch_size=self._batch_size,
            seed=self._seed,
            epoch=epoch,
        )

    def loss(self, network: nn.Module, rows: np.ndarray) -> Loss:
        assert isinstance(network, PairModel)
        twice = self._objective.consistency_weight > 0
        rows = np.tile(rows, 1 + twice)
        log_probabilities, terms = network.output(batch_for(network, self._train, rows))
        if twice:
            terms = terms | {"consistency": inconsistency(log_probabilities)}
        device = log_probabilities.device
        votes = torch.as_tensor(self._votes[rows], device=device)
        loss = pair_loss(
            log_probabilities,
            gold=torch.as_tensor(self._gold[rows], device=device),
            vote_shares=votes / votes.sum(dim=1, keepdim=True),
            settings=self._objective,
        )
        return with_terms(loss, terms, self._objective)

    def evaluate(self, network: nn.Module) -> Report:
        probabilities = predict_probabilities(network, self._dev, len(self.labels))
        return pair_report(self._task, probabilities, *self._dev_targets)
