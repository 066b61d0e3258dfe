"""Time paper-size ESIM training in float32: rlnli against the usual implementation.

    python -m benchmarks.esim_speed CORPUS --vectors FILE

Both start from the same weights, train a word table of the corpus's words, and take turns. Each
round has batches that neither has seen, and includes batching, clipping and the optimiser.
"""

import argparse
import statistics
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch

from benchmarks.usual_esim import UsualEsim
from pipelines.corpus import open_corpus
from rlnli.config import build_config
from rlnli.data.batches import EncodedPairs
from rlnli.data.records import NO_LABEL
from rlnli.tasks.inference import batch_for
from rlnli.training.assembly import assemble, make_task
from rlnli.training.splits import make_splits
from rlnli.training.updater import Updater

BATCH_SIZE = 64


def pairs_per_second(step: Callable[[np.ndarray], object], batches: Sequence[np.ndarray]) -> float:
    started = time.perf_counter()
    for rows in batches:
        step(rows)
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return sum(map(len, batches)) / (time.perf_counter() - started)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--vectors", help="a GloVe file; without one, rare words get no row")
    parser.add_argument("--rounds", type=int, default=5, help="timed rounds, after one warm-up")
    parser.add_argument("--batches", type=int, default=20, help="batches per round")
    arguments = parser.parse_args()

    corpus = open_corpus(arguments.corpus)
    splits = make_splits(corpus["train"], corpus.get("dev"))
    settings = {"batch_size": BATCH_SIZE, "vectors": arguments.vectors, "embedder.keep_words": 0}
    config = build_config("esim", "paper", settings)
    torch.manual_seed(0)
    blueprint, network = assemble("esim", config, splits, None)
    task = make_task(splits, blueprint, config)
    updater = Updater(network, config.optimizer, torch.float32)
    usual = UsualEsim(network).to(updater.device)
    optimizer = torch.optim.Adam(usual.parameters(), config.optimizer.lr)
    pairs, gold = (
        EncodedPairs(splits.train, blueprint.featurizer()),
        splits.train["label"].to_numpy(),
    )

    def our_step(rows: np.ndarray) -> None:
        updater.update([(partial(task.loss, rows=rows), 1.0)], config.optimizer.lr)

    def usual_step(rows: np.ndarray) -> None:
        logits = usual(batch_for(usual, pairs, rows))
        optimizer.zero_grad()
        targets = torch.as_tensor(gold[rows], device=logits.device)
        torch.nn.functional.cross_entropy(logits, targets).backward()
        torch.nn.utils.clip_grad_norm_(usual.parameters(), config.optimizer.clip)
        optimizer.step()

    bucketed = task.batches(0)
    order = np.random.default_rng(0).permutation(np.flatnonzero(gold != NO_LABEL))
    shuffled = np.split(order, range(BATCH_SIZE, len(order), BATCH_SIZE))
    if len(bucketed) < (arguments.rounds + 1) * arguments.batches:
        parser.error("the corpus is too small for that many rounds and batches")
    print(f"{network.count_parameters():,} parameters besides words, on {updater.device}")
    rates = []
    for number in range(arguments.rounds + 1):
        part = slice(number * arguments.batches, (number + 1) * arguments.batches)
        ours = pairs_per_second(our_step, bucketed[part])
        theirs = pairs_per_second(usual_step, shuffled[part])
        rates.append((ours, theirs, ours / theirs))
        print(
            f"{number or 'warm-up':>7}: rlnli {ours:.0f}, usual {theirs:.0f}, {ours / theirs:.2f}x"
        )
    ours, theirs, ratio = map(statistics.median, zip(*rates[1:], strict=True))
    print(f" median: rlnli {ours:.0f}, usual {theirs:.0f} pairs a second, {ratio:.2f}x")


if __name__ == "__main__":
    main()
