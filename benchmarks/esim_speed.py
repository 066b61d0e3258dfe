"""Time the training of paper-size ESIM: rlnli against the usual implementation.

    python -m benchmarks.esim_speed CORPUS --vectors FILE

All start from the same weights, train a word table of the corpus's words, and take turns. Each
round has new batches, and includes batching, clipping and the optimiser.
"""

import argparse
from pathlib import Path

import numpy as np
import torch

from benchmarks.timing import (
    ROUNDS,
    Trainee,
    Turn,
    in_turns,
    machine,
    matrix_product,
    print_against_last,
    through,
)
from benchmarks.usual_esim import BATCH_SIZE, UsualEsim, in_batches
from benchmarks.work import time_shares, useful_flop
from rlnli.corpus.storage import open_corpus
from rlnli.data.records import NO_LABEL
from rlnli.models.config import build_config
from rlnli.support.precision import training_dtype
from rlnli.tasks.pairs import NLI
from rlnli.tasks.splits import Splits


def contenders(ours: Trainee, splits: Splits, per_round: int) -> dict[str, Turn]:
    batches, gold = ours.task.batches(0), splits.train["label"].to_numpy()
    dtypes = {"rlnli, float32": torch.float32, "rlnli, auto": training_dtype("auto")}
    turns = {name: through(ours.step(own), batches, per_round) for name, own in dtypes.items()}
    usual = UsualEsim(ours.network).to(next(ours.network.parameters()).device)
    step = usual.step(ours.blueprint.featurizer().encode(splits.train), gold, ours.config.optimizer)
    shuffled = in_batches(np.random.default_rng(0).permutation(np.flatnonzero(gold != NO_LABEL)))
    return turns | {"the usual one": through(step, shuffled, per_round)}


def paper_esim(corpus: Path, vectors: str | None) -> tuple[Trainee, Splits]:
    data = open_corpus(corpus)
    splits = NLI.training.splits(data["train"], data.get("dev"))
    settings = {"batch_size": BATCH_SIZE, "vectors": vectors, "embedder.keep_words": 0}
    return Trainee("esim", build_config("esim", "paper", settings), splits), splits


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--vectors", help="a GloVe file; without one, rare words get no row")
    parser.add_argument("--rounds", type=int, default=ROUNDS, help="timed, after one warm-up")
    parser.add_argument("--batches", type=int, default=10, help="batches in a round")
    arguments = parser.parse_args()

    ours, splits = paper_esim(arguments.corpus, arguments.vectors)
    turns, auto = contenders(ours, splits, arguments.batches), training_dtype("auto")
    peaks = {str(dtype): matrix_product(dtype) for dtype in {torch.float32, auto}}
    rates = in_turns(turns | peaks, arguments.rounds)
    print(f"{machine()}; auto is {auto}.")
    print_against_last({name: rates[name] for name in turns})
    for name in sorted(peaks):
        print(f"A large product in {name}: {np.median(rates[name]):.0f} GFLOP/s")
    flop, padding = useful_flop(ours, ours.task.batches(0)[: 2 * arguments.batches])
    print(f"A pair: {flop / 1e9:.2f} GFLOP, without the {padding:.0%} of padding")
    shares = time_shares(lambda: turns["rlnli, float32"](0))
    print(", ".join(f"{kind} {share:.0%}" for kind, share in shares.items()))


if __name__ == "__main__":
    main()
