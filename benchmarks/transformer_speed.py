"""Time the fine-tuning of a Hugging Face encoder: rlnli against sentence-transformers' trainer.

    python -m benchmarks.transformer_speed CORPUS BACKBONE

Both have their own defaults but for batches of 32, and take turns. A round has new batches, and
includes batching, clipping and the optimiser. It needs sentence-transformers.
"""

import argparse
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from datasets import Dataset
from transformers import TrainerCallback

from benchmarks.timing import ROUNDS, Trainee, Turn, machine, print_against_last, rate, through
from rlnli.corpus.storage import open_corpus
from rlnli.models.config import build_config
from rlnli.tasks.pairs import NLI

_BATCH_SIZE = 32


class TakingTurns(TrainerCallback):
    """The peer's trainer cannot be stepped from outside, so ours runs between its steps."""

    def __init__(self, ours: dict[str, Turn], per_round: int) -> None:
        self._ours, self._per_round, self._started = ours, per_round, time.perf_counter()
        self.rates: list[list[float]] = []

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if state.global_step % self._per_round == 0:
            if torch.cuda.is_available():
                torch.cuda.synchronize()
            theirs = self._per_round * _BATCH_SIZE / (time.perf_counter() - self._started)
            number = len(self.rates)
            self.rates.append([*(rate(turn, number) for turn in self._ours.values()), theirs])
            self._started = time.perf_counter()


def train_peer(backbone: str, data: Dataset, steps: int, turns: TakingTurns) -> None:
    from sentence_transformers import (
        CrossEncoder,
        CrossEncoderTrainer,
        CrossEncoderTrainingArguments,
    )

    rows = data.select_columns(["text_a", "text_b", "label"])
    rows = rows.select(np.flatnonzero(np.array(rows["label"]) >= 0))
    with tempfile.TemporaryDirectory() as scratch:
        arguments = CrossEncoderTrainingArguments(
            scratch,
            per_device_train_batch_size=_BATCH_SIZE,
            max_steps=steps,
            save_strategy="no",
            report_to="none",
            disable_tqdm=True,
        )
        model = CrossEncoder(backbone, num_labels=rows.features["label"].num_classes)
        CrossEncoderTrainer(model, arguments, rows, callbacks=[turns]).train()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("backbone")
    parser.add_argument("--rounds", type=int, default=ROUNDS, help="timed, after one warm-up")
    parser.add_argument("--batches", type=int, default=10, help="batches in a round")
    arguments = parser.parse_args()

    corpus = open_corpus(arguments.corpus)
    keys = {"model.backbone": arguments.backbone, "batch_size": _BATCH_SIZE}
    splits = NLI.training.splits(corpus["train"], corpus.get("dev"))
    ours = Trainee("transformer", build_config("transformer", None, keys), splits)
    turn = through(ours.step(torch.float32), ours.task.batches(0), arguments.batches)
    turns = TakingTurns({"rlnli": turn}, arguments.batches)
    steps = (arguments.rounds + 1) * arguments.batches
    train_peer(arguments.backbone, corpus["train"], steps, turns)
    print(f"{machine()}, in float32.")
    rates = np.array(turns.rates[1:]).T
    print_against_last(dict(zip(["rlnli", "CrossEncoderTrainer"], rates, strict=True)))


if __name__ == "__main__":
    main()
