"""Time any model: training, prediction from raw text, latency and memory.

    python -m benchmarks.models CORPUS [NAME ...] [KEY=VALUE ...]

Without a name, it takes every model that fits the corpus. Each has a process of its own, and takes
turns with a large matrix product. All rounds have the same batches, whose kernels the warm-up
compiles.
"""

import argparse
import logging
import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from itertools import chain
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import torch
from datasets import Dataset

from benchmarks.timing import ROUNDS, Trainee, in_turns, latencies, machine, matrix_product, through
from benchmarks.work import time_shares, useful_flop
from rlnli.corpus.storage import open_corpus
from rlnli.data.tokenizer import tokenize
from rlnli.loading import on_device
from rlnli.models import ENSEMBLES, models_for
from rlnli.models.config import build_config
from rlnli.saved.ensembles import Member
from rlnli.settings import parse_assignments
from rlnli.support.precision import training_dtype
from rlnli.tasks import task_named

_ROWS = 16_384  # Enough to sort into batches as a whole corpus is.
_PREDICTED, _TIMED_ALONE = 512, 100


def raw_inputs(data: Dataset) -> list[Any]:
    rows = data.take(min(len(data), _PREDICTED)).to_list()
    if "questions" in data.column_names:
        return [(row["text"], own["text"]) for row in rows for own in row["questions"]][: len(rows)]
    return [row["text"] if "srl" in row else (row["text_a"], row["text_b"]) for row in rows]


def measure(name: str, arguments: argparse.Namespace, settings: dict[str, Any]) -> dict[str, str]:
    logging.disable(logging.WARNING)
    corpus = open_corpus(arguments.corpus)
    data, side = corpus["train"], task_named(corpus.task).training
    config, inputs = build_config(name, arguments.preset, settings), raw_inputs(data)
    splits = side.splits(data.take(min(len(data), _ROWS)), data.take(min(len(data), 100)))
    trainee = Trainee(name, config, splits)
    batches = trainee.task.batches(0)[: arguments.batches]
    dtypes = {"float32": torch.float32, "auto": training_dtype("auto")}
    turns = {key: through(trainee.step(own), batches, len(batches)) for key, own in dtypes.items()}
    model = on_device([Member(trainee.blueprint, trainee.network, 1.0)])

    def predict(_: int) -> int:
        tokenize.cache_clear()
        return len(model.predict(inputs))

    others = {"peak": matrix_product(torch.float32), "predict": predict}
    rates = in_turns(turns | others, arguments.rounds)
    median, slow = latencies(model.predict, inputs[:_TIMED_ALONE])
    unit = 1 if sys.platform == "darwin" else 1024
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
    flop, padding = useful_flop(trainee, batches)
    useful = rates["float32"] * flop / 1e9
    shares = time_shares(lambda: turns["float32"](0)) | {"Padding": padding}
    return {
        "Model": name,
        "Training, float32": f"{np.median(rates['float32']):,.0f}",
        "Training, auto": f"{np.median(rates['auto']):,.0f}",
        "Prediction": f"{np.median(rates['predict']):,.0f}",
        "Latency, ms: median / p95": f"{median:.1f} / {slow:.1f}",
        "Peak GB": f"{memory / 1e9:.1f}",
        "Useful GFLOP/s": f"{np.median(useful):.0f}",
        "Of the peak": f"{np.median(useful / rates['peak']):.0%}",
        **{kind: f"{share:.0%}" for kind, share in shares.items()},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("words", nargs="*", metavar="NAME|KEY=VALUE", help="models and settings")
    parser.add_argument("--preset", help="'paper' for the published sizes")
    parser.add_argument("--rounds", type=int, default=ROUNDS, help="timed, after one warm-up")
    parser.add_argument("--batches", type=int, default=8, help="training batches in a round")
    arguments = parser.parse_intermixed_args()

    settings = parse_assignments(word for word in arguments.words if "=" in word)
    fitting = models_for(open_corpus(arguments.corpus).task)
    names = [word for word in arguments.words if "=" not in word] or fitting
    print(f"{machine()}; auto is {training_dtype('auto')}. Rates are rows a second.\n")
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for number, name in enumerate(chain(*(ENSEMBLES.get(own, [own]) for own in names))):
            row = pool.submit(measure, name, arguments, settings).result()
            for cells in [list(row), ["---"] * len(row)] * (not number) + [list(row.values())]:
                print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
