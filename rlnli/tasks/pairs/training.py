"""Pair classification. Ranking trains the same way, and orders by the positive label."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from datasets import Dataset
from torch import Tensor, nn

from rlnli.crowd.opinions import Opinions
from rlnli.data.label_space import LabelSpace
from rlnli.data.records import NO_LABEL, TEACHERS
from rlnli.data.targets import gold_and_mass, training_targets, vote_shares
from rlnli.errors import InputError
from rlnli.features.bucketing import epoch_batches
from rlnli.metrics.calibration import fit_temperature, tempered
from rlnli.metrics.labels import Report, classification_report
from rlnli.metrics.names import SELECTABLE, label_metrics, merit
from rlnli.metrics.rankings import question_numbers
from rlnli.models.base import PairClassifier
from rlnli.models.blueprint import Blueprint
from rlnli.models.config import Config
from rlnli.models.transformer import Transformer
from rlnli.objectives.pair import Loss, inconsistency, pair_loss, with_reward, with_terms
from rlnli.saved.seen import Seen, current_digests, pair_digests, was_seen
from rlnli.settings import VOTE_REWARDS, ObjectiveSettings
from rlnli.support.heat_maps import HeatMap
from rlnli.support.precision import training_dtype
from rlnli.tasks.hold_out import VERSION
from rlnli.tasks.inference import batch_for, predict_probabilities
from rlnli.tasks.pairs import LabelTask
from rlnli.tasks.pairs.calibration_rows import calibration_rows, usual_calibration
from rlnli.tasks.pairs.consensus import consensus_beside, leaving_out, with_consensus
from rlnli.tasks.pairs.encoder_share import Predict, choose_share
from rlnli.tasks.pairs.heat_maps import fixed_examples, pair_grids
from rlnli.tasks.pairs.opinions import learn_opinions
from rlnli.tasks.pairs.policies import policy_for
from rlnli.tasks.pairs.questions import question_batches
from rlnli.tasks.pairs.scale_head import start_head
from rlnli.tasks.pairs.splits import pair_splits
from rlnli.tasks.splits import Splits
from rlnli.tasks.training import TrainingSide

logger = logging.getLogger(__name__)


def _metric_names(task: LabelTask) -> tuple[str, ...]:
    binary = bool(task.labels and task.labels.is_binary)
    return label_metrics(binary=binary, ranks=task.ranks, ordered=task.ordered)


def _report(
    task: LabelTask, labels: Sequence[str], probabilities: np.ndarray, dev: pa.Table
) -> Report:
    return classification_report(
        probabilities,
        *gold_and_mass(dev),
        binary=bool(task.labels and task.labels.is_binary),
        points=task.label_space(labels).points,
        questions=question_numbers(dev) if task.ranks else None,
    )


def _votes_of(rows: pa.Table) -> np.ndarray:
    return gold_and_mass(rows)[1]


class PairClassification:
    averages_rows = True

    def __init__(
        self, task: LabelTask, splits: Splits, blueprint: Blueprint, config: Config
    ) -> None:
        train, calibration = calibration_rows(splits, config)
        dev, reader, objective = splits.dev, blueprint.reader(training=True), config.objective
        self.labels, self._task = splits.labels, task
        self.metric_names = _metric_names(task)
        self._objective, self._batch_size, self._seed = objective, config.batch_size, config.seed
        self._passes, self._select = 2 if objective.consistency_weight else 1, config.select
        self._targets = training_targets(train, objective, config.seed)
        truth: Callable[[pa.Table], np.ndarray] = _votes_of
        self._prior = config.calibration_prior
        if objective.target == "consensus":
            ordered = task.ordered
            self.metric_names += ("consensus",)
            self._targets = with_consensus(
                self._targets, train, objective, config.seed, ordered=ordered
            )
            # A posterior has its doubt in it already, so no votes are added to it.
            truth, self._prior = partial(consensus_beside, train=train, ordered=ordered), 0.0
        rows = self._targets.rows
        if not len(rows):
            raise InputError(
                "train has too few rows with a gold label. objective.target=votes also trains on "
                "tied votes, and on a teacher's probabilities."
            )
        self._train, self._dev = reader.encode(train), reader.encode(dev)
        self._reader, self._train_rows, self._precision = reader, train, config.precision
        self._examples = {at: dev.slice(at, 1) for at in fixed_examples(len(dev))}
        self._dev_rows, self._dev_targets = dev, gold_and_mass(dev)
        self._dev_truth, self._calibration = truth(dev), None
        if calibration is not None:
            self.metric_names += ("temperature",)
            self._calibration = (self._dev, self._dev_truth)
            if calibration is not dev:
                self._calibration = (reader.encode(calibration), truth(calibration))
        totals = self._targets.votes[rows].sum(axis=1)
        self.counts = {
            "train_rows": len(rows),
            "train_rows_skipped": len(train) - len(rows),
            "train_rows_with_several_votes": int((totals > 1).sum()),
            "train_rows_without_gold": int((self._targets.gold[rows] == NO_LABEL).sum()),
            "train_votes": int(totals.sum()),
            "texts_cut": self._train.texts_cut + self._dev.texts_cut,
        }
        logger.info(
            "Training on {train_rows:,} {unit}, {train_rows_with_several_votes:,} with several "
            "votes. Skipped {train_rows_skipped:,} with no {lacking}; cut {texts_cut:,} texts to "
            "max_length.".format(
                unit=task.unit,
                lacking="votes" if objective.learns_votes else "gold label",
                **self.counts,
            )
        )
        if TEACHERS in train.column_names:
            self.counts["train_rows_model_labelled_only"] = int((totals == 0).sum())
            logger.info(
                f"Each teacher counts as {objective.teacher_votes:g} votes. "
                f"{(totals == 0).sum():,} {task.unit} are model-labelled alone."
            )
        self._questions = question_batches(task, train, rows, self._train.lengths, config)
        self._policy = policy_for(replace(splits, train=train), rows, self._questions, objective)
        self.counts |= self._policy.counts if self._policy else {}
        self.metric_names += ("reward",) if splits.reward else ()
        if blueprint.encoder and blueprint.embedder.encoder_apart is True:
            self.metric_names += ("encoder_share",)
        if "tree" in reader.annotations:
            unparsed = self._train.texts_without_parse + self._dev.texts_without_parse
            self.counts["texts_without_parse"] = unparsed
            if unparsed:
                logger.warning(
                    f"{unparsed:,} texts have no parse and get the full binary tree. To parse "
                    "them: rlnli annotate CORPUS --with tree"
                )

    def batches(self, epoch: int) -> list[np.ndarray]:
        if self._questions:
            return self._questions.of_epoch(epoch)
        return epoch_batches(
            self._targets.rows,
            self._train.lengths,
            batch_size=self._batch_size,
            seed=self._seed,
            epoch=epoch,
        )

    def loss(self, network: nn.Module, rows: np.ndarray) -> Loss:
        assert isinstance(network, PairClassifier)
        rows_read = np.tile(rows[rows >= 0], self._passes)
        output = network.output(batch_for(network, self._train, rows_read))
        loss = self._loss_of(output.log_probabilities, output.terms, rows)
        if output.of_encoder is None:
            return loss
        own = self._loss_of(output.of_encoder, {}, rows)
        curves = loss.curves | {"encoder_loss": own.curves["loss"]}
        return Loss(loss.to_minimise + own.to_minimise, curves)

    def _loss_of(
        self, log_probabilities: Tensor, terms: dict[str, Tensor], batch: np.ndarray
    ) -> Loss:
        scale = self._questions.weight(batch) if self._questions else 1.0
        rows = np.tile(batch[batch >= 0], self._passes)
        if self._passes > 1:
            terms = terms | {"consistency": inconsistency(log_probabilities)}
        targets, like = self._targets, log_probabilities.new_tensor
        loss = pair_loss(
            log_probabilities,
            gold=torch.as_tensor(targets.gold[rows], device=log_probabilities.device),
            vote_shares=like(targets.shares[rows]),
            weights=like(scale * targets.weights[rows]),
            settings=self._objective,
            ordered=self._task.ordered,
            agreement=like(targets.agreement[rows]),
        )
        if self._policy:
            estimate = self._policy.estimate(log_probabilities.chunk(self._passes)[0], batch)
            loss = with_reward(loss, estimate, self._objective)
        terms = {name: scale * term for name, term in terms.items()}
        return with_terms(loss, terms, self._objective)

    def evaluate(self, network: nn.Module) -> Report:
        """Score dev as the saved model would answer, which is after its temperature."""
        predict = partial(predict_probabilities, network, n_labels=len(self.labels), shared=True)
        chosen = choose_share(network, predict, self._merit)
        report, on_dev = self._scored(predict)
        examples = list(self._example_grids(network, on_dev))
        return replace(report, metrics=report.metrics | chosen, examples=examples)

    def _merit(self, predict: Predict) -> tuple[float, float]:
        return merit(self._scored(predict)[0].metrics, self._select)

    def _scored(self, predict: Predict) -> tuple[Report, np.ndarray]:
        on_dev = predict(self._dev)
        added = {"loss": self._dev_loss(on_dev)}
        if self._objective.target == "consensus":
            chances = self._dev_truth[np.arange(len(on_dev)), on_dev.argmax(axis=1)]
            added["consensus"] = float(chances.sum() / self._dev_truth.sum())
        added |= self._policy.on_dev(on_dev) if self._policy else {}
        if self._calibration is not None:
            pairs, votes = self._calibration
            on_rows = on_dev if pairs is self._dev else predict(pairs)
            added["temperature"] = fit_temperature(
                on_rows, votes, float(self._prior), ordered=self._task.ordered
            )
            on_dev = tempered(on_dev, added["temperature"])
        report = _report(self._task, self.labels, on_dev, self._dev_rows)
        return replace(report, metrics=report.metrics | added), on_dev

    def start(self, network: nn.Module) -> None:
        if self._task.ordered and self._objective.order_weight and isinstance(network, Transformer):
            start_head(network, self._train, self._targets, training_dtype(self._precision))

    def opinions(
        self, network: nn.Module, temperature: float
    ) -> tuple[Opinions | None, dict[str, float]]:
        assert isinstance(network, PairClassifier)
        if self._objective.max_votes:  # The votes that it drops must not come back in here.
            return None, {}
        return learn_opinions(
            network,
            (self._train_rows, self._train),
            (self._dev_rows, self._dev),
            temperature=temperature,
            ordered=self._task.ordered,
            dtype=training_dtype(self._precision),
        )

    def _dev_loss(self, probabilities: np.ndarray) -> float:
        """Return the cross-entropy against the kind of target that training aims at."""
        gold, targets = self._dev_targets[0], vote_shares(self._dev_truth)
        if not self._objective.learns_votes:
            targets = gold[:, None] == np.arange(len(self.labels))
        return float(-(targets * np.log(np.maximum(probabilities, 1e-30))).sum() / targets.sum())

    def _example_grids(self, network: nn.Module, on_dev: np.ndarray) -> Iterator[HeatMap]:
        assert isinstance(network, PairClassifier)
        for at, row in self._examples.items():
            batch = batch_for(network, self._dev, np.array([at]))
            for grid in pair_grids(network, self._reader, row, batch, self.labels)[:1]:
                top, votes = on_dev[at].argmax(), self._dev_targets[1][at]
                title = f"{self.labels[top]}: {on_dev[at, top]:.2f}"
                title += f", with {votes[top]:.3g} of {votes.sum():.0f} votes"
                yield grid._replace(title=title)


class PairTraining(TrainingSide):
    task: LabelTask
    card = Path(__file__).with_name("model_card.md.jinja")
    default_model = "dman"

    def __init__(self, task: LabelTask) -> None:
        self.task, self.ranks, self.unit = task, task.ranks, task.unit
        self.ordered = task.ordered
        if task.n_texts == 1:
            self.default_model = "bilstm"
        self.selectable = [name for name in _metric_names(task) if name in SELECTABLE]
        self.rewards = [*VOTE_REWARDS, *(["map"] if task.ranks else []), "custom"]

    def splits(self, train: Dataset, dev: Dataset | None, rule: str | None = VERSION) -> Splits:
        return pair_splits(self.task, train, dev, rule)

    def without_annotators(self, splits: Splits, names: Sequence[str]) -> Splits:
        return leaving_out(splits, names, self.label_space(splits.labels).points)

    def workload(self, splits: Splits, blueprint: Blueprint, config: Config) -> PairClassification:
        return PairClassification(self.task, splits, blueprint, config)

    def check(self, model: str, config: Config) -> None:
        """Every key has a meaning here."""

    def label_space(self, names: Sequence[str]) -> LabelSpace:
        return self.task.label_space(names)

    def usual_metric(self, objective: ObjectiveSettings) -> str:
        if self.ordered:
            return "wasserstein"
        if self.task.ranks:
            return "map"
        if objective.target == "consensus":
            return "consensus"
        return "kl" if objective.learns_votes else "accuracy"

    def usual_calibration(self, splits: Splits, config: Config) -> str:
        return usual_calibration(splits, config)

    def start(self, workload: PairClassification, network: nn.Module) -> None:
        workload.start(network)

    def opinions(
        self, workload: PairClassification, network: nn.Module, temperature: float
    ) -> tuple[Opinions | None, dict[str, float]]:
        return workload.opinions(network, temperature)

    def score(self, model: Any, dev: pa.Table) -> dict[str, float]:
        return _report(self.task, model.labels, model.probabilities(dev), dev).metrics

    def seen(self, splits: Splits, inherited: Sequence[Seen]) -> list[Seen]:
        if any(inherited):
            digests = pair_digests(splits.dev)
            trained_on = [was_seen(seen, "train", digests) for seen in inherited]
            if count := np.any(trained_on, axis=0).sum():
                logger.warning(
                    f"Warning: a model that this run learns from was trained on {count:,} pairs of "
                    "dev, so the dev scores may flatter it."
                )
        tables = {"train": splits.train, "dev": splits.dev}
        orders = (False, True) if self.task.either_order else (False,)
        parts = [
            {use: current_digests(table, swapped=swapped) for use, table in tables.items()}
            for swapped in orders
        ]
        return [*parts, *inherited]
