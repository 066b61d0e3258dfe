"""Span answers as a task of the training loop. A row is a question, with one window of text."""

import logging
import math
from pathlib import Path
from statistics import fmean

import numpy as np
import torch
from datasets import Dataset
from torch import nn

from rlnli.data.passages import NOWHERE, PASSAGE_FEATURES, token_span
from rlnli.data.windows import central_window
from rlnli.errors import InputError
from rlnli.features.bucketing import epoch_batches
from rlnli.metrics.labels import Report
from rlnli.models.blueprint import Blueprint
from rlnli.models.config import Config
from rlnli.models.dcn import Dcn
from rlnli.objectives.pair import Loss, with_reward
from rlnli.objectives.spans import span_loss
from rlnli.tasks.hold_out import VERSION, hold_out
from rlnli.tasks.inference import batch_for
from rlnli.tasks.pairs.heat_maps import fixed_examples, trace_grid
from rlnli.tasks.spans.answering import (
    Asked,
    Trace,
    Windows,
    asked_of,
    mean_scores,
    scores_by_question,
    trace_answers,
    window_table,
)
from rlnli.tasks.spans.policy import SpanPolicy, Target
from rlnli.tasks.splits import Splits, table_of
from rlnli.tasks.training import TrainingSide

logger = logging.getLogger(__name__)

_SMALLEST_PROBABILITY = 1e-12
_SCORES = ("f1", "exact_match")


def _gold_spans(asked: Asked) -> list[tuple[int, int]]:
    placed = (answer for answer in asked.answers if answer["start"] != NOWHERE)
    spans = (token_span(asked.offsets, a["start"], a["start"] + len(a["text"])) for a in placed)
    return list(filter(None, spans))


def _dev_loss(trace: Trace) -> float:
    """Return the last iteration's cross-entropy for the likeliest gold answer in its window."""
    chances = [_SMALLEST_PROBABILITY]
    for first, last in _gold_spans(trace.asked):
        first, last = first - trace.window, last - trace.window
        if first >= 0 and last < trace.probabilities.shape[2]:
            chances.append(float(trace.probabilities[-1, [0, 1], [first, last]].prod()))
    return -math.log(max(chances))


def _target(asked: Asked, size: int) -> Target | None:
    """Return a window's start and, within it, the ends of the first answer that fits one."""
    for span in _gold_spans(asked):
        if (at := central_window(len(asked.tokens), size, *span)) is not None:
            return Target(at, span[0] - at, span[1] - at)
    return None


class SpanAnswering:
    averages_rows = True
    metric_names: tuple[str, ...] = (*_SCORES, "iterations", "changed", "converged", "cycled")

    def __init__(self, splits: Splits, blueprint: Blueprint, config: Config) -> None:
        train, dev, featurizer = splits.train, splits.dev, blueprint.featurizer(training=True)
        self.labels = splits.labels
        self._batch_size, self._seed = config.batch_size, config.seed
        asked, size = asked_of(train.to_pylist()), featurizer.max_length
        kept = [(one, target) for one in asked if (target := _target(one, size))]
        if not kept:
            raise InputError(
                "train has no answer with a place in its context, and within max_length tokens."
            )
        self._train = featurizer.encode(window_table([(one, at) for one, (at, *_) in kept], size))
        self._gold = torch.tensor([target[1:] for _, target in kept])
        self._dev = Windows(asked_of(dev.to_pylist()), featurizer)
        self.counts = {
            "train_rows": len(kept),
            "train_rows_skipped": len(asked) - len(kept),
            "train_rows_in_windows": sum(len(one.tokens) > size for one, _ in kept),
            "texts_cut": self._train.texts_cut,
        }
        logger.info(
            "Training on {train_rows:,} questions, {train_rows_in_windows:,} of them on a window "
            "of a longer context. Skipped {train_rows_skipped:,} whose answer has no place or fits "
            "no window; cut {texts_cut:,} questions to max_length.".format_map(self.counts)
        )
        self._objective, self._policy = config.objective, None
        if config.objective.reward != "none":
            samples, longest = config.objective.n_samples, config.model.longest_answer
            self._policy = SpanPolicy(kept, splits.reward, samples=samples, longest=longest)
            self.counts |= self._policy.counts
        self.metric_names += ("reward",) if splits.reward else ()

    def batches(self, epoch: int) -> list[np.ndarray]:
        # Beside their contexts, the padding of questions costs nothing.
        rows, lengths = np.arange(len(self._train)), self._train.lengths[:1]
        return epoch_batches(
            rows, lengths, batch_size=self._batch_size, seed=self._seed, epoch=epoch
        )

    def loss(self, network: nn.Module, rows: np.ndarray) -> Loss:
        scores, ran = pointing = network(batch_for(network, self._train, rows))
        loss = span_loss(scores, ran, self._gold[rows].to(scores.device))
        if self._policy:
            return with_reward(loss, self._policy.estimate(pointing, rows), self._objective)
        return loss

    def evaluate(self, network: nn.Module) -> Report:
        assert isinstance(network, Dcn)
        traces = trace_answers(network, self._dev, shared=True)
        shown = (traces[row] for row in fixed_examples(len(traces)))
        examples = [trace_grid(trace) for trace in shown if trace.span]
        metrics = mean_scores(scores_by_question(traces)) | {"loss": fmean(map(_dev_loss, traces))}
        if self._policy and "reward" in self.metric_names:
            metrics["reward"] = self._policy.on_dev(traces)
        return Report(metrics, examples=examples)


class SpanTraining(TrainingSide):
    selectable = _SCORES
    rewards = ("f1", "custom")
    unit = "questions"
    card = Path(__file__).with_name("model_card.md.jinja")

    def splits(self, train: Dataset, dev: Dataset | None, rule: str | None = VERSION) -> Splits:
        table = table_of(train, list(PASSAGE_FEATURES))
        if dev is not None:
            return Splits(self.task.name, table, table_of(dev, list(PASSAGE_FEATURES)), [])
        table, dev_table = hold_out(table, table["text"].to_pylist(), rule=rule)
        if not len(table):
            raise InputError("One passage is too few to hold some out for dev.")
        return Splits(self.task.name, table, dev_table, [])

    def workload(self, splits: Splits, blueprint: Blueprint, config: Config) -> SpanAnswering:
        return SpanAnswering(splits, blueprint, config)

    def check(self, model: str, config: Config) -> None:
        super().check(model, config)
        if config.objective.consistency_weight:
            raise InputError("objective.consistency_weight is for models that label pairs.")
